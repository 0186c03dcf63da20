// From an address at some moment to its frame, through a cache. Each worker has its own.
#pragma once

#include "kernel/kernel.h"
#include "object/frame.h"

// What a sample can see.
struct psym_moment {
	struct psym_space user, kernel;
	uint64_t time;
};

enum { RESOLVER_CACHE_BITS = 16, RESOLVER_TIMED_BITS = 11 };

struct psym_resolver_entry {
	uint64_t addr;
	struct psym_frame *frame;
	uint32_t tag; // the space's generation and side; never 0
	uint32_t plain_call_tag; // `tag` if the unwinder found an ordinary call here, else 0
};

// It is large, so not for the stack.
struct psym_resolver {
	struct psym_frames *frames;
	struct psym_kernel *kernel;

	// The owner sets these before it asks.
	const struct psym_arch *arch; // of the recording
	struct psym_moment moment;
	bool reads_processes; // the samples are of processes that run here, and only moments old

	struct psym_resolver_entry cache[1 << RESOLVER_CACHE_BITS];

	// Generated code, whose names hold only for a time.
	struct psym_resolver_timed {
		struct psym_resolver_entry entry;
		uint64_t from, until;
	} timed[1 << RESOLVER_TIMED_BITS];
};

// Also empties the cache of one that has been used.
void psym_resolver_init(struct psym_resolver *resolver, struct psym_frames *frames,
			struct psym_kernel *kernel);

static inline uint32_t resolver_tag(const struct psym_space *space, bool kernel)
{
	return space->generation * 2 + kernel + 1;
}

static inline size_t resolver_index(uint64_t addr, unsigned int bits)
{
	return (size_t)(addr * 0x9e3779b97f4a7c15 >> (64 - bits));
}

struct psym_frame *psym_resolver_miss(struct psym_resolver *resolver, bool kernel, uint64_t addr);

static inline struct psym_frame *resolver_lookup(struct psym_resolver *resolver, bool kernel,
						 uint64_t addr)
{
	const struct psym_resolver_entry *entry =
		&resolver->cache[resolver_index(addr, RESOLVER_CACHE_BITS)];
	const struct psym_space *space = kernel ? &resolver->moment.kernel : &resolver->moment.user;
	if (likely(entry->addr == addr && entry->tag == resolver_tag(space, kernel)))
		return entry->frame;
	return psym_resolver_miss(resolver, kernel, addr);
}

// For an address that has just been looked up. It does nothing if that was not cached.
static inline void resolver_mark_plain_call(struct psym_resolver *resolver, uint64_t addr,
					    const struct psym_frame *frame)
{
	struct psym_resolver_entry *entry =
		&resolver->cache[resolver_index(addr, RESOLVER_CACHE_BITS)];
	if (entry->addr == addr && entry->frame == frame)
		entry->plain_call_tag = entry->tag;
}

// Never NULL. For a caller, pass its return address minus one.
static inline struct psym_frame *psym_resolve_user(struct psym_resolver *resolver, uint64_t addr)
{
	return resolver_lookup(resolver, false, addr);
}

static inline struct psym_frame *psym_resolve_kernel(struct psym_resolver *resolver, uint64_t addr)
{
	return resolver_lookup(resolver, true, addr);
}

// For an address without a context, such as a branch's target, in a sample taken in `cpumode`.
struct psym_frame *psym_resolve_any(struct psym_resolver *resolver, enum psym_cpumode cpumode,
				    uint64_t addr);
