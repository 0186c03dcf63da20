// Which events of several recordings measure the same thing, and which of them a view shows.
#pragma once

#include "output/merged/merged.h"

// Takes in the events of the newest input. `ids` gets each one's place in `merged->events`.
// False without memory.
MUST_CHECK bool psym_merged_add_events(struct psym_merged *merged, const struct psym_header *header,
				       uint32_t *ids);

// An error if an event was asked for that no recording has.
struct psym_error *psym_merged_check_event(const struct psym_merged *merged);

// The first event with samples; failing that, the first that is wanted.
uint32_t psym_merged_main_event(const struct psym_merged *merged);

// For a format that holds one event: the main one, with a warning if others have samples.
uint32_t psym_merged_single_event(const struct psym_merged *merged, const struct psym_diag *diag);

// Whether both of two inputs have the event, and one of them has samples of it.
static inline bool merged_compares(const struct psym_merged *merged, size_t event)
{
	return merged->events.data[event].input_count == 2 &&
	       merged->events.data[event].total.samples;
}
