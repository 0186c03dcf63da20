// --per-event-dump: a file for the samples of each event. Not thread-safe.
#pragma once

#include "base/intern.h"
#include "base/sink.h"
#include "perfdata/format/header.h"

// Starts the file at `path`, which lasts until the sink is closed.
struct psym_file_opener {
	struct psym_error *(*open)(void *context, const char *path, struct psym_sink *ret);
	void *context;
};

struct psym_event_file {
	struct psym_sink sink;
	struct psym_buf text; // that has not been written yet
	uint64_t samples, bytes;
};

// All zeros is an empty one.
struct psym_event_files {
	struct psym_intern paths;
	VECTOR(struct psym_event_file) files; // by the ids of `paths`
	VECTOR(uint32_t) by_event; // events of one name share a file
};

// Opens "PREFIX.EVENT.dump" for each event. It must be freed also after a failure.
struct psym_error *psym_event_files_open(struct psym_event_files *self,
					 const struct psym_header *header, const char *prefix,
					 struct psym_file_opener opener);
void psym_event_files_free(struct psym_event_files *self);

static inline struct psym_event_file *event_file_of(const struct psym_event_files *self,
						    const struct psym_event *event)
{
	return &self->files.data[self->by_event.data[event->index]];
}

// Says that a sample has been added to its text.
struct psym_error *psym_event_file_add(struct psym_event_file *file);

// Completes the files, and prints a line about each.
struct psym_error *psym_event_files_commit(struct psym_event_files *self, struct psym_buf *out);
