// The kernel's address space: its image, modules, BPF programs and trampolines, over time.
//
// One thread feeds it records, in order. Any thread may ask about a
// snapshot meanwhile; kallsyms, vmlinux and the rest are loaded by the first that needs them.
#pragma once

#include "object/space.h"
#include "perfdata/format/record.h"

struct psym_kernel;

// The kernel of a recording. All the arguments must outlive it.
struct psym_error *psym_kernel_create(struct psym_store *store, const struct psym_header *header,
				      struct psym_space_pool *pool, struct psym_kernel **ret);

// The running kernel, with its modules and BPF programs as they are when it is first asked. If the
// store's options name a kallsyms, or a vmlinux of another build, it is the kernel that those files
// describe, and nothing is taken from /proc. A vmlinux alone lies where it was linked.
struct psym_error *psym_kernel_create_running(struct psym_store *store,
					      struct psym_space_pool *pool,
					      struct psym_kernel **ret);
void psym_kernel_destroy(struct psym_kernel *kernel);
DEFINE_GUARD(struct psym_kernel, psym_kernel_destroy)

// A map record in kernel mode. Its build id is already filled in from the header's table.
struct psym_error *psym_kernel_add_map(struct psym_kernel *kernel, const struct psym_mmap *mmap);
struct psym_error *psym_kernel_add_ksymbol(struct psym_kernel *kernel,
					   const struct psym_ksymbol *ksymbol);
struct psym_error *psym_kernel_add_module_note(struct psym_kernel *kernel,
					       const struct psym_module_note *note);

// Says that a sample has come, which completes the description so far. Later records change only
// later snapshots, so no answer depends on how far the feeding thread has run ahead.
void psym_kernel_start_sampling(struct psym_kernel *kernel);

// No record tells of a module's unloading, so these look for signs of it: in a sample's stack, and
// in the name of a program that starts. The first must see every sample, and says whether it has
// just changed the space.
bool psym_kernel_watch_sample(struct psym_kernel *kernel, const struct psym_record *record);
void psym_kernel_watch_exec(struct psym_kernel *kernel, const char *comm);

// What has changed over time so far, to take snapshots of. Only the functions here can read it.
const struct psym_space *psym_kernel_space(const struct psym_kernel *kernel);

// What lay at `addr`. The answer depends only on `addr` and the snapshot's generation.
struct psym_place psym_kernel_locate(struct psym_kernel *kernel, const struct psym_space *snapshot,
				     uint64_t addr);

// Whether something else may have taken the place of `object`, which psym_kernel_locate() gave.
bool psym_kernel_doubts(struct psym_kernel *kernel, const struct psym_space *snapshot,
			const struct psym_object *object);

// What an instruction of `caller` that refers to `addr` led to. It has no object unless that was
// always the same. Any thread may ask at any time.
struct psym_place psym_kernel_locate_target(struct psym_kernel *kernel,
					    const struct psym_object *caller, uint64_t addr);

// The first map that ends after `addr`, as psym_kernel_locate() sees it. False if there is none.
// The offsets of the image and of modules are their addresses.
bool psym_kernel_next_map(struct psym_kernel *kernel, const struct psym_space *snapshot,
			  uint64_t addr, struct psym_map *ret);

// The file that gives a map's names, or its bytes if it has no names. NULL if there is none.
const char *psym_kernel_map_source(struct psym_kernel *kernel, const struct psym_map *map);

// Whether an address that comes without a context is the kernel's. Under PSYM_SPLIT_OVERLAP it
// says whether the kernel has anything there.
bool psym_kernel_owns(struct psym_kernel *kernel, const struct psym_space *snapshot,
		      const struct psym_arch *arch, uint64_t addr);

// Calls `visit` for each of its objects. No other thread may be using the kernel.
void psym_kernel_each_object(struct psym_kernel *kernel,
			     void (*visit)(void *context, struct psym_object *object),
			     void *context);
