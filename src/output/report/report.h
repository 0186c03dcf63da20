// `report`: where the samples fell, as tables and call graphs in perf's layout, or as JSON.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

#define PSYM_REPORT_HEADER_HINT \
	"# To display the perf.data header info, please use --header/--header-only options.\n#\n"

enum psym_choice { PSYM_CHOICE_DEFAULT, PSYM_CHOICE_YES, PSYM_CHOICE_NO };

// What holds where -g is silent: words of that flag which are known to be valid, or NULL.
struct psym_graph_defaults {
	const char *mode, *order, *grain, *threshold, *limit;
};

// Named after perf's flags. A string is in its flag's syntax, or NULL if that was not given.
struct psym_report_options {
	const char *sort, *call_graph, *percent_limit, *percentage, *separator, *time_quantum;
	const char *fields, *widths, *parent, *symbol_filter;
	struct psym_graph_defaults graph_defaults;
	bool sort_is_default; // so branches and tracepoints keep their own keys
	bool group_is_default; // so only events that were recorded as a group share a table
	enum psym_choice branches;
	bool children, inverted, group, hierarchy, hide_unresolved, full_source_path;
	bool show_samples, show_period, header, full_header, quiet;
	bool nanoseconds, raw_trace, exclude_other, show_cpu_utilization;
	unsigned int group_order; // the place in each group of the event that orders its rows
	bool thread_counts;
	bool show_empty; // also the tables of events without samples
	bool json, color;
	bool interactive; // the profile must answer whatever the browser may ask
};

// Runs the sessions, of which there is at least one, and adds them up.
struct psym_error *psym_view_report(struct psym_sessions sessions,
				    const struct psym_report_options *options,
				    const struct psym_sink *sink);
