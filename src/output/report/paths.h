// The distinct stacks of one event, as sequences of sites from the root to the leaf.
//
// They are ordered so that paths with a common beginning are neighbours, and a path comes before
// those that continue it. That makes the array a call tree without nodes: a subtree is a range of
// paths and a depth, and its weight is the difference of two running sums.
// Only Children needs that: without it, the paths are in no order and have no sums.
#pragma once

#include "output/report/sites.h"

// Arithmetic wraps, so that a weight may be taken away before it is added.
struct weight {
	uint64_t period, samples;
};

static inline struct weight weight_plus(struct weight a, struct weight b)
{
	return (struct weight){ a.period + b.period, a.samples + b.samples };
}

static inline struct weight weight_minus(struct weight a, struct weight b)
{
	return (struct weight){ a.period - b.period, a.samples - b.samples };
}

struct path {
	const uint32_t *sites;
	uint32_t length;
	uint32_t shared; // how many sites it has in common with the path before it
	uint32_t context; // paths of different contexts share nothing
	uint32_t own; // the site of the sample's own address
	struct weight weight;
};

// All zeros is an empty set.
struct paths {
	VECTOR(struct path) items;
	struct weight *before; // the sum of the paths before each, and then of all
	struct weight total; // what percentages are of: with the samples that filters rejected
	uint32_t longest;
	struct psym_arena memory;
};

// Spreads the tally's rows over `by_event`. False without memory.
MUST_CHECK bool psym_report_paths_build(struct sites *sites, struct paths *by_event,
					size_t event_count);
void psym_report_paths_free(struct paths *paths);

static inline struct weight paths_weight(const struct paths *paths, uint32_t first, uint32_t end)
{
	return weight_minus(paths->before[end], paths->before[first]);
}
