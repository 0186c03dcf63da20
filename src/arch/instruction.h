// What one instruction does to the registers and to the flow of control, as far as finding a
// function's frame needs to know.
//
// A decoder spells out the few instructions that build and take down frames as moves. Of all others
// it says only which registers they may change.
#pragma once

#include "base/cursor.h"

enum psym_flow {
	PSYM_FLOW_NEXT,
	PSYM_FLOW_BRANCH, // to the target, or to the next instruction
	PSYM_FLOW_JUMP, // to the target
	PSYM_FLOW_COMPUTED_JUMP,
	PSYM_FLOW_CALL,
	PSYM_FLOW_RETURN, // to the value that the moves leave in PSYM_SLOT_PC
	PSYM_FLOW_TAIL_CALL, // through a table of functions; the moves are those of a return
	PSYM_FLOW_STOP, // a trap, or bytes that are no instruction
};

enum psym_move_kind {
	PSYM_MOVE_ADD, // slot = base + offset
	PSYM_MOVE_LOAD, // slot = the word at base + offset
	PSYM_MOVE_STORE, // the word at base + offset = slot
};

struct psym_move {
	uint8_t kind, slot, base;
	int32_t offset;
};

enum { PSYM_MAX_MOVES = 18 }; // ARM's `push` of every register

struct psym_effect {
	uint8_t size;
	uint8_t flow;
	bool is_conditional; // it may also do nothing
	bool is_padding;
	int64_t target; // from the instruction's start
	uint64_t clobbered; // a bit for each slot that gets an unknown value, after the moves
	uint8_t move_count;
	struct psym_move moves[PSYM_MAX_MOVES]; // in order
};

// Decodes the instruction that starts `code`, into an effect that is all zeros.
typedef void psym_decode_fn(struct psym_span code, struct psym_effect *effect);

struct psym_instruction_set {
	psym_decode_fn *decode;
	uint64_t preserved; // a bit for each slot that a call leaves as it was
	uint8_t call_alignment; // of the stack pointer at a call that pushes its return address

	// The rest is for 32-bit ARM, whose code holds constants and is in one of two sets.
	// Positions are offsets in `code`, which starts at a multiple of four.
	bool (*is_literal)(struct psym_span code, uint64_t position);
	uint8_t entry_step; // if set, the push that starts a function is sought in such steps
	const struct psym_instruction_set *thumb;
	// NULL if it cannot be told.
	const struct psym_instruction_set *(*guess_mode)(struct psym_span code, uint64_t position);
};

// A load or store of registers that lie in a row.
struct psym_access {
	bool is_load;
	uint8_t word_size; // of each, or 0 if they are only parts of registers
	uint8_t base;
	int64_t offset; // of the first, from the base
	int64_t update; // what is added to the base afterwards
};

void psym_effect_access(struct psym_effect *effect, const struct psym_access *access,
			const uint8_t *slots, size_t count);

static inline uint32_t bit_field(uint32_t word, unsigned int shift, unsigned int width)
{
	return word >> shift & ((1U << width) - 1);
}

static inline int64_t signed_bit_field(uint32_t word, unsigned int shift, unsigned int width)
{
	return (int32_t)(word << (32 - shift - width)) >> (32 - width);
}

static inline void effect_move(struct psym_effect *effect, enum psym_move_kind kind,
			       unsigned int slot, unsigned int base, int64_t offset)
{
	effect->moves[effect->move_count++] =
		(struct psym_move){ (uint8_t)kind, (uint8_t)slot, (uint8_t)base, (int32_t)offset };
}

static inline void effect_clobber(struct psym_effect *effect, unsigned int slot)
{
	effect->clobbered |= 1ULL << slot;
}

static inline void effect_go(struct psym_effect *effect, enum psym_flow flow, int64_t target)
{
	effect->flow = (uint8_t)flow;
	effect->target = target;
}
