// The user objects of one machine: one for each identity, however many processes map it.
// Not thread-safe.
#pragma once

#include "base/buf.h"
#include "base/intern.h"
#include "base/table.h"
#include "object/jit_object.h"
#include "perfdata/format/record.h"

struct psym_inventory {
	struct psym_store *store;
	const struct psym_header *header; // or NULL
	VECTOR(struct psym_object *) objects; // in the order of the records
	uint64_t now; // the time of the record at hand, set by the owner

	// Private.
	size_t guesses; // objects that were predicted, and are not among `objects`
	struct psym_intern keys;
	VECTOR(struct psym_object_slot) by_key;
	struct psym_buf key;
	struct psym_intern listed_paths;
	VECTOR(struct psym_listed_path) listed; // by path
};

MUST_CHECK bool psym_inventory_init(struct psym_inventory *inventory, struct psym_store *store,
				    const struct psym_header *header);
void psym_inventory_free(struct psym_inventory *inventory);

// The build id that the header's table has for a kernel map, or none.
struct psym_build_id psym_inventory_kernel_id(const struct psym_inventory *inventory,
					      const char *path);

// The object that psym_inventory_file() is likely to give for a map that is not yet due, or NULL.
// False without memory.
MUST_CHECK bool psym_inventory_predict(struct psym_inventory *inventory,
				       const struct psym_mmap *mmap, struct psym_object **ret);

// Each returns NULL without memory.
struct psym_object *psym_inventory_file(struct psym_inventory *inventory,
					const struct psym_mmap *mmap);
struct psym_object *psym_inventory_plain(struct psym_inventory *inventory, const char *name);
struct psym_object *psym_inventory_new_jit(struct psym_inventory *inventory,
					   const struct psym_jit_process *process,
					   const char *dump_path);

// How many objects it holds.
size_t psym_inventory_size(const struct psym_inventory *inventory);

// Adds an object, which may be NULL, and those that it needs to `used`. False without memory.
MUST_CHECK bool psym_inventory_mark(struct psym_table *used, struct psym_object *object);

// Destroys the objects that are not in `used`, but for files that were mapped since the last sweep:
// a compiler's tables should outlast the gap between two of its runs. False without memory.
MUST_CHECK bool psym_inventory_sweep(struct psym_inventory *inventory, struct psym_table *used);
