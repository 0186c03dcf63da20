// One event's functions in two recordings. Each array of two is the old side, then the new.
#pragma once

#include "output/diff/counterparts.h"
#include "output/diff/diff.h"
#include "output/percent.h"

// See noise.h.
struct psym_change {
	double chance;
	bool significant; // even among as many comparisons as were made
};

struct psym_compared_function {
	const struct psym_merged_function *merged;
	const char *old_object; // NULL unless it was renamed
	struct psym_weight self[2], total[2]; // recursion counts once
	struct psym_change change; // of the weights that are shown
};

struct psym_comparison {
	const struct psym_profile_event *event;
	struct psym_weight whole[2];
	struct psym_change change;
	VECTOR(struct psym_compared_function) functions; // significant ones first, then by size
};

// Append to `out`. The caller writes what lies around and between the events.
void psym_comparison_table(struct psym_buf *out, const struct psym_comparison *comparison,
			   const struct psym_profile *profile,
			   const struct psym_diff_options *options);
void psym_comparison_json(struct psym_buf *out, const struct psym_comparison *comparison);

static inline const struct psym_weight *shown_weights(const struct psym_compared_function *function,
						      const struct psym_diff_options *options)
{
	return options->children ? function->total : function->self;
}

static inline uint64_t size_of_change(const struct psym_weight sides[2])
{
	return max_u64(sides[0].period, sides[1].period) -
	       min_u64(sides[0].period, sides[1].period);
}
