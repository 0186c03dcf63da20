// `report -T`: what each thread's counters came to, from the records of `perf record -s`.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/intern.h"
#include "base/table.h"
#include "perfdata/format/record.h"

// All zeros, with the header, is an empty one. Not thread-safe.
struct psym_thread_counts {
	const struct psym_header *header;
	struct psym_intern threads, events; // pid and tid, and index, in the order of the records
	struct psym_table cells; // by the ids of both: one more than a place in `values`
	VECTOR(uint64_t) values;
};

void psym_thread_counts_free(struct psym_thread_counts *self);

// For psym_record_observer.
bool psym_thread_counts_add(void *context, const struct psym_record *record);

// A row for each thread, and a column for each event.
struct psym_error *psym_thread_counts_print(const struct psym_thread_counts *self,
					    struct psym_buf *out);
