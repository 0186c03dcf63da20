// Takes the unused room out of a sample's copy of the stack.
//
// In the ring, every copy takes the size that was asked for, however little stack there was:
//
//	... | size | filled ........ unused ................ | how much is filled | ...
//	... | size | filled ........ | how much is filled | ...
//
// A reader takes room that is left over to mean that the kernel could copy no more, so 8 bytes of
// it stay in that case.
#pragma once

#include "base/buf.h"
#include "perfdata/format/abi.h"

struct psym_stack_copy {
	size_t at; // where its size lies in the record; 0 if the sample has no copy
	uint64_t size, filled;
	uint64_t stack_pointer;
};

// `record` is a sample of an event with these attributes, in this machine's byte order.
struct psym_stack_copy psym_stack_copy_find(const struct perf_event_attr *attr,
					    struct psym_span record);

// Appends the sample with at most `limit` bytes of its stack, which is a multiple of 8.
void psym_stack_copy_shrink(struct psym_span record, const struct psym_stack_copy *copy,
			    uint64_t limit, struct psym_buf *out);
