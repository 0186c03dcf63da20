// The kernel follows frame pointers without knowing whether the innermost function has stored its
// return address yet. Where calls leave that in a register, the top of a chain needs mending.
#pragma once

#include "machine/resolver.h"
#include "perfdata/format/sample.h"

struct psym_chain_mend {
	uint64_t missing_caller; // a return address that belongs after the first entry, or 0
	size_t false_entry; // how far after the first entry one lies that is no caller, or 0
};

// For the user entries that start at `index` of the sample's chain.
struct psym_chain_mend psym_check_link(struct psym_resolver *resolver,
				       const struct psym_sample *sample, size_t index);
