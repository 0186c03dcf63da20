// Turns options into each event's perf_event_attr, as `perf record` would.
#pragma once

#include "capture/event.h"

// What the attributes depend on beside the options.
struct psym_attr_context {
	const struct psym_capture_options *options;
	bool per_cpu; // the target is CPUs, not tasks
	bool awaits_exec; // the target is a child that has not called exec yet
	size_t ring_size;
};

// Parses the options' events, or the default one, into an empty list.
struct psym_error *psym_events_parse(struct psym_event_list *list,
				     const struct psym_capture_options *options);

// The size of a ring that rides out the usual delays of the thread that drains it.
size_t psym_events_ring_size(const struct psym_event_list *list,
			     const struct psym_capture_options *options, size_t cpu_count);

// Completes the attributes, and appends the event that brings maps, names, forks and exits.
struct psym_error *psym_events_configure(struct psym_event_list *list,
					 const struct psym_attr_context *context);

static inline clockid_t capture_clock(const struct psym_capture_options *options)
{
	return options->has_clock ? options->clock : CLOCK_MONOTONIC;
}

// Of an event that counts nothing and that any user may open.
struct perf_event_attr psym_dummy_attr(const struct psym_capture_options *options);

// The user registers that a copy of the stack comes with, as a mask of perf's numbers on this
// architecture, and the stack pointer's number. The mask is 0 where we do not know them.
extern const uint64_t psym_host_register_mask;
extern const unsigned int psym_host_stack_pointer, psym_host_program_counter;
