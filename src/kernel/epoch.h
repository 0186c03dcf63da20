// The inside of a psym_kernel, for the file that feeds it and the one that answers questions.
//
// Workers load symbols lazily, by facts that must not change under them, and they lag behind the
// feeding thread. So a new description of the kernel does not replace the old. It starts an epoch,
// and each snapshot finds its own by its generation:
//
//	records    image, modules | sample sample | image', modules' | sample
//	epoch      first            (closed)        second             (closed)
#pragma once

#include "kernel/history.h"
#include "kernel/kernel.h"
#include "kernel/layout.h"
#include "kernel/unloading.h"

struct psym_kernel_epoch {
	struct psym_kernel_epoch *previous;
	uint32_t number; // from 1
	uint32_t first_generation;
	struct psym_kernel_facts facts;
	struct psym_kernel_sources sources;
	struct psym_object *image;

	// The feeding thread's.
	bool closed; // a sample has come, so `facts` is fixed
	bool saw_late_module; // one has come or gone since the description
	struct psym_unloading unloading;

	// From this generation on, another module may lie where a known one did.
	_Atomic uint32_t modules_doubted_from;

	struct psym_once layout_once;
	struct psym_layout layout;

	struct psym_once trampoline_once;
	uint64_t entry_trampoline; // its address in the image, or 0
};

struct psym_kernel {
	_Atomic(struct psym_kernel_epoch *) latest;
	struct psym_load_history history;

	// The feeding thread's. kernel/generated.h says how to read `changes`.
	struct psym_space_pool *pool;
	struct psym_space changes;
	VECTOR(struct psym_object *) objects; // in the order of their records
	struct psym_intern program_keys;
	VECTOR(struct psym_object *) programs; // by the id of their key
};

static inline struct psym_kernel_epoch *epoch_of(struct psym_kernel *kernel,
						 const struct psym_space *snapshot)
{
	struct psym_kernel_epoch *epoch = kernel->latest;
	while (epoch->first_generation > snapshot->generation)
		epoch = epoch->previous;
	return epoch;
}
