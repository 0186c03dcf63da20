// The kernel's address space: its image, modules, BPF programs and trampolines, over time.
//
// One thread feeds it records, in order, and that opens no file. Any thread may ask about a
// snapshot meanwhile; kallsyms, vmlinux and the rest are loaded by the first that needs them.
#pragma once

#include "object/space.h"
#include "perfdata/record.h"

struct psym_kernel;

// The kernel of a recording. All the arguments must outlive it.
struct psym_error *psym_kernel_create(struct psym_store *store, const struct psym_header *header,
				      struct psym_space_pool *pool, struct psym_kernel **ret);

// The running kernel, with its modules and BPF programs as they are now.
struct psym_error *psym_kernel_create_running(struct psym_store *store,
					      struct psym_space_pool *pool,
					      struct psym_kernel **ret);
void psym_kernel_destroy(struct psym_kernel *kernel);
DEFINE_GUARD(struct psym_kernel, psym_kernel_destroy)

// A map record in kernel mode. Its build id is already filled in from the header's table.
struct psym_error *psym_kernel_add_map(struct psym_kernel *kernel, const struct psym_mmap *mmap);
struct psym_error *psym_kernel_add_ksymbol(struct psym_kernel *kernel,
					   const struct psym_ksymbol *ksymbol);

// Says that the first sample has come. Whatever the lazy loading reads is fixed from here on, so
// that no answer depends on how far the feeding thread has run ahead.
void psym_kernel_start_sampling(struct psym_kernel *kernel);

// The maps that the records have given so far, to take snapshots of.
const struct psym_space *psym_kernel_space(const struct psym_kernel *kernel);

// What lay at `addr`. The answer depends only on `addr` and the snapshot's generation.
struct psym_place psym_kernel_locate(struct psym_kernel *kernel, const struct psym_space *snapshot,
				     uint64_t addr);

// Whether an address that comes without a context is the kernel's. Under PSYM_SPLIT_OVERLAP it
// says whether the kernel has anything there.
bool psym_kernel_owns(struct psym_kernel *kernel, const struct psym_space *snapshot,
		      const struct psym_arch *arch, uint64_t addr);

// Calls `visit` for each of its objects. No other thread may be using the kernel.
void psym_kernel_each_object(struct psym_kernel *kernel,
			     void (*visit)(void *context, struct psym_object *object),
			     void *context);
