// A kernel module as an object. Its offsets are the recorded addresses.
#pragma once

#include "kernel/sources.h"

// A module with a map record, which is `late` if it came after the first sample. Both functions
// copy the strings, and open nothing yet. `sources` must outlive the result, which is NULL without
// memory.
struct psym_object *psym_module_create(struct psym_kernel_sources *sources, const char *name,
				       const struct psym_mmap *mmap, bool late);

// A module that only the kallsyms of psym_sources_module_kallsyms() tells of.
struct psym_object *psym_module_create_listed(struct psym_kernel_sources *sources, const char *name,
					      uint64_t start, uint64_t end);

// Where the part of its map that is surely its own ends.
uint64_t psym_module_end(struct psym_object *object);

// The file that its names come from, or NULL.
const char *psym_module_symbol_source(struct psym_object *object);
