// The table of `perf diff`: each row's share in a baseline, and how it differs in other recordings.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

// Named after perf's flags. A string is in its flag's syntax, or NULL if that was not given.
struct psym_diff_table_options {
	const char *compute, *sort, *separator, *percentage, *event;
	unsigned int order; // the recording whose column orders the rows; 0 is the baseline
	double percent_limit; // leaves out the rows that are below this share in every recording
	bool baseline_only, periods, formula, children, quiet, color;
};

// Runs the sessions, of which the first is the baseline.
struct psym_error *psym_view_diff_table(struct psym_sessions sessions,
					const struct psym_diff_table_options *options,
					const struct psym_sink *sink);
