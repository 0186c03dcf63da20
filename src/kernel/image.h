// The kernel's image as an object. Its offsets are the recorded addresses.
#pragma once

#include "kernel/sources.h"

// Opens nothing yet. `sources` must outlive it. NULL without memory.
struct psym_object *psym_image_create(struct psym_kernel_sources *sources);

// Where its symbols say that it lies. False if it has none.
bool psym_image_extent(struct psym_object *object, uint64_t *ret_start, uint64_t *ret_end);

bool psym_image_address_of(struct psym_object *object, const char *name, uint64_t *ret);

// Calls `visit` for at least the functions that have `fragment` in their name.
void psym_image_each_function_with(struct psym_object *object, const char *fragment,
				   bool (*visit)(void *context, const struct psym_symbol *symbol),
				   void *context);

// The file that its names come from, or NULL.
const char *psym_image_symbol_source(struct psym_object *object);

// Its vmlinux, or else a kcore, or NULL.
const char *psym_image_file(struct psym_object *object);
