// From an address at some moment to its frame, through a cache. Each worker has its own.
#pragma once

#include "kernel/kernel.h"
#include "object/frame.h"

// What a sample can see.
struct psym_moment {
	struct psym_space user, kernel;
	uint64_t time;
};

struct psym_resolver {
	struct psym_frames *frames;
	struct psym_kernel *kernel;
	const struct psym_arch *arch; // of the recording
	struct psym_moment moment; // set by the owner before it asks
};

// Never NULL. For a caller, pass its return address minus one.
struct psym_frame *psym_resolve_user(struct psym_resolver *resolver, uint64_t addr);
struct psym_frame *psym_resolve_kernel(struct psym_resolver *resolver, uint64_t addr);

// For an address without a context, such as a branch's target, in a sample taken in `cpumode`.
struct psym_frame *psym_resolve_any(struct psym_resolver *resolver, enum psym_cpumode cpumode,
				    uint64_t addr);
