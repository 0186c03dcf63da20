// The serial half of the pipeline: a run of records, each with the machine as it then stood.
// Only one thread at a time may fill or free the batches of a session.
#pragma once

#include "machine/thread_times.h"
#include "pipeline/session.h"

enum { PSYM_BATCH_MAX = 2048 };

// A thread at some moment. Neighbouring records mostly share one.
struct psym_thread_snapshot {
	struct psym_space user, kernel; // snapshots
	const char *comm;
};

// A span of a thread's time that ended among the batch's records.
struct psym_batch_span {
	struct psym_thread_span span;
	uint32_t snapshot;
	struct psym_record sample; // of size 0 if there is none; see `span_bytes`
	size_t sample_offset;
};

// All zeros is an empty batch.
struct psym_batch {
	size_t count;
	size_t bytes; // the size of its records
	const struct psym_arch *arch; // NULL before the first sample
	struct psym_record records[PSYM_BATCH_MAX];
	uint16_t snapshot_of[PSYM_BATCH_MAX]; // of each sample and each record that was asked for
	VECTOR(struct psym_thread_snapshot) snapshots;
	uint64_t first_sample_time; // the recording's

	// Only if threads' times are followed.
	VECTOR(uint64_t) run_ns; // by record
	VECTOR(struct psym_batch_span) spans;
	struct psym_buf span_bytes; // their samples, which the reader has long let go of
};

// Replaces the contents with up to `max` records, and applies them to the machine. It is empty
// when psym_reader_take() gives none. Bit N of `record_types` asks for the snapshots for records of
// type N. `times` may be NULL.
struct psym_error *psym_batch_fill(struct psym_batch *batch, struct psym_session *session,
				   size_t max, uint32_t record_types,
				   struct psym_thread_times *times);
void psym_batch_free(struct psym_batch *batch, struct psym_session *session);

static inline bool record_is_among(const struct psym_record *record, uint32_t record_types)
{
	return record->type < 32 && record_types >> record->type & 1;
}
