// Turns a sample with a copy of the stack into one with a call chain:
//
//	captured   header  ip ...  [ kernel chain, frame pointers ]  raw ...  registers  stack  rest
//	written    header  ip ...  [ kernel chain, unwound frames ]  raw ...                    rest
//
// Why the stack ends goes into spare bits of the header. The registers stay if they are wanted.
#pragma once

#include "pipeline/pipeline.h"

// Makes an event's attributes fit what psym_rewrite_sample() writes.
void psym_rewrite_attr(struct perf_event_attr *attr, bool keeps_registers);

// Unwinds only the user's frames of a sample into `stack`: naming the kernel's would take its
// symbols. The stack is empty for a kernel thread.
void psym_unwind_user_frames(const struct psym_resolved *resolved, const struct psym_header *header,
			     struct psym_stack *stack);

// Appends the sample's record with those frames. One whose event copies no stack stays as it is.
void psym_rewrite_sample(const struct psym_resolved *resolved, const struct psym_stack *stack,
			 bool keeps_registers, struct psym_buf *out);
