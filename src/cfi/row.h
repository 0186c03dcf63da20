// How to recover the caller's registers at one address, whichever kind of table said it.
//
// Places are told from the canonical frame address (CFA): the stack pointer just before the call.
// On x86-64, after `push %rbp; sub $16, %rsp`:
//
//	CFA ->	| the caller's frame |		cfa        = rsp + 32
//		| return address     |		slots[PC]  = at CFA - 8
//		| the caller's rbp   |		slots[rbp] = at CFA - 16
//	rsp ->	| 16 bytes of locals |		the others = the same as now
#pragma once

#include "arch/abi.h"

enum psym_recovery_kind {
	PSYM_RECOVER_SAME,
	PSYM_RECOVER_UNDEFINED,
	PSYM_RECOVER_AT_OFFSET, // it is stored at the CFA plus `offset`
	PSYM_RECOVER_OFFSET, // it is that sum
	PSYM_RECOVER_REGISTER, // it is the register in `slot` plus `offset`
	PSYM_RECOVER_AT_EXPRESSION,
	PSYM_RECOVER_EXPRESSION,
};

struct psym_recovery {
	uint8_t kind, slot;
	uint32_t expression_size;
	union {
		int64_t offset;
		const uint8_t *expression;
	};
};

enum psym_cfi_source {
	PSYM_FROM_EH_FRAME,
	PSYM_FROM_DEBUG_FRAME,
	PSYM_FROM_EXIDX, // sure only at calls
	PSYM_FROM_GO,
	PSYM_FROM_CODE,
};

struct psym_cfi_row {
	struct psym_recovery cfa; // PSYM_RECOVER_REGISTER or PSYM_RECOVER_EXPRESSION
	struct psym_recovery slots[PSYM_SLOT_COUNT];
	uint64_t function_start;
	enum psym_cfi_source source;
	uint8_t return_slot;
	bool is_signal_frame; // the caller was interrupted, and made no call
	bool may_switch_stacks; // and then the rules do not hold
};

static inline struct psym_recovery recover_at_offset(int64_t offset)
{
	return (struct psym_recovery){ .kind = PSYM_RECOVER_AT_OFFSET, .offset = offset };
}

static inline struct psym_recovery recover_from_register(uint8_t slot, int64_t offset)
{
	return (struct psym_recovery){ .kind = PSYM_RECOVER_REGISTER,
				       .slot = slot,
				       .offset = offset };
}
