// Each function's instructions with their share of its samples, between their source lines.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

struct psym_annotate_options {
	const char *symbol; // NULL for every function with samples
	const char *source_dir; // or NULL
	double percent_limit; // of an event's weight, below which a function is left out
	bool source; // show source lines
	bool print_line; // name the source line after each hot instruction
	bool full_paths;
	bool show_samples, show_period; // in place of percentages
	bool intel_syntax;
	bool color;
	bool json;
};

// Runs the sessions, whose frames need names and no more, and adds them up.
struct psym_error *psym_view_annotate(struct psym_sessions sessions,
				      const struct psym_annotate_options *options,
				      const struct psym_sink *sink);
