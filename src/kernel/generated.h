// The code that records load and unload: what the kernel generates, and modules that come late.
//
// A BPF program's record has its exact length. That of a trampoline or a dispatcher is only a
// claim: perf gives it a whole page, though the kernel packs other code right behind it. So is that
// of a module whose parts lie apart.
//
//	| trampoline ...........| program |          the claim ends where live code starts
//	'----------- what the record claims -----------'
//
// In the space, a map without an object marks code that was unloaded. A map that is `tentative`
// holds only as far as no other source knows of code there. The first byte of a module is
// `changing` while the recorder cannot say whether it is there.
#pragma once

#include "object/space.h"

// Each returns false without memory. `code` is tentative if it is a claim.
MUST_CHECK bool psym_generated_load(struct psym_space_pool *pool, struct psym_space *space,
				    const struct psym_map *code);

// Leaves alone what other code has taken since.
MUST_CHECK bool psym_generated_unload(struct psym_space_pool *pool, struct psym_space *space,
				      uint64_t start);

// Where the code that `map` is a part of starts.
uint64_t psym_generated_origin(const struct psym_map *map);

// Whether records show that code which kallsyms lists at `start` does not reach `addr`, because it
// is gone or something else began on the way.
bool psym_generated_interrupts(const struct psym_space *space, uint64_t start, uint64_t addr);
