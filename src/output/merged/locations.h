// Turns a session's frames into locations. The functions fail only without memory.
#pragma once

#include "output/merged/merged.h"

// Sets locations[id] for each frame that the tally uses. The array starts as zeros.
MUST_CHECK bool psym_merged_locate_frames(struct psym_merged *merged,
					  const struct psym_frames *frames,
					  const struct psym_tally *tally, uint32_t *locations);

// The location of something that is not code, or PSYM_NO_ID.
uint32_t psym_merged_marker(struct psym_merged *merged, const char *name,
			    enum psym_label_kind kind);
