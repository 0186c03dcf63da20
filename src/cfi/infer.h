// Call-frame rules for code that has no table, worked out from its instructions.
//
// There are two ways. From the address onwards, any path to a return shows what the function has
// yet to take off the stack. From the function's entry, the paths to the address show what it has
// put there. Neither can know which calls never return, so check that the result leads to a call.
#pragma once

#include "cfi/row.h"

// Positions are offsets in `code`.
struct psym_code_site {
	const struct psym_abi *abi; // one that has `instructions`
	uint8_t word_size;

	struct psym_span code; // as much as there is around the function, from a multiple of four
	uint64_t position; // of the next instruction to run
	bool is_return_address;
	bool is_thumb; // as a return address tells

	uint64_t function_start, function_end; // both 0 if they are not known
	bool start_is_entry; // callers enter it at its start
	bool is_generated; // a JIT may mark its calls by a nop after each
	bool lacks_frame_pointer; // so the frame must be found by the stack pointer
};

enum psym_inference { PSYM_INFERRED, PSYM_INFERENCE_DECLINED, PSYM_INFERENCE_NO_MEMORY };

enum psym_inference psym_infer_row(const struct psym_code_site *site, struct psym_cfi_row *ret);

// Whether the function that is all of `code` may leave by a jump, and so pass its return address
// on.
bool psym_may_make_tail_call(const struct psym_instruction_set *instructions,
			     struct psym_span code);
