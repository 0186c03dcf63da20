// Each function's instructions with their share of its samples, between their source lines.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

// What perf's configuration says of the layout of --stdio2.
struct psym_compact_style {
	bool addresses; // on every line, in place of offsets
	bool call_offsets, all_offsets; // which lines have an offset, besides the targets of jumps
};

struct psym_annotate_options {
	const char *symbol; // NULL for every function with samples
	const char *source_dir; // or NULL
	const char *prefix; // or NULL: goes before a source file's absolute path
	unsigned int prefix_strip; // how many folders that path loses first
	double percent_limit; // of an event's weight, below which a function is left out
	bool source; // show source lines
	bool print_line; // name the source line after each hot instruction
	bool full_paths;
	bool show_samples, show_period; // in place of percentages
	bool global; // percentages are of the event, and not of the function
	bool by_samples; // and are of samples, not of their periods
	bool raw_bytes;
	bool summary; // of the hottest lines, before each listing
	bool group; // a group's events stand side by side; all events, if there are no groups
	bool skip_empty; // leave out of a group the events without samples
	bool skip_missing; // code that is not at hand is no failure, and gets no warning
	bool compact; // the layout of --stdio2
	struct psym_compact_style compact_style;
	bool intel_syntax;
	bool color;
	bool json;
};

// Runs the sessions, whose frames need names and no more, and adds them up.
struct psym_error *psym_view_annotate(struct psym_sessions sessions,
				      const struct psym_annotate_options *options,
				      const struct psym_sink *sink);
