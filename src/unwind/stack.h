// A sample's frames, callee first.
#pragma once

#include "object/frame.h"

enum psym_stack_end {
	PSYM_STACK_WHOLE, // also a frame-pointer chain, of which nothing more is known
	PSYM_STACK_COPY_EXHAUSTED,
	PSYM_STACK_OBJECT_MISSING,
	PSYM_STACK_NO_UNWIND_DATA,
	PSYM_STACK_END_COUNT,
};

struct psym_stack_entry {
	uint64_t addr; // as perf prints it
	const struct psym_frame *frame; // never NULL
	uint8_t beyond; // how far `addr` lies past the frame's place: 1 for a return address, else
			// 0
	bool in_kernel;
};

struct psym_stack {
	struct psym_stack_entry *entries;
	uint32_t count, limit; // stopping at the limit does not count as a cut
	enum psym_stack_end end;

	// With PSYM_STACK_COPY_EXHAUSTED: the least size of copy that would have gone further, or 0
	// if none would.
	uint64_t copy_needed;
};

// A few words, such as "stack copy exhausted".
const char *psym_stack_end_text(enum psym_stack_end end);

// Appends an entry, unless the stack is at its limit.
static inline void stack_push(struct psym_stack *stack, struct psym_stack_entry entry)
{
	if (unlikely(stack->count >= stack->limit))
		return;
	// Copied whole, the entry would be read back in wider pieces than it was written in: a
	// stall.
	struct psym_stack_entry *last = &stack->entries[stack->count++];
	last->addr = entry.addr;
	last->frame = entry.frame;
	last->beyond = entry.beyond;
	last->in_kernel = entry.in_kernel;
}
