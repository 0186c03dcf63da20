// The modules that the running kernel has loaded, at one moment.
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

struct psym_loaded_module {
	const char *name;
	struct psym_text line; // of /proc/modules
	uint64_t start, size;
	struct psym_build_id id;
	bool live; // its init function has returned, and it is not being unloaded
};

// All zeros is an empty one.
struct psym_loaded_modules {
	VECTOR(struct psym_loaded_module) items;
	struct psym_arena arena;
};

// Fills an empty `ret`, which must be freed even after an error. It leaves out modules whose
// address is hidden. The ids of those that are also in `known`, which may be NULL, are not read
// again.
struct psym_error *psym_loaded_modules_read(const struct psym_loaded_modules *known,
					    struct psym_loaded_modules *ret);
void psym_loaded_modules_free(struct psym_loaded_modules *modules);

// Whether it has that build of the module, at that address.
bool psym_loaded_modules_have(const struct psym_loaded_modules *modules,
			      const struct psym_loaded_module *module);
