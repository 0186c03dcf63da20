// A program, a library or the vdso. Its offsets are file offsets.
#pragma once

#include "object/object.h"

// Copies `identity`, and opens nothing yet. `store` must outlive it. NULL without memory.
struct psym_object *psym_file_object_create(struct psym_store *store,
					    const struct psym_identity *identity);

// The file that was mapped, or NULL.
const struct psym_elf *psym_file_object_binary(struct psym_object *object);

// Its separate debug file, or NULL.
const struct psym_elf *psym_file_object_debug(struct psym_object *object);

// The offset at which `elf_addr` lies. False if that is outside the file, or is not known.
bool psym_file_object_offset(struct psym_object *object, uint64_t elf_addr, uint64_t *ret);
