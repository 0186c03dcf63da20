// The functions of an open unit, and the calls that were inlined into each.
#pragma once

#include "dwarf/reader.h"

// A function, or a call that was inlined into one.
struct dw_call {
	uint64_t die_offset;
	const char *_Atomic name; // NULL until it is first needed
	uint32_t distance; // back to its caller in the same array; 0 for the function itself
	uint32_t file, line, column, discriminator; // where the call is
};

static inline struct dw_call *caller_of(struct dw_call *call)
{
	return call->distance ? call - call->distance : NULL;
}

// The innermost one at `addr`, or NULL. With its callers it is at most PSYM_MAX_INLINE_DEPTH deep.
struct dw_call *psym_dw_call_at(struct dw_unit *unit, uint64_t addr);

// The unbroken piece of a function's code that holds `addr`. False if there is none.
bool psym_dw_function_range(struct dw_unit *unit, uint64_t addr, struct dw_range *ret);

void psym_dw_functions_free(struct dw_functions *functions);
