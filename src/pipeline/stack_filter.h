// Acts on the stacks that hold a function whose name matches: --focus keeps them, --ignore drops
// them, and --ignore-callees ends them there.
#pragma once

#include <regex.h>

#include "pipeline/session.h"
#include "unwind/stack.h"

enum { PSYM_STACK_PATTERNS = 3 };

// Each worker has its own, as it remembers what it has found of each function.
struct psym_stack_filter {
	regex_t patterns[PSYM_STACK_PATTERNS];
	bool has_pattern[PSYM_STACK_PATTERNS];
	bool active; // there is a pattern
	VECTOR(uint8_t) matches; // by function
	bool failed; // for want of memory
};

// Each pattern is an extended regular expression, or NULL. It must be freed also after a failure.
struct psym_error *psym_stack_filter_init(struct psym_stack_filter *filter,
					  const struct psym_filter_options *options);
void psym_stack_filter_free(struct psym_stack_filter *filter);

// Drops the frames below the outermost one that matches --ignore-callees. False if none does.
bool psym_stack_filter_trim(struct psym_stack_filter *filter, struct psym_stack *stack);

bool psym_stack_filter_takes(struct psym_stack_filter *filter, const struct psym_stack *stack);
