// The code that the kernel generates, as KSYMBOL records load and unload it.
//
// A BPF program's record has its exact length. That of a trampoline or a dispatcher is only a
// bound: perf claims a whole page for it, though the kernel packs other code right behind it.
//
//	| trampoline ...........| program |          the claim ends where live code starts
//	'----------- what the record claims -----------'
//
// In the space, a map without an object marks code that was unloaded. A map that is `tentative`
// holds only as far as no other source knows of code there.
#pragma once

#include "object/space.h"

// Each returns false without memory.
MUST_CHECK bool psym_generated_load(struct psym_space_pool *pool, struct psym_space *space,
				    struct psym_object *program, uint64_t start, uint64_t end);

// Leaves alone what other code has taken since.
MUST_CHECK bool psym_generated_unload(struct psym_space_pool *pool, struct psym_space *space,
				      uint64_t start);

// Whether records show that code which kallsyms lists at `start` does not reach `addr`, because it
// is gone or something else began on the way.
bool psym_generated_interrupts(const struct psym_space *space, uint64_t start, uint64_t addr);
