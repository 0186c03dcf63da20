// The inside of a psym_kernel, for the file that feeds it and the one that answers questions.
#pragma once

#include "kernel/kernel.h"
#include "kernel/layout.h"
#include "kernel/unloading.h"

struct psym_kernel {
	struct psym_kernel_facts facts;
	struct psym_kernel_sources sources;
	struct psym_object *image;

	// The feeding thread's. kernel/generated.h says how to read `changes`.
	struct psym_space_pool *pool;
	struct psym_space changes;
	bool sampling, saw_late_module;
	struct psym_unloading unloading;
	VECTOR(struct psym_object *) objects; // in the order of their records
	struct psym_intern program_keys;
	VECTOR(struct psym_object *) programs; // by the id of their key

	// From this generation of `changes` on, another module may lie where a known one did.
	_Atomic uint32_t modules_doubted_from;

	struct psym_once layout_once;
	struct psym_layout layout;

	struct psym_once trampoline_once;
	uint64_t entry_trampoline; // its address in the image, or 0
};
