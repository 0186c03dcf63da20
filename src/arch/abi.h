// What an unwinder must know of an architecture's user programs.
#pragma once

#include "arch/instruction.h"

// The unwinder keeps registers in slots. Those below 32 hold the DWARF register of that number.
enum {
	PSYM_SLOT_EXTRA = 32,
	PSYM_SLOT_PC,
	PSYM_SLOT_COUNT,
	PSYM_NO_SLOT = PSYM_SLOT_COUNT,
};

// Registers that lie in a row, in memory or in perf's numbering. A list ends with a count of 0.
struct psym_slot_run {
	uint8_t position, slot, count;
};

// The code that a signal handler returns to, for where it has no usable call-frame information.
struct psym_sigreturn {
	const char *code;
	uint8_t size; // 0 ends a list
	uint16_t context_offset; // from the stack pointer to the interrupted registers
};

struct psym_known_code {
	const char *code;
	uint8_t size; // 0 ends a list
};

// Where a function that keeps a frame pointer leaves the way back, in bytes from that pointer.
struct psym_frame_record {
	uint8_t base; // the slot of the pointer
	int8_t next_offset, return_offset, end_offset;
	bool ends_frame; // the record's end is the caller's stack pointer, not just below it
	bool in_next; // the return address is in the next record
};

enum psym_call { PSYM_NOT_A_CALL, PSYM_CALL, PSYM_CALL_WITH_TARGET };

enum { PSYM_CALL_BYTES = 8 };

// Decodes the instruction that ends with `code`. A target is relative to that end.
typedef enum psym_call psym_call_fn(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				    int64_t *ret_target);

// How the link register figures in the chains that the kernel records.
enum psym_chain_link {
	PSYM_LINK_ABSENT,
	PSYM_LINK_SAMPLED, // it is among the sample's registers
	PSYM_LINK_IN_CHAIN, // it is the second entry, whether or not it is a caller
};

struct psym_abi {
	uint8_t sp, fp, link; // slots; `link` is PSYM_NO_SLOT where calls push the return address
	uint8_t pc_column, extra_column; // the DWARF numbers of those slots, or 0
	uint8_t cfa_bias; // how far the canonical frame address lies above the caller's `sp`
	uint8_t code_alignment;
	bool signs_returns; // the top bits of a return address may hold a signature
	bool saves_below_sp; // else a register whose place is below `sp` has been popped
	uint64_t popped_returns; // a bit for each slot where interpreters hold a return address

	const struct psym_slot_run *sampled; // by perf's register number
	const struct psym_slot_run *signal_context; // by words
	const struct psym_sigreturn *sigreturns; // may be NULL
	// What follows the first call of a thread, where clone() has no table. It may be NULL.
	const struct psym_known_code *thread_exits;

	struct psym_frame_record record;
	psym_call_fn *decode_call;
	const struct psym_instruction_set *instructions; // NULL if its code cannot be read
	enum psym_chain_link chain_link;
};

// PSYM_NO_SLOT for a register that never leads to a caller.
static inline uint8_t slot_of_column(const struct psym_abi *abi, uint64_t column)
{
	if (column && column == abi->pc_column)
		return PSYM_SLOT_PC;
	if (column < PSYM_SLOT_EXTRA)
		return (uint8_t)column;
	return column == abi->extra_column ? PSYM_SLOT_EXTRA : PSYM_NO_SLOT;
}
