// Before Go 1.21, the functions that switch to the system stack on x86-64 have no frame. The next
// record is that of their caller, so a chain of frame pointers lacks that caller.
#pragma once

#include "machine/resolver.h"
#include "unwind/stack.h"
#include "unwind/step.h"

// If `at` is such a function, and the code tells its caller, adds that to `stack` and returns true.
// `callee` is the frame before it, and `next` the one that the chain gives after it.
bool psym_add_go_switch_caller(struct psym_resolver *resolver, const struct psym_frame *callee,
			       const struct psym_activation *at, const struct psym_frame *next,
			       struct psym_stack *stack);
