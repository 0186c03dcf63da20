// Which events of several recordings measure the same thing, and which of them an output shows.
#pragma once

#include "model/profile.h"

// The events that are derived from a recording's switch records.
#define PSYM_OFF_CPU_EVENT "offcpu-time"
#define PSYM_WALL_EVENT "wall-time"
enum { PSYM_DERIVED_OFF_CPU, PSYM_DERIVED_WALL, PSYM_DERIVED_COUNT };

// Takes in the events of the newest input. `ids` gets each one's place in `profile->events`, or
// PSYM_NO_ID if it is not wanted; and after those, the same for the derived events. False without
// memory.
MUST_CHECK bool psym_profile_add_events(struct psym_profile *profile,
					const struct psym_header *header, uint32_t *ids);

// An error if an event was asked for that no recording has.
struct psym_error *psym_profile_check_event(const struct psym_profile *profile);

bool psym_profile_has_samples(const struct psym_profile *profile);

// The first event with samples; failing that, the first that is wanted.
uint32_t psym_profile_main_event(const struct psym_profile *profile);

// For a format that holds one event: the main one, with a warning if others have samples.
uint32_t psym_profile_single_event(const struct psym_profile *profile,
				   const struct psym_diag *diag);
