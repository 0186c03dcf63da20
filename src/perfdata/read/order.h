// Decides when queued records may come out.
//
// In a file or a pipe, perf marks each round in which it emptied the buffers of all CPUs:
//
//	round 1:  1 2 5 | 3 4 |     a CPU that was read early may yet write 6,
//	round 2:  6 9   | 7 8 |     but after round 2 nothing up to 5 can come
//
// A chunk joins the queue only when no record may come out without it, so the order does not
// depend on how far the scan is ahead.
#pragma once

#include "perfdata/read/chunk_queue.h"

struct psym_order {
	struct psym_chunk_queue *chunks;
	struct psym_queue *queue;
	struct psym_reader_stats *stats;
	const struct psym_diag *diag;
	struct psym_preload_hooks hooks; // may be all zeros
	uint64_t limit; // records up to this time may come out now
	uint64_t next_limit; // and up to this one after the next round
	bool has_all; // the last chunk has joined the queue
	bool warned_of_overflow;
};

void psym_order_init(struct psym_order *order, struct psym_chunk_queue *chunks,
		     struct psym_queue *queue, struct psym_reader_stats *stats,
		     const struct psym_diag *diag);

// Takes up to `max` records. It gives fewer at the end, or if the chunk queue runs out. It must not
// be called again after an error.
struct psym_error *psym_order_take(struct psym_order *order, struct psym_record *records,
				   size_t max, size_t *ret_count);

static inline bool order_is_drained(const struct psym_order *order)
{
	return order->has_all && !order->queue->heap.count;
}
