// Finds the functions of two recordings that are the same one.
//
// They are if their stable names and objects agree, be the function inlined or not. Where an object
// was renamed, the name is enough, as long as it leaves no choice.
#pragma once

#include "model/merge.h"

// Both arrays go by the numbers of `functions`.
struct psym_counterparts {
	struct psym_merged_functions functions;
	uint32_t *stand_ins; // the function that stands for it
	const char **old_objects; // of such a function, if its object was renamed; else NULL
};

// False without memory. It must be freed in either case.
MUST_CHECK bool psym_counterparts_init(struct psym_counterparts *counterparts,
				       const struct psym_profile *profile);
void psym_counterparts_free(struct psym_counterparts *counterparts);
#define AUTO_COUNTERPARTS CLEANUP(psym_counterparts_free) struct psym_counterparts
