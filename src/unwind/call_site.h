// Evidence, from the caller's code, that a guessed return address is one.
#pragma once

#include "object/space.h"
#include "unwind/rule.h"

enum psym_call_site {
	PSYM_SITE_NO_CALL = 1,
	PSYM_SITE_UNREADABLE, // in a file that is missing
	PSYM_SITE_CALL, // or a place that is returned to without one, or generated code
	PSYM_SITE_CALLS_DESCRIBED, // a direct call of a function that has unwind rules
};

// `caller` is the frame of the byte before the return address.
enum psym_call_site psym_call_site(struct psym_frame *caller);

static inline bool site_is_call(enum psym_call_site site)
{
	return site >= PSYM_SITE_CALL;
}

// The address that the instruction before `return_address` calls, or 0 if it is no direct call.
uint64_t psym_call_target(const struct psym_space *space, uint64_t return_address);
