// Goes on by the kernel's chain of frame pointers where the copy of the stack ends.
//
// The kernel reads the stack itself, so its chain also reaches past a page that was never touched,
// and to another stack. It knows nothing of functions that keep no frame pointer, though. So the
// chain is used only from a record that the walk has confirmed, and only through functions that
// keep one.
//
//	the walk	leaf   mid   big |             the copy ends in the frame of `big`
//	the chain	leaf         big   main   ...  `leaf` keeps no frame pointer
//	the stack	leaf   mid   big   main   ...
#pragma once

#include "machine/resolver.h"
#include "perfdata/format/sample.h"
#include "unwind/stack.h"
#include "unwind/step.h"

// Where a walk has stopped.
struct psym_walk_stop {
	struct psym_activation at; // the last entry of the stack
	uint64_t sp, fp; // of that function
	bool knows_fp;
};

// Adds to `stack` what the sample's chain has beyond `stop`. Sets its end only if the chain gives a
// new reason. `task` has the registers that were sampled.
void psym_join_chain(struct psym_resolver *resolver, const struct psym_arch *arch,
		     const struct psym_sample *sample, struct psym_stopped_task *task,
		     const struct psym_walk_stop *stop, struct psym_stack *stack);

// The kernel counts addresses, not markers. A whole chain of just that length looks the same.
bool psym_chain_is_at_limit(const struct psym_sample *sample);
