// What lies outside the kernel's image for the whole of a recording: the recorded modules, and the
// modules and generated code that only kallsyms tells of. Once built, threads may share it.
#pragma once

#include "kernel/sources.h"
#include "object/space.h"

// All zeros is an empty one.
struct psym_layout {
	VECTOR(struct psym_map) maps; // ascending, and not overlapping
	VECTOR(struct psym_object *) objects; // those that it made, and owns
};

// Without memory, it lacks some maps and the result is false.
MUST_CHECK bool psym_layout_build(struct psym_layout *layout, struct psym_kernel_sources *sources);
void psym_layout_free(struct psym_layout *layout);

// The first map that ends after `addr`, or NULL.
const struct psym_map *psym_layout_next(const struct psym_layout *layout, uint64_t addr);
