// Unwinds the registers and stack copy that `--call-graph dwarf` records.
#pragma once

#include "machine/resolver.h"
#include "perfdata/format/sample.h"
#include "unwind/stack.h"

enum psym_pace {
	PSYM_PACE_FAST, // by the frames' rules, where they are enough
	PSYM_PACE_PLAIN, // by whole rows throughout, with the same result
};

// Adds the sample's user frames to `stack`, and says how they end. False, with nothing added, if
// the architecture is unknown or the sample lacks the registers to start from.
bool psym_walk_stack(struct psym_resolver *resolver, const struct psym_sample *sample,
		     enum psym_pace pace, struct psym_stack *stack);

// `addr` without the bits that are not part of a code address.
uint64_t psym_strip_address(const struct psym_resolver *resolver, const struct psym_arch *arch,
			    uint64_t addr);
