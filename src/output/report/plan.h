// What a report will show: its options, parsed and fitted to the recordings.
#pragma once

#include "model/hist.h"
#include "output/report/report.h"
#include "perfdata/format/event_fields.h"

struct report_key_info {
	const char *name, *heading;
	bool padded; // also in the last column
};

extern const struct report_key_info psym_report_keys[PSYM_KEY_COUNT];

// A column that shows a field of tracepoints.
struct report_field {
	struct psym_text event; // as in psym_field_name
	char name[64];
	size_t width; // the least
	bool raw; // as it is stored, and not as the tracepoint's format shows it
};

enum report_measure {
	REPORT_CHILDREN,
	REPORT_SELF,
	REPORT_KERNEL, // these two are the parts of Self
	REPORT_USER,
	REPORT_SAMPLES,
	REPORT_PERIOD,
	REPORT_MEASURE_COUNT,
};

// A column of the text.
struct report_column {
	bool is_key;
	unsigned int index; // a measure, or a position among the keys
	size_t width; // from -w, or 0 to fit
};

enum graph_mode { GRAPH_ABSOLUTE, GRAPH_FLAT, GRAPH_FRACTAL, GRAPH_FOLDED, GRAPH_NONE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

// How call graphs are printed.
struct graph_plan {
	enum graph_mode mode;
	enum graph_value value;
	uint64_t print_limit; // 0 for none
};

struct report_plan {
	struct psym_report_options options;
	struct psym_profile_options profile;
	struct psym_column_options columns;
	struct psym_hist_options hist;
	struct graph_plan graph;
	struct report_field fields[PSYM_MAX_FIELD_KEYS]; // from PSYM_KEY_FIELD on
	unsigned int field_count;
	struct report_column shown[REPORT_MEASURE_COUNT + PSYM_KEY_COUNT]; // from left to right
	unsigned int shown_count;
};

// Of the column at `position`.
static inline struct report_key_info plan_column(const struct report_plan *plan,
						 unsigned int position)
{
	enum psym_key key = plan->columns.keys.items[position];
	if (!key_is_field(key))
		return psym_report_keys[key];
	const char *name = plan->fields[key - PSYM_KEY_FIELD].name;
	return (struct report_key_info){ name, name, true };
}

struct psym_error *psym_report_plan(const struct psym_report_options *options,
				    struct psym_sessions sessions, struct report_plan *ret);

// Runs the sessions into a profile that was made with the plan's options, or with more.
struct psym_error *psym_report_load(struct psym_profile *profile, const struct report_plan *plan,
				    struct psym_sessions sessions);
