// Names addresses at one moment. Each answer is a line for each function that was inlined there,
// marked "(inlined)", and then one for the real function.
#pragma once

#include "base/sink.h"
#include "output/lookup/moment.h"

// Answers `words`, or if there are none each line of `input_fd` before it waits for the next. The
// session's frame options say whether inlined functions and source lines are shown.
struct psym_error *psym_view_resolve(struct psym_session *session,
				     const struct psym_moment_options *options, char *const *words,
				     size_t word_count, int input_fd, const struct psym_sink *sink);
