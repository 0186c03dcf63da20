// --focus and --ignore: keeps or drops the stacks that hold a function whose name matches.
#pragma once

#include <regex.h>

#include "unwind/stack.h"

// Each worker has its own, as it remembers what it has found of each function.
struct psym_stack_filter {
	regex_t patterns[2]; // of --focus and --ignore
	bool has_pattern[2];
	VECTOR(uint8_t) matches; // by function
	bool failed; // for want of memory
};

// Each pattern is an extended regular expression, or NULL. It must be freed also after a failure.
struct psym_error *psym_stack_filter_init(struct psym_stack_filter *filter, const char *focus,
					  const char *ignore);
void psym_stack_filter_free(struct psym_stack_filter *filter);

static inline bool stack_filter_is_active(const struct psym_stack_filter *filter)
{
	return filter->has_pattern[0] || filter->has_pattern[1];
}

bool psym_stack_filter_takes(struct psym_stack_filter *filter, const struct psym_stack *stack);
