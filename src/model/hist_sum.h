// The step of hist.c that walks the call tree.
#pragma once

#include "model/hist.h"

// Makes the level's rows, with their weights. With `seed`, also the seeds of their graphs.
// False without memory.
MUST_CHECK bool psym_hist_sum_level(struct psym_hist *hist, struct psym_hierarchy_level *level,
				    bool seed);
