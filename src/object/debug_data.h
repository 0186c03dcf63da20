// Joins an object's DWARF to the store, which finds its .dwo, .dwp and dwz files.
#pragma once

#include "object/object.h"

// All zeros is one that is not yet loaded. It must not move once it is.
struct psym_debug_data {
	struct psym_once once;
	struct psym_store *store;
	struct psym_object *object;
	const struct psym_elf *elf;
	struct psym_dwarf *dwarf;
};

// The DWARF in `elf`, which is one of `object`'s files and the same at every call. NULL if `elf` is
// NULL or has none. Thread-safe.
struct psym_dwarf *psym_debug_data_get(struct psym_debug_data *data, struct psym_store *store,
				       struct psym_object *object, const struct psym_elf *elf);
void psym_debug_data_free(struct psym_debug_data *data);

// Whether `elf`, which may be NULL, holds lines or units of its own.
bool psym_has_debug_data(const struct psym_elf *elf);
