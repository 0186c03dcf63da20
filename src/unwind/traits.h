// What the symbols say about a place where a recorded chain passes.
//
// A chain does not tell return addresses, which belong to the byte before them, from the few
// entries that belong to their own byte.
#pragma once

#include "arch/arch.h"
#include "unwind/rule.h"

enum {
	PSYM_TRAITS_KNOWN = 1 << 0,

	// No call ends here: an entry that names the next byte was interrupted or planted there.
	PSYM_TRAIT_NO_CALL = 1 << 1,

	// An exception's entry code: the next entry of the chain is the interrupted instruction.
	PSYM_TRAIT_EXCEPTION = 1 << 2,
};

// A pattern may end in '*'. The list ends in NULL, and may be NULL.
bool psym_name_is_listed(const char *const *patterns, const char *name);

uint8_t psym_find_traits(const struct psym_arch *arch, struct psym_frame *frame);

// 0 until psym_find_traits() has seen the frame. Threads that race store the same value.
static inline uint8_t known_traits(const struct psym_frame *frame)
{
	return atomic_load_explicit(&frame->unwind.traits, memory_order_relaxed);
}

static inline uint8_t frame_traits(const struct psym_arch *arch, struct psym_frame *frame)
{
	uint8_t traits = known_traits(frame);
	return traits ? traits : psym_find_traits(arch, frame);
}
