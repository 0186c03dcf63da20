// Answers addresses in one file, in the format of binutils' addr2line.
#pragma once

#include "base/sink.h"
#include "object/file_object.h"

struct psym_addr2line_options {
	const char *section; // that addresses are offsets in, or NULL
	bool addresses, functions, inlines, demangle, pretty, basenames;
};

// Answers `words`, or if there are none each line of `input_fd` before it waits for the next.
struct psym_error *psym_view_addr2line(struct psym_object *object,
				       const struct psym_addr2line_options *options,
				       char *const *words, size_t word_count, int input_fd,
				       const struct psym_sink *out);
