// The events to open, from perf's syntax for -e:
//
//	list      item,item...
//	item      event, or the group [NAME]{event,event...}[:MODIFIERS]
//	event     NAME[/TERMS/][:MODIFIERS], such as cycles:u, sched:* or cpu/event=0x3c/k
//	          mem:ADDRESS[/LENGTH][:rwx][:MODIFIERS]
//
// One item may give several events: a pattern's tracepoints, or one for each PMU of a hybrid CPU.
#pragma once

#include "capture/options.h"
#include "capture/pmu.h"
#include "capture/tracefs.h"

struct psym_capture_event {
	union psym_attr attr; // parsing fills in what the text says; configuring, the rest
	const char *name;
	const char *filter; // or NULL
	const struct psym_pmu *pmu; // NULL if it is none of sysfs's, or any core PMU will do
	size_t leader; // the index of its group's first event; its own if it is in none
	const char *group_name; // of a leader, or NULL

	// What modifiers and terms said that has no place in `attr`.
	bool chose_levels; // u, k or h
	bool most_precise; // P
	bool sample_read; // S
	bool weak_group; // W
	bool has_rate, has_stacks, has_inherit;
	struct psym_stack_options stacks;
};

// All zeros is an empty list.
struct psym_event_list {
	VECTOR(struct psym_capture_event) events;
	size_t switch_event; // the index of the one for off-CPU time, which is never 0; else 0
	struct psym_pmus pmus; // the caller loads them
	char *tracefs; // once a tracepoint was sought
	struct psym_tracepoints tracepoints; // those among the events, each once
	struct psym_arena arena;
};

// Adds the events of one -e. Text that is wrong gives PSYM_ERROR_USAGE.
struct psym_error *psym_event_list_parse(struct psym_event_list *list,
					 const struct psym_event_request *request);
void psym_event_list_free(struct psym_event_list *list);

static inline bool event_is_hardware(const struct psym_capture_event *event)
{
	uint32_t type = event->attr.fields.type;
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW ||
	       (event->pmu && event->pmu->is_core);
}
