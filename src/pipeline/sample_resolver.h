// The parallel half of the pipeline: decodes, filters, names and unwinds a batch's samples.
// Each worker has its own.
#pragma once

#include "pipeline/batch.h"
#include "pipeline/filter.h"
#include "pipeline/pipeline.h"

struct psym_event_weight {
	struct psym_sampled_weight {
		uint64_t samples, period;
	} total, unnamed;
};

// What one sampler has seen. Sums of them are the same however the samples were shared out.
struct psym_sample_resolver_counts {
	struct psym_run_stats stats;
	uint64_t damaged_samples, unknown_abi_samples;
	struct psym_event_weight *weights; // by event
};

struct psym_sample_resolver {
	struct psym_session *session;
	const struct psym_filter *filter;
	bool wants_stacks, wants_filtered;
	struct psym_sample_resolver_counts counts;
	struct psym_resolved resolved;
	struct psym_resolver resolver;
	struct psym_stack_entry entries[];
};

// `filter` must outlive it. NULL without memory.
struct psym_sample_resolver *psym_sample_resolver_create(struct psym_session *session,
							 const struct psym_filter *filter,
							 bool wants_stacks, bool wants_filtered);
void psym_sample_resolver_destroy(struct psym_sample_resolver *sampler);

// The sample that is record `index` of the batch, until the next call. NULL if it does not count.
const struct psym_resolved *psym_sample_resolver_resolve(struct psym_sample_resolver *sampler,
							 const struct psym_batch *batch,
							 size_t index);

// Moves the counts of `other` into `sampler`.
void psym_sample_resolver_merge(struct psym_sample_resolver *sampler,
				const struct psym_sample_resolver *other);

// Writes the counts to the session, and warns of damaged samples.
void psym_sample_resolver_finish(const struct psym_sample_resolver *sampler);
