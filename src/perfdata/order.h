// Decides how far to scan before queued records may come out.
//
// In a file or a pipe, perf marks each round in which it emptied the buffers of all CPUs:
//
//	round 1:  1 2 5 | 3 4 |     a CPU that was read early may yet write 6,
//	round 2:  6 9   | 7 8 |     but after round 2 nothing up to 5 can come
//
// The files of `record --threads` have no marks. They are surveyed once for the earliest time that
// follows each step of their scan, and then the one that lags is always scanned next.
#pragma once

#include "perfdata/container.h"

// What the survey found in one file.
struct psym_survey {
	VECTOR(uint64_t) floors; // by step: no record from there on is earlier
	size_t step;
};

// Set `container` and `scanner`; the rest starts as zeros.
struct psym_order {
	struct psym_container *container;
	struct psym_scanner *scanner;
	uint64_t limit; // records up to this time may come out now
	uint64_t next_limit; // and up to this one after the next round
	struct psym_survey *surveys; // by part, once they are made
	bool ended, warned_of_overflow;
};

// Scans up to the first sample or round, by when perf has described the recording.
struct psym_error *psym_order_start(struct psym_order *order);

// Takes up to `max` records; none means the end. It waits for a pipe only if it has none.
struct psym_error *psym_order_take(struct psym_order *order, struct psym_record *records,
				   size_t max, size_t *ret_count);
void psym_order_free(struct psym_order *order);
