// The last minute of a recording that never ends, in perf's pipe format.
//
//	preamble     the header, and what describes the events and the machine
//	baseline     the names and maps that older records left: only those of what is still alive
//	segments     all records, a second to a segment; the oldest is folded into the baseline
//
// The three together are a recording in their own right, so they can be saved, or be read from the
// start by a new session. Thread-safe.
#pragma once

#include "base/sink.h"
#include "perfdata/read/reader.h"

struct psym_history;

struct psym_error *psym_history_create(uint64_t span_ns, struct psym_history **ret);
void psym_history_destroy(struct psym_history *history);
DEFINE_GUARD(struct psym_history, psym_history_destroy)

uint64_t psym_history_span(const struct psym_history *history);

// Takes the next bytes of a stream in the host's byte order, whose records are in the order of
// time. They need not end with a record. `now_ns` is by any steady clock.
struct psym_error *psym_history_append(struct psym_history *history, struct psym_span bytes,
				       uint64_t now_ns);

// Says that no more will come.
void psym_history_end(struct psym_history *history);
bool psym_history_has_ended(struct psym_history *history);

struct psym_error *psym_history_write(struct psym_history *history, const struct psym_sink *sink);

// One reading of the history, from its start and on as it grows. It ends with the history, or when
// it has fallen so far behind that its next segment is gone. All zeros is a new one.
struct psym_history_reader {
	// Private.
	struct psym_buf start; // the preamble and the baseline as they were
	uint64_t segment;
	size_t offset;
	bool started, paused, stopped;
};

// As psym_byte_source.read.
struct psym_error *psym_history_read(struct psym_history *history,
				     struct psym_history_reader *reader, uint8_t *to, size_t room,
				     size_t *ret_size);

// Whether a read would have to wait for more to be appended.
bool psym_history_is_read(struct psym_history *history, struct psym_history_reader *reader);

// Whether its next segment is gone.
bool psym_history_has_passed(struct psym_history *history, struct psym_history_reader *reader);

// A reader that is paused waits, and one that is stopped has come to its end.
void psym_history_pause(struct psym_history *history, struct psym_history_reader *reader,
			bool paused);
void psym_history_stop(struct psym_history *history, struct psym_history_reader *reader);

void psym_history_reader_free(struct psym_history_reader *reader);
