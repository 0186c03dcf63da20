// The parallel half of the pipeline: decodes, filters, names and unwinds a batch's samples.
// Each worker has its own.
#pragma once

#include "pipeline/batch.h"
#include "pipeline/filter.h"
#include "pipeline/pipeline.h"
#include "pipeline/stack_filter.h"

struct psym_sample_resolver {
	struct psym_session *session;
	const struct psym_filter *filter;
	bool wants_stacks, wants_filtered;
	bool leaves_kernel_unnamed; // the owner may set it; see psym_view
	struct psym_event_switch *event_switch; // the same
	struct psym_stack_filter stack_filter;
	struct psym_run_counts counts;
	struct psym_resolved resolved;
	struct psym_resolver addresses;
	struct psym_stack_entry entries[];
};

// `filter` must outlive it. NULL without memory.
struct psym_sample_resolver *psym_sample_resolver_create(struct psym_session *session,
							 const struct psym_filter *filter,
							 bool wants_stacks, bool wants_filtered);
void psym_sample_resolver_destroy(struct psym_sample_resolver *self);

// The frames that the cache has for the own addresses of some of the batch's samples, from `index`
// on. They may be stale, and serve only to be prefetched. Returns their count.
enum { PSYM_SAMPLES_AHEAD = 32 };
size_t psym_sample_resolver_peek(const struct psym_sample_resolver *self,
				 const struct psym_batch *batch, size_t index,
				 const struct psym_frame *frames[PSYM_SAMPLES_AHEAD]);

// The sample that is record `index` of the batch, until the next call. NULL if it does not count.
const struct psym_resolved *psym_sample_resolver_resolve(struct psym_sample_resolver *self,
							 const struct psym_batch *batch,
							 size_t index);

// The same for one of the batch's spans.
const struct psym_resolved *psym_sample_resolver_resolve_span(struct psym_sample_resolver *self,
							      const struct psym_batch *batch,
							      const struct psym_batch_span *span);

// For a record that is not a sample, and whose snapshot was asked for.
struct psym_placed_record psym_sample_resolver_place(struct psym_sample_resolver *self,
						     const struct psym_batch *batch, size_t index);

// Moves its counts into the session's. Thread-safe.
void psym_sample_resolver_hand_over(struct psym_sample_resolver *self);
