// Feeds a view that answers line by line, so that another program can use it through a pipe.
#pragma once

#include "base/sink.h"
#include "base/text.h"

struct psym_questions {
	// Appends the answer to `out`. The line is trimmed, and is not blank.
	struct psym_error *(*answer)(void *context, struct psym_text line);
	void *context;
	struct psym_buf *out;
	const struct psym_sink *sink;
};

// Answers each line of standard input, which is `fd`, and flushes `out` before it waits for more.
struct psym_error *psym_answer_stream(const struct psym_questions *questions, int fd);
