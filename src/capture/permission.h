// Calls perf_event_open(), and explains its refusals: the cause, and the command that mends it.
// It changes no setting of the system.
#pragma once

#include "capture/event.h"

// What an event is opened on.
struct psym_event_site {
	pid_t pid; // -1 for every task; a descriptor if `is_cgroup`
	int cpu;
	bool is_cgroup;
};

// A descriptor, or -1 with errno. Where they run out, it first raises this process's soft limit.
int psym_perf_event_open(const union psym_attr *attr, struct psym_event_site site, int group_fd);

// For an event that any user may open on their own process, unless none may be.
struct psym_error *psym_explain_refusal_of_all(int errnum);

// `needed` is how many descriptors all events would take.
struct psym_error *psym_explain_refusal(int errnum, const struct psym_capture_event *event,
					struct psym_event_site site, size_t needed);

// For a ring that could not be mapped. `needed` is the size of all.
struct psym_error *psym_explain_locked_memory(int errnum, size_t needed);
