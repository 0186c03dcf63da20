// Puts records in order of time; equal times keep the order of arrival.
//
// Each CPU writes its records nearly in order, so a recording is made of long sorted runs. The
// queue holds the runs in a heap, and nothing for each record:
//
//	in the file   1 2 5 | 3 4 | 6 9 | 7 8      the runs are 1 2 5, then 3 4 6 9, then 7 8
//	taken         1 2, 3 4, 5, 6, 7 8, 9       from one run, until another is earlier
#pragma once

#include "perfdata/read/blocks.h"
#include "perfdata/read/header_builder.h"

// Adjacent records of the kernel's whose times do not fall.
struct psym_run {
	uint64_t time; // at most that of the record at `pos`
	uint64_t arrival;
	const uint8_t *pos, *end;
	struct psym_block *block;
};

struct psym_queue {
	const struct psym_header_builder *builder;
	struct psym_blocks *blocks;
	VECTOR(struct psym_run) heap;
	size_t buffer_count; // that its runs hold
	uint64_t arrivals;
	uint64_t latest; // the greatest time added since it was last empty
};

// Only a record's size tells where the next one starts, so each would wait for memory in turn.
// Small records are fetched wholesale; large ones mostly have the size of the one before.
// GCC takes this for a function without effect, and drops it, unless it is inlined early.
static inline __attribute__((always_inline)) void prefetch_records(const uint8_t *data, size_t size)
{
	enum { LINE = 64, SMALL = 512, SMALL_DISTANCE = 3072, LARGE_DISTANCE = 6 };
	const uint8_t *ahead = data + (size <= SMALL ? SMALL_DISTANCE : size * LARGE_DISTANCE);
	__builtin_prefetch(ahead);
	__builtin_prefetch(ahead + LINE);
	__builtin_prefetch(ahead + 2 * LINE);
}

void psym_queue_init(struct psym_queue *queue, const struct psym_header_builder *builder,
		     struct psym_blocks *blocks);

// Takes over the runs' holds on their blocks. `latest` is the greatest time in them. False without
// memory, and then nothing has changed.
MUST_CHECK bool psym_queue_add(struct psym_queue *queue, const struct psym_run *runs, size_t count,
			       uint64_t latest);

// Takes up to `max` records whose time is at most `limit`, and says how many.
size_t psym_queue_take(struct psym_queue *queue, uint64_t limit, struct psym_record *records,
		       size_t max);

// Empties the queue, which can be used again.
void psym_queue_clear(struct psym_queue *queue);
