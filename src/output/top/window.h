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

struct psym_window;

struct psym_error *psym_window_create(uint64_t span_ns, struct psym_window **ret);
void psym_window_destroy(struct psym_window *window);
DEFINE_GUARD(struct psym_window, psym_window_destroy)

uint64_t psym_window_span(const struct psym_window *window);

// Takes the next bytes of a stream in the host's byte order, whose records are in the order of
// time. They need not end with a record. `now_ns` is by any steady clock.
struct psym_error *psym_window_append(struct psym_window *window, struct psym_span bytes,
				      uint64_t now_ns);

// Says that no more will come.
void psym_window_end(struct psym_window *window);
bool psym_window_has_ended(struct psym_window *window);

struct psym_error *psym_window_write(struct psym_window *window, const struct psym_sink *sink);

// One reading of the window, from its start and on as it grows. It ends with the window, or when
// it has fallen so far behind that its next segment is gone. All zeros is a new one.
struct psym_window_reader {
	// Private.
	struct psym_buf start; // the preamble and the baseline as they were
	uint64_t segment;
	size_t offset;
	bool started, paused, stopped;
};

// As psym_byte_source.read.
struct psym_error *psym_window_read(struct psym_window *window, struct psym_window_reader *reader,
				    uint8_t *to, size_t room, size_t *ret_size);

// Whether a read would have to wait for more to be appended.
bool psym_window_is_read(struct psym_window *window, struct psym_window_reader *reader);

// Whether its next segment is gone.
bool psym_window_has_passed(struct psym_window *window, struct psym_window_reader *reader);

// A reader that is paused waits, and one that is stopped has come to its end.
void psym_window_pause(struct psym_window *window, struct psym_window_reader *reader, bool paused);
void psym_window_stop(struct psym_window *window, struct psym_window_reader *reader);

void psym_window_reader_free(struct psym_window_reader *reader);
