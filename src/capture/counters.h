// The open events. The kernel needs one counter for each event, thread and CPU.
#pragma once

#include "base/table.h"
#include "capture/event.h"
#include "capture/ring.h"

struct psym_counter {
	int fd;
	uint32_t event; // its index
	uint64_t id;
};

// All zeros is none.
struct psym_counters {
	VECTOR(struct psym_counter) items;
	// For each thread, a descriptor that hangs up when it and all that it started have ended.
	VECTOR(int) watched;
	struct psym_table event_of_id; // the index, plus one
	uint64_t *first_ids; // by event
};

// Opens all events of `list`, whose last is the side band's, and sends their records to `rings`.
// Where the kernel refuses what the user did not insist on, it asks for less, and changes the event
// in `list` to match.
struct psym_error *psym_counters_open(struct psym_counters *counters, struct psym_event_list *list,
				      const struct psym_target *target,
				      const struct psym_rings *rings,
				      const struct psym_capture_options *options);
void psym_counters_close(struct psym_counters *counters);

// Starts those that were not left for exec to start, either of the side band or of the rest.
void psym_counters_enable(const struct psym_counters *counters, const struct psym_event_list *list,
			  bool side_band);
void psym_counters_disable(const struct psym_counters *counters);

// Starts or pauses the events of that name, or all but the side band if it is empty. False if there
// is none.
bool psym_counters_toggle(const struct psym_counters *counters, const struct psym_event_list *list,
			  struct psym_text name, bool enable);

// How many records of an event found its ring full. Kernels before 6.0 do not say.
uint64_t psym_counters_lost(const struct psym_counters *counters,
			    const struct psym_event_list *list, size_t event);

// Whether every thread that was attached to has ended, with all that it started.
bool psym_counters_all_ended(struct psym_counters *counters);
