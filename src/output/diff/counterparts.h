// Finds the labels of two recordings that are the same function.
//
// They are if name and object agree, be the function inlined or not. Where an object was renamed,
// the name is enough, as long as it leaves no choice.
#pragma once

#include "output/merged/merged.h"

// Both arrays are by label. All zeros is an empty one.
struct psym_counterparts {
	uint32_t *labels; // the one that stands for it
	const char **old_objects; // of such a label, if its object was renamed; else NULL
};

// False without memory. It must be freed in either case.
MUST_CHECK bool psym_counterparts_find(struct psym_counterparts *counterparts,
				       const struct psym_merged *merged);
void psym_counterparts_free(struct psym_counterparts *counterparts);
#define AUTO_COUNTERPARTS CLEANUP(psym_counterparts_free) struct psym_counterparts
