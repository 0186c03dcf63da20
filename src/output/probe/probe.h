// What `perfsym probe` shows: probes at their source positions, and the lines, variables and
// functions that a probe can be given.
#pragma once

#include "base/buf.h"
#include "probe/change.h"

// `filter` is as perf's: patterns for EVENT or GROUP:EVENT, with ! & and |. "" keeps all.
struct psym_error *psym_probe_list(const struct psym_probe_options *options, const char *filter,
				   bool json, struct psym_buf *out);

// `text` is as psym_line_range_parse() takes it.
struct psym_error *psym_probe_lines(struct psym_probe_target *target, const char *text, bool json,
				    struct psym_buf *out);

struct psym_variable_listing {
	const char *filter; // NULL is perf's default
	bool with_globals, with_ranges;
};

// Those at each place of `description`.
struct psym_error *psym_probe_list_variables(struct psym_probe_target *target,
					     const char *description,
					     const struct psym_variable_listing *listing,
					     struct psym_buf *out);

// A `filter` of NULL is perf's default, which leaves out names that start with '_'.
struct psym_error *psym_probe_list_functions(struct psym_probe_target *target, const char *filter,
					     bool demangle, struct psym_buf *out);

// The lines that the kernel takes.
void psym_probe_print_definitions(struct psym_probe_set *set, struct psym_buf *out);

// Each event of a set that was added, or would have been, and how to record them.
void psym_probe_print_added(const struct psym_probe_set *set, bool dry_run, struct psym_buf *out);
