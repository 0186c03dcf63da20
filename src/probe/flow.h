// Where to probe a line, so that one pass through it gives one hit.
//
// A line table marks a line at many addresses: for each statement of a macro, each time the
// scheduler comes back to it, and in each copy that the optimiser has made of it. Only the code
// tells these apart. So its branches are followed from the function's entry, and an address is
// taken if control can get there from outside the line.
//
//	entry --> A --> B -------> next line		A, B, C and D are all marked as the line.
//	     \     \--> C (rare) --^			A and D are taken.
//	      \--> D (a copy of A) --> ...
#pragma once

#include "dwarf/statements.h"
#include "probe/target.h"

struct psym_line_starts {
	VECTOR(uint64_t) items;
	// The line has no instruction of its own at one of them, and branches lead there.
	bool may_hit_others;
};

// Appends the ELF addresses for `line` in one copy of a function. False without memory.
MUST_CHECK bool psym_probe_line_starts(struct psym_probe_target *target,
				       const struct psym_function_copy *copy, uint32_t line,
				       struct psym_line_starts *ret);

// False only if the code from `start` on shows that no instruction begins at `elf_addr`.
bool psym_probe_may_be_instruction(struct psym_probe_target *target, uint64_t start,
				   uint64_t elf_addr);
