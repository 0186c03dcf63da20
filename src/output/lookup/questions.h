// Feeds a command that answers line by line, so that another program can use it through a pipe.
#pragma once

#include "base/sink.h"
#include "base/text.h"

struct psym_line_stream {
	int fd;
	const char *name; // for messages

	// Gets the whole lines that have come, and appends to `out`. The input's last may lack its
	// end.
	struct psym_error *(*take)(void *context, struct psym_text lines);
	void *context;
	struct psym_buf *out;
	const struct psym_sink *sink;
};

// Reads to the end. It flushes `out` before it waits for more.
struct psym_error *psym_stream_lines(const struct psym_line_stream *stream);

struct psym_questions {
	// Appends the answer to `out`. A line of input is trimmed, and is not blank.
	struct psym_error *(*answer)(void *context, struct psym_text line);
	void *context;
	struct psym_buf *out;
	const struct psym_sink *sink;
};

// Answers `words`, or if there are none each line of standard input, which is `fd`. It flushes
// `out` before it waits for more, and at the end.
struct psym_error *psym_answer_all(const struct psym_questions *questions, char *const *words,
				   size_t word_count, int fd);
