// Runs machine code on symbolic values, along every path from one instruction.
//
// Each value is told in terms of the registers where the trace began. After `push %rbp; mov %rsp,
// %rbp`:
//
//	rsp = rbp = sp0 - 8		the word at sp0 - 8 = rbp0
//
// Where paths join, only what holds on all of them is kept.
#pragma once

#include "arch/abi.h"

enum psym_value_kind {
	PSYM_VALUE_UNKNOWN,
	PSYM_VALUE_SUM, // what `slot` held at first, plus `offset`
	PSYM_VALUE_LOADED, // the word that lay at that sum at first
};

struct psym_value {
	uint8_t kind, slot;
	int32_t offset;
};

enum { PSYM_MAX_SAVES = 24 };

struct psym_trace_state {
	struct psym_value registers[PSYM_SLOT_COUNT + 1]; // PSYM_NO_SLOT is always unknown
	struct psym_value sp_at_call; // at the first call on the way

	// Of the words that were written, those that may matter to the caller.
	struct psym_save {
		struct psym_value addr, value;
	} saves[PSYM_MAX_SAVES];
	uint8_t save_count;
};

// Positions are offsets in `code`.
struct psym_trace {
	const struct psym_abi *abi;
	const struct psym_instruction_set *instructions;
	struct psym_span code;
	uint64_t start, end; // a path ends where it leaves these
	uint64_t function_end; // no call returns there; 0 if it is not known
	bool passes_calls; // else a call ends its path
	bool stops_at_padding; // after a call, where it suggests that the call does not return
	bool stops_at_far_jump; // after a call, where it suggests the same

	// Called before and after each instruction. Either may be NULL. False ends the trace.
	bool (*before)(void *context, uint64_t position, const struct psym_trace_state *state);
	bool (*after)(void *context, uint64_t position, const struct psym_effect *effect,
		      const struct psym_trace_state *state);
	void *context;
};

enum psym_trace_result {
	PSYM_TRACE_DONE,
	PSYM_TRACE_ENDED, // by a callback
	PSYM_TRACE_TOO_LONG,
	PSYM_TRACE_NO_MEMORY,
};

// Each register holds its first value.
void psym_trace_state_init(struct psym_trace_state *state);

// Keeps in `state` what also holds in `other`. True if that changed it.
bool psym_trace_state_meet(struct psym_trace_state *state, const struct psym_trace_state *other);

enum psym_trace_result psym_trace_run(const struct psym_trace *trace, uint64_t position,
				      const struct psym_trace_state *state);

// Whether code follows the call that ends at `position`, as far as the trace's options can tell.
bool psym_trace_call_returns(const struct psym_trace *trace, uint64_t position);

// An instruction beyond `code` stops the flow.
void psym_decode_effect(const struct psym_instruction_set *instructions, struct psym_span code,
			uint64_t position, struct psym_effect *ret);

static inline struct psym_value value_sum(unsigned int slot, int32_t offset)
{
	return (struct psym_value){ PSYM_VALUE_SUM, (uint8_t)slot, offset };
}

static inline bool values_equal(struct psym_value a, struct psym_value b)
{
	return a.kind == b.kind && a.slot == b.slot && a.offset == b.offset;
}

static inline bool value_is_sum_of(struct psym_value value, unsigned int slot)
{
	return value.kind == PSYM_VALUE_SUM && value.slot == slot;
}
