// The modules of the running kernel, by their notes in sysfs.
#pragma once

#include "store/store.h"

// None if the module is not loaded, or has no id. Only want of memory is an error.
struct psym_error *psym_loaded_module_id(const char *name, struct psym_build_id *ret);

// PSYM_VERIFIED if the module that is loaded under `name` has that id, PSYM_CONTRADICTED if it has
// another, and PSYM_ABSENT if nothing can be said. An archive gives the result of its machine.
enum psym_verdict psym_store_compare_loaded_module(struct psym_store *store,
						   struct psym_search_log *search_log,
						   const char *name,
						   const struct psym_build_id *id);
