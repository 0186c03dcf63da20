// What a run has seen of its samples, for the notes that follow a profile and for `doctor`.
#pragma once

#include "perfdata/format/sample.h"
#include "unwind/stack.h"

// Over the samples that passed the filter.
struct psym_run_stats {
	uint64_t samples;
	uint64_t samples_without_maps; // of a process that has none at all
	uint64_t unwound_stacks; // samples with a stack copy
	uint64_t chains; // samples with only the kernel's call chain

	// A chain counts only if it is cut, since nothing shows that one is whole.
	uint64_t stack_ends[PSYM_STACK_END_COUNT];
	uint64_t copy_asked, copy_size, copy_needed; // the largest of each, among full copies

	// Of the weight, by each sample's own address. Weights of different events cannot be added,
	// so each event counts by its share of the samples.
	double unnamed_share;
};

struct psym_event_weight {
	struct psym_sampled_weight {
		uint64_t samples, period;
	} total, unnamed;
};

// One worker's part of them, or a sum. Sums are the same however the samples were shared out.
struct psym_run_counts {
	struct psym_run_stats stats; // but for `unnamed_share`
	uint64_t damaged_samples, unknown_abi_samples;
	size_t event_count;
	struct psym_event_weight *weights; // by event
};

// False without memory.
MUST_CHECK bool psym_run_counts_init(struct psym_run_counts *counts, size_t event_count);
void psym_run_counts_free(struct psym_run_counts *counts);

static inline void sampled_weight_add(struct psym_sampled_weight *sum,
				      struct psym_sampled_weight part)
{
	sum->samples += part.samples;
	sum->period = add_saturated(sum->period, part.period);
}

void psym_run_counts_add_stack(struct psym_run_counts *counts, const struct psym_sample *sample,
			       const struct psym_stack *stack);

// Adds `part` to `sum`, and empties it.
void psym_run_counts_move(struct psym_run_counts *sum, struct psym_run_counts *part);

struct psym_run_stats psym_run_counts_stats(const struct psym_run_counts *counts);

// Warns of the samples that could not be read, or not wholly.
void psym_run_counts_warn(const struct psym_run_counts *counts, const char *path,
			  const struct psym_diag *diag);
