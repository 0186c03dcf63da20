// From a sample to its stack: the kernel's call chain, branch call stacks, and the registers and
// stack copy of `--call-graph dwarf`. It allocates only when it first meets a frame.
#pragma once

#include "machine/resolver.h"
#include "perfdata/format/sample.h"
#include "unwind/stack.h"

// Fills `stack`, whose `entries` and `limit` (at least 1) the caller has set, at the resolver's
// moment. A sample without any chain gets its own address, so there is always an entry.
void psym_unwind_sample(struct psym_resolver *resolver, const struct psym_header *header,
			const struct psym_sample *sample, struct psym_stack *stack);
