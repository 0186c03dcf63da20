// Turns a perf.data file, pipe or directory into the kernel's records, in perf's order.
//
// Decompression, deferred call chains, off-CPU samples and groups are dealt with here: a sample
// comes with its whole chain, and once for each event whose count it advanced. Damage ends in one
// warning with the offset, and every intact record is still delivered.
//
// docs/architecture.md draws its stages. One thread at a time may call a reader, except where a
// function says otherwise.
#pragma once

#include "base/error.h"
#include "perfdata/read/preview.h"

enum { PSYM_RECORD_TYPES = 128 };

// What has been read so far. While a thread scans, others may read only the counts of bytes.
struct psym_reader_stats {
	uint64_t records[PSYM_RECORD_TYPES]; // by type, as stored
	uint64_t unknown_records;
	uint64_t lost_records, lost_samples;
	uint64_t unusable_samples; // too short, or of an event that the header does not list
	uint64_t bytes_read, bytes_total; // the total is 0 for a stream
};

struct psym_reader;

// A recording as a sequence of bytes, from anywhere. Only perf's pipe format is read as it arrives.
struct psym_byte_source {
	// Waits until it has some bytes; none means the end. One thread at a time calls it.
	struct psym_error *(*read)(void *context, uint8_t *to, size_t room, size_t *ret_size);
	// Makes `read` return soon, be it waiting now or later. Any thread may call it. May be
	// NULL.
	void (*stop)(void *context);
	void *context;
};

// How records are delivered, if not as the top of this file says.
struct psym_delivery {
	bool announced; // see stored.h
	bool unsorted; // in the order of the file
	bool unjoined; // a sample does not wait for its deferred frames, and goes without them
};

// Where a recording is: the first of `source`, `fd` and `path` that is set.
struct psym_input_location {
	const char *path; // of a file or a folder
	const char *name; // what messages and outputs call it
	int fd; // a file or a pipe, which the reader closes; else -1
	const struct psym_byte_source *source; // must outlive the reader
	struct psym_delivery delivery;
};

// A pipe is read up to its first sample, which completes the header. `diag` must outlive the
// reader.
struct psym_error *psym_reader_open(const struct psym_input_location *location,
				    const struct psym_diag *diag, struct psym_reader **ret);
void psym_reader_close(struct psym_reader *reader);
DEFINE_GUARD(struct psym_reader, psym_reader_close)

const struct psym_header *psym_reader_header(const struct psym_reader *reader);
const struct psym_reader_stats *psym_reader_stats(const struct psym_reader *reader);

// Delivers up to `max` records; none means the end. It waits for a pipe only when it has nothing
// to deliver. The records' bytes last until they are released.
struct psym_error *psym_reader_read(struct psym_reader *reader, struct psym_record *records,
				    size_t max, size_t *ret_count);

// The two halves of psym_reader_read(), for threads that share a reader. The first delivers what
// has been scanned. If that is nothing and the reader has not finished, call the second, which is
// thread-safe and may wait for a pipe.
struct psym_error *psym_reader_take(struct psym_reader *reader, struct psym_record *records,
				    size_t max, size_t *ret_count);
void psym_reader_scan(struct psym_reader *reader);
bool psym_reader_finished(const struct psym_reader *reader);

// Scans a little before it is needed, and says whether it did. It may wait for a pipe, so another
// thread must be left to take the records. Thread-safe.
bool psym_reader_scan_ahead(struct psym_reader *reader);

// Calls `visit` for each of the kernel's records in the order of the file, until that returns
// false, and consumes none. A pipe shows nothing.
struct psym_error *psym_reader_skim(struct psym_reader *reader,
				    bool (*visit)(void *context, const struct psym_record *record),
				    void *context);

// Whichever call delivers records also shows `hooks` those that will follow.
void psym_reader_set_preload_hooks(struct psym_reader *reader,
				   const struct psym_preload_hooks *hooks);

// Ends the input where it is, without a warning, and wakes a scan that waits for it. What has been
// scanned is still delivered. Any thread or signal handler may call it.
void psym_reader_stop(struct psym_reader *reader);

// Says that the first `count` records ever delivered are no longer in use, so that memory stays
// bounded. Thread-safe.
void psym_reader_release(struct psym_reader *reader, uint64_t count);
