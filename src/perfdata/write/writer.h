// Writes a perf.data, as a file or in perf's pipe format, in this machine's byte order.
//
//	header | early features | ids | attributes | records ... | features
//
// Records go straight to the descriptor, and the header's size of the data follows them, so perf
// reads what a recorder that was killed has left. The features come last and would then be lost.
// So those that are known at the start are also written where other readers do not look.
//
// One thread at a time may use a writer.
#pragma once

#include "base/error.h"
#include "perfdata/format/header.h"

struct psym_writer_options {
	bool pipe; // the format that needs no seeking
	int zstd_level; // 0 for no compression

	// Changes each event's attributes to fit the records that will be written. May be NULL.
	void (*edit_attr)(void *context, struct perf_event_attr *attr);
	void *context;
};

struct psym_writer;

// Writes the start, with the events and features of `header`, which must be in this machine's byte
// order. `fd`, `name` and `header` are borrowed for the writer's life. A file must be empty.
struct psym_error *psym_writer_create(int fd, const char *name, const struct psym_header *header,
				      const struct psym_writer_options *options,
				      struct psym_writer **ret);
void psym_writer_destroy(struct psym_writer *writer);
DEFINE_GUARD(struct psym_writer, psym_writer_destroy)

// Whole records of the kernel's types.
struct psym_error *psym_writer_write(struct psym_writer *writer, struct psym_span records);

// Marks that no later record is older than those before the previous mark. It lets readers sort in
// bounded memory. Nothing is written if no record has been since the last call.
struct psym_error *psym_writer_end_round(struct psym_writer *writer);

// Adds to the table of build ids. In a pipe it becomes a record at once.
struct psym_error *psym_writer_add_build_id(struct psym_writer *writer, const char *path,
					    const struct psym_build_id *id,
					    enum psym_cpumode cpumode);

// Copies a feature, in place of any other of that number. In a pipe it becomes a record at once,
// unless it is too long for one.
struct psym_error *psym_writer_set_feature(struct psym_writer *writer, enum psym_feature feature,
					   struct psym_span bytes);

// Writes the features. The times are those of the first and the last sample, or 0.
struct psym_error *psym_writer_finish(struct psym_writer *writer, uint64_t first_time,
				      uint64_t last_time);

// How many bytes have been written.
uint64_t psym_writer_size(const struct psym_writer *writer);
