// What a report will show: its options, parsed and fitted to the recording.
#pragma once

#include "output/report/report.h"

enum report_key {
	// Of the sample.
	KEY_PID,
	KEY_TGID,
	KEY_COMM,
	KEY_CPU,
	KEY_TRACE,
	// Of each frame on its stack.
	KEY_DSO,
	KEY_SYMBOL,
	KEY_SRCLINE,
	KEY_SRCFILE,
	// Of a branch.
	KEY_DSO_FROM,
	KEY_DSO_TO,
	KEY_SYMBOL_FROM,
	KEY_SYMBOL_TO,
	KEY_MISPREDICT,
	KEY_CYCLES,
	KEY_COUNT,
};

struct report_key_info {
	const char *name, *heading;
	bool padded; // also in the last column
};

extern const struct report_key_info psym_report_keys[KEY_COUNT];

static inline bool key_is_of_frame(enum report_key key)
{
	return key >= KEY_DSO && key <= KEY_SRCFILE;
}

enum graph_mode { GRAPH_ABSOLUTE, GRAPH_FLAT, GRAPH_FRACTAL, GRAPH_FOLDED, GRAPH_NONE };
enum graph_grain { GRAPH_BY_FUNCTION, GRAPH_BY_ADDRESS, GRAPH_BY_SRCLINE };
enum graph_value { GRAPH_PERCENT, GRAPH_PERIOD, GRAPH_COUNT };

struct graph_plan {
	enum graph_mode mode;
	enum graph_grain grain;
	enum graph_value value;
	bool callers_first;
	double threshold; // in percent
	uint64_t print_limit; // 0 for none
};

struct report_plan {
	struct psym_report_options options;
	enum report_key keys[KEY_COUNT];
	unsigned int key_count;
	struct graph_plan graph;
	double percent_limit;
	bool children, branches, relative;
};

struct psym_error *psym_report_plan(const struct psym_report_options *options,
				    const struct psym_header *header, struct report_plan *ret);

static inline bool plan_has_key(const struct report_plan *plan, enum report_key key)
{
	for (unsigned int i = 0; i < plan->key_count; i++)
		if (plan->keys[i] == key)
			return true;
	return false;
}

static inline bool plan_needs_stacks(const struct report_plan *plan)
{
	return plan->children || plan->graph.mode != GRAPH_NONE;
}

static inline bool event_has_stacks(const struct psym_event *event)
{
	return event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}
