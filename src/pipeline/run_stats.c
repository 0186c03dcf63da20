// Counts how stacks end, and adds up the workers' counts.
#include "pipeline/run_stats.h"

#include <inttypes.h>

bool psym_run_counts_init(struct psym_run_counts *counts, size_t event_count)
{
	*counts = (struct psym_run_counts){
		.event_count = event_count,
		.weights = calloc(event_count + 1, sizeof(*counts->weights)),
	};
	return counts->weights;
}

void psym_run_counts_free(struct psym_run_counts *counts)
{
	free(take_ptr(counts->weights));
}

static void count_cut(struct psym_run_stats *stats, const struct psym_sample *sample,
		      const struct psym_stack *stack)
{
	struct psym_object *last = stack->entries[stack->count - 1].frame->place.object;
	stats->stack_ends[stack->end]++;
	if (stack->end == PSYM_STACK_COPY_EXHAUSTED) {
		stats->copy_asked = max_u64(stats->copy_asked, sample->event->sample_stack_user);
		stats->copy_size = max_u64(stats->copy_size,
					   sample->recorded_end ? sample->event->sample_stack_user :
								  sample->stack_limit);
		stats->copy_needed = max_u64(stats->copy_needed, stack->copy_needed);
	} else if (last && stack->end == PSYM_STACK_OBJECT_MISSING) {
		last->cut_stacks.without_file++;
	} else if (last && (stack->end == PSYM_STACK_NO_UNWIND_DATA ||
			    stack->end == PSYM_STACK_GENERATED_CODE)) {
		last->cut_stacks.without_rules++;
	}
}

void psym_run_counts_add_stack(struct psym_run_counts *counts, const struct psym_sample *sample,
			       const struct psym_stack *stack)
{
	struct psym_run_stats *stats = &counts->stats;
	bool has_copy = sample->stack_limit || sample->recorded_end;
	stats->unwound_stacks += has_copy;
	stats->chains += !has_copy && sample->chain.count;
	if (stack->end != PSYM_STACK_WHOLE)
		count_cut(stats, sample, stack);
	else
		stats->stack_ends[PSYM_STACK_WHOLE] += has_copy;
}

static void add_stats(struct psym_run_stats *sum, const struct psym_run_stats *part)
{
	sum->samples += part->samples;
	sum->samples_without_maps += part->samples_without_maps;
	sum->chains += part->chains;
	sum->unwound_stacks += part->unwound_stacks;
	for (size_t end = 0; end < PSYM_STACK_END_COUNT; end++)
		sum->stack_ends[end] += part->stack_ends[end];
	sum->copy_asked = max_u64(sum->copy_asked, part->copy_asked);
	sum->copy_size = max_u64(sum->copy_size, part->copy_size);
	sum->copy_needed = max_u64(sum->copy_needed, part->copy_needed);
}

void psym_run_counts_move(struct psym_run_counts *sum, struct psym_run_counts *part)
{
	add_stats(&sum->stats, &part->stats);
	sum->damaged_samples += part->damaged_samples;
	sum->unknown_abi_samples += part->unknown_abi_samples;
	for (size_t i = 0; i < part->event_count; i++) {
		sampled_weight_add(&sum->weights[i].total, part->weights[i].total);
		sampled_weight_add(&sum->weights[i].unnamed, part->weights[i].unnamed);
		part->weights[i] = (struct psym_event_weight){ 0 };
	}
	*part = (struct psym_run_counts){ .event_count = part->event_count,
					  .weights = part->weights };
}

struct psym_run_stats psym_run_counts_stats(const struct psym_run_counts *counts)
{
	double unnamed = 0;
	for (size_t i = 0; i < counts->event_count; i++) {
		const struct psym_event_weight *weight = &counts->weights[i];
		if (weight->total.period)
			unnamed += (double)weight->unnamed.period / (double)weight->total.period *
				   (double)weight->total.samples;
		else
			unnamed += (double)weight->unnamed.samples;
	}
	struct psym_run_stats stats = counts->stats;
	stats.unnamed_share = unnamed > 0 ? unnamed / (double)stats.samples : 0;
	return stats;
}

void psym_run_counts_warn(const struct psym_run_counts *counts, const char *path,
			  const struct psym_diag *diag)
{
	if (counts->damaged_samples)
		psym_warn(diag, "%s: skipped %" PRIu64 " damaged samples", path,
			  counts->damaged_samples);
	if (counts->unknown_abi_samples)
		psym_warn(diag,
			  "%s: %" PRIu64 " samples have registers in a layout that this version "
			  "does not know; those and the fields after them are left out",
			  path, counts->unknown_abi_samples);
}
