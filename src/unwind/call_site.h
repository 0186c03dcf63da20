// Evidence, from the caller's code, that a guessed return address is one.
#pragma once

#include "object/space.h"
#include "unwind/step.h"

enum psym_call_site {
	PSYM_SITE_NO_CALL = 1,
	PSYM_SITE_UNREADABLE, // in a file that is missing
	PSYM_SITE_CALL, // or a place that is returned to without one, or generated code
	PSYM_SITE_CLOSED_CALL, // a direct call of a function that makes no tail calls
};

// `caller` is the frame of the byte before the return address.
enum psym_call_site psym_call_site(struct psym_frame *caller);

static inline bool site_is_call(enum psym_call_site site)
{
	return site >= PSYM_SITE_CALL;
}

// The offset in its object that the call which ends in `caller` names. False if it names none.
bool psym_direct_call_target(const struct psym_frame *caller, uint64_t *ret);

// Whether the call that ends in `caller` names the function of `callee` as its target.
bool psym_calls_directly(const struct psym_frame *caller, const struct psym_frame *callee);

// Whether the function of `callee` can return to `caller`, as far as the call there tells.
bool psym_call_fits(struct psym_frame *caller, const struct psym_frame *callee);

// The code of a function in a file, and how to read it. Empty if it is very long, or cannot be
// read.
struct psym_span psym_function_code(struct psym_object *object, const struct psym_symbol *function,
				    const struct psym_instruction_set **ret_instructions);

// The executable segment that holds `elf_addr`, or NULL.
const struct psym_segment *psym_code_segment(const struct psym_elf *elf, uint64_t elf_addr);
