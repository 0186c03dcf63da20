// A sample's frames, callee first.
#pragma once

#include "object/frame.h"

// Why a stack has no more frames. Our recordings store these numbers, so new ones go last.
enum psym_stack_end {
	PSYM_STACK_WHOLE, // also a frame-pointer chain, of which nothing more is known
	PSYM_STACK_COPY_EXHAUSTED, // the copy is full, and the next caller lies beyond it
	PSYM_STACK_OBJECT_MISSING, // the last frame's file is missing, or is another build
	PSYM_STACK_NO_UNWIND_DATA, // its file has no rules for it, or they lead to no code

	PSYM_STACK_NOT_COPIED, // the kernel could read none of it: during exec, or a fault on it
	PSYM_STACK_UNTOUCHED_PAGE, // the kernel stopped copying at a page that is not in memory
	PSYM_STACK_SIGNAL_STACK, // a handler ran on a stack of its own; its callers are on another
	PSYM_STACK_GOROUTINE, // Go ran this on the system stack; the callers are on a goroutine's
	PSYM_STACK_CHAIN_LIMIT, // the kernel's chain is as long as perf_event_max_stack allows
	PSYM_STACK_UNMAPPED, // the last frame lies in no map that was recorded
	PSYM_STACK_GENERATED_CODE, // a JIT's code has no rules, and no frame pointer of its own
	PSYM_STACK_UNSUPPORTED, // the architecture cannot be unwound, or the sample lacks registers
	PSYM_STACK_END_COUNT,
};

struct psym_stack_entry {
	uint64_t addr; // as perf prints it
	const struct psym_frame *frame; // never NULL
	uint8_t addr_bias; // `addr` less the address of the frame: 1 for a return address, else 0
	bool in_kernel;
};

struct psym_stack {
	struct psym_stack_entry *entries;
	uint32_t count, limit; // stopping at the limit does not count as a cut
	enum psym_stack_end end;

	// With PSYM_STACK_COPY_EXHAUSTED: the least size of copy that would have gone further.
	uint64_t copy_needed;
};

// A few words, such as "stack copy exhausted".
const char *psym_stack_end_text(enum psym_stack_end end);

// Which of the first four ends stands for `end` where only those are told apart, as in perfsym.h.
enum psym_stack_end psym_stack_end_class(enum psym_stack_end end);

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
	last->addr_bias = entry.addr_bias;
	last->in_kernel = entry.in_kernel;
}
