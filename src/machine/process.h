// One process's address space, as its map records and execs change it. Not thread-safe.
#pragma once

#include "machine/inventory.h"
#include "object/space.h"

struct psym_process {
	int32_t pid;
	uint32_t references; // by its threads
	struct psym_space space;

	// Private.
	struct psym_object *program, *jit;
	bool has_jitdump;
	enum psym_runtime runtime; // by the files that it maps
	struct psym_jit_process origin; // for its JIT objects
	struct psym_space program_text; // where the main executable's code was mapped

	// While the kernel is still inside exec, a sample's user frames are those of the old
	// program. So `space` keeps the old maps until the new program runs, and `since_exec` then
	// replaces it.
	enum { PROCESS_RUNNING, PROCESS_IN_EXEC, PROCESS_LOADED } phase;
	struct psym_space since_exec;
};

// With one reference, and the maps of `parent` unless that is NULL. NULL without memory.
struct psym_process *psym_process_create(int32_t pid, const struct psym_process *parent);
void psym_process_put(struct psym_space_pool *pool, struct psym_process *process);

// Says that it was forked at `time`. False without memory.
MUST_CHECK bool psym_process_forked(struct psym_space_pool *pool, struct psym_inventory *inventory,
				    struct psym_process *process, uint64_t time);

void psym_process_exec(struct psym_space_pool *pool, struct psym_process *process, uint64_t time);

// Says that it has run in user mode.
void psym_process_ran(struct psym_space_pool *pool, struct psym_process *process);

// False without memory.
MUST_CHECK bool psym_process_map(struct psym_space_pool *pool, struct psym_inventory *inventory,
				 struct psym_process *process, const struct psym_mmap *mmap);

// Adds each object that it may still need to `used`, by its address. False without memory.
MUST_CHECK bool psym_process_mark(const struct psym_process *process, struct psym_table *used);

// Whether the map is of a file that may hold code, and not of anonymous or special memory.
bool psym_maps_a_file(const struct psym_mmap *mmap);

// Whether executable memory of this kind may hold a JIT's code.
bool psym_may_be_generated(const struct psym_mmap *mmap);

bool psym_is_jitdump(const char *path);
