// From a sample's record to its stack, and the counts for the notes that follow a profile.
#include "pipeline/sample_resolver.h"

#include <inttypes.h>

#include "unwind/unwind.h"

// A record is at most 64 KiB, and a frame takes at least a word of it.
enum { DEEPEST_STACK = 16384 };

struct psym_sample_resolver *psym_sample_resolver_create(struct psym_session *session,
							 const struct psym_filter *filter,
							 bool wants_stacks, bool wants_filtered)
{
	uint32_t limit = session->options.max_stack;
	if (!limit || limit > DEEPEST_STACK)
		limit = DEEPEST_STACK;
	AUTO_FREE struct psym_sample_resolver *sampler =
		calloc(1, sizeof(*sampler) + limit * sizeof(*sampler->entries));
	if (!sampler)
		return NULL;
	sampler->counts.weights =
		calloc(session->header->events.count + 1, sizeof(*sampler->counts.weights));
	if (!sampler->counts.weights)
		return NULL;
	sampler->session = session;
	sampler->filter = filter;
	sampler->wants_stacks = wants_stacks;
	sampler->wants_filtered = wants_filtered;
	sampler->resolver.frames = session->frames;
	sampler->resolver.kernel = psym_machine_kernel(session->machine);
	sampler->resolved.resolver = &sampler->resolver;
	sampler->resolved.stack =
		(struct psym_stack){ .entries = sampler->entries, .limit = limit };
	return take_ptr(sampler);
}

void psym_sample_resolver_destroy(struct psym_sample_resolver *sampler)
{
	if (sampler)
		free(sampler->counts.weights);
	free(sampler);
}

static struct psym_stack_entry own_entry(struct psym_resolver *resolver,
					 const struct psym_sample *sample)
{
	struct psym_stack_entry own = { .addr = sample->ip };
	if (sample->cpumode == PERF_CPUMODE_USER) {
		own.frame = psym_resolve_user(resolver, sample->ip);
	} else if (sample->cpumode == PERF_CPUMODE_KERNEL) {
		own.frame = psym_resolve_kernel(resolver, sample->ip);
		own.in_kernel = true;
	} else if (sample->cpumode == PERF_CPUMODE_UNKNOWN) {
		own.frame = psym_resolve_any(resolver, sample->cpumode, sample->ip);
		own.in_kernel = own.frame->place.object &&
				object_is_in_kernel(own.frame->place.object);
	} else {
		own.frame = psym_frames_by_id(resolver->frames, 0);
	}
	return own;
}

static void count_cut(struct psym_run_stats *stats, const struct psym_resolved *resolved)
{
	const struct psym_stack *stack = &resolved->stack;
	struct psym_object *last = stack->entries[stack->count - 1].frame->place.object;
	stats->stack_ends[stack->end]++;
	if (stack->end == PSYM_STACK_COPY_EXHAUSTED) {
		stats->copy_asked =
			max_u64(stats->copy_asked, resolved->sample.event->sample_stack_user);
		stats->copy_size = max_u64(stats->copy_size, resolved->sample.stack_limit);
		stats->copy_needed = max_u64(stats->copy_needed, stack->copy_needed);
	} else if (last && stack->end == PSYM_STACK_OBJECT_MISSING) {
		last->cut_stacks.without_file++;
	} else if (last && (stack->end == PSYM_STACK_NO_UNWIND_DATA ||
			    stack->end == PSYM_STACK_GENERATED_CODE)) {
		last->cut_stacks.without_rules++;
	}
}

static void count_stack(struct psym_run_stats *stats, const struct psym_resolved *resolved)
{
	bool has_copy = resolved->sample.stack_limit;
	stats->unwound_stacks += has_copy;
	stats->chains += !has_copy && resolved->sample.chain.count;
	if (resolved->stack.end != PSYM_STACK_WHOLE)
		count_cut(stats, resolved);
	else
		stats->stack_ends[PSYM_STACK_WHOLE] += has_copy;
}

static void add_weight(struct psym_sampled_weight *sum, struct psym_sampled_weight part)
{
	sum->samples += part.samples;
	sum->period = add_saturated(sum->period, part.period);
}

static void count(struct psym_sample_resolver *sampler)
{
	const struct psym_resolved *resolved = &sampler->resolved;
	const struct psym_sample *sample = &resolved->sample;
	struct psym_run_stats *stats = &sampler->counts.stats;
	struct psym_event_weight *weight = &sampler->counts.weights[sample->event->index];
	stats->samples++;
	add_weight(&weight->total, (struct psym_sampled_weight){ 1, sample->period });
	if (!resolved->own.frame->function) {
		add_weight(&weight->unnamed, (struct psym_sampled_weight){ 1, sample->period });
		stats->samples_without_maps += sample->cpumode == PERF_CPUMODE_USER &&
					       !sampler->resolver.moment.user.root;
	}
	if (sampler->wants_stacks)
		count_stack(stats, resolved);
}

const struct psym_resolved *psym_sample_resolver_resolve(struct psym_sample_resolver *sampler,
							 const struct psym_batch *batch,
							 size_t index)
{
	const struct psym_header *header = sampler->session->header;
	const struct psym_filter *filter = sampler->filter;
	struct psym_resolved *resolved = &sampler->resolved;
	struct psym_sample *sample = &resolved->sample;
	if (unlikely(!psym_decode_sample(header, &batch->records[index], sample))) {
		sampler->counts.damaged_samples++;
		return NULL;
	}
	sampler->counts.unknown_abi_samples += regs_are_of_unknown_abi(&sample->user_regs) ||
					       regs_are_of_unknown_abi(&sample->interrupt_regs);
	const struct psym_thread_snapshot *snapshot =
		&batch->snapshots.data[batch->snapshot_of[index]];
	resolved->comm = snapshot->comm;
	if (filter->active) {
		if (!psym_filter_takes_time(filter, sample->time) ||
		    !psym_filter_takes_cpu(filter, sample->cpu))
			return NULL;
		resolved->filtered_out =
			!psym_filter_takes_thread(filter, sample->pid, sample->tid, snapshot->comm);
		if (resolved->filtered_out && !sampler->wants_filtered)
			return NULL;
	}
	sampler->resolver.arch = batch->arch;
	sampler->resolver.moment =
		(struct psym_moment){ snapshot->user, snapshot->kernel, sample->time };
	resolved->own = own_entry(&sampler->resolver, sample);
	if (filter->active) {
		resolved->filtered_out |= !psym_filter_takes_code(filter, &resolved->own);
		if (resolved->filtered_out && !sampler->wants_filtered)
			return NULL;
	}
	if (sampler->wants_stacks) {
		psym_unwind_sample(&sampler->resolver, header, sample, &resolved->stack);
	} else {
		sampler->entries[0] = resolved->own;
		resolved->stack.count = 1;
	}
	if (!resolved->filtered_out)
		count(sampler);
	return resolved;
}

void psym_sample_resolver_merge(struct psym_sample_resolver *sampler,
				const struct psym_sample_resolver *other)
{
	struct psym_run_stats *sum = &sampler->counts.stats;
	const struct psym_run_stats *part = &other->counts.stats;
	sum->samples += part->samples;
	sum->samples_without_maps += part->samples_without_maps;
	sum->chains += part->chains;
	sum->unwound_stacks += part->unwound_stacks;
	for (size_t end = 0; end < PSYM_STACK_END_COUNT; end++)
		sum->stack_ends[end] += part->stack_ends[end];
	sum->copy_asked = max_u64(sum->copy_asked, part->copy_asked);
	sum->copy_size = max_u64(sum->copy_size, part->copy_size);
	sum->copy_needed = max_u64(sum->copy_needed, part->copy_needed);
	sampler->counts.damaged_samples += other->counts.damaged_samples;
	sampler->counts.unknown_abi_samples += other->counts.unknown_abi_samples;
	for (size_t i = 0; i < sampler->session->header->events.count; i++) {
		add_weight(&sampler->counts.weights[i].total, other->counts.weights[i].total);
		add_weight(&sampler->counts.weights[i].unnamed, other->counts.weights[i].unnamed);
	}
}

static double unnamed_share(const struct psym_sample_resolver *sampler)
{
	double samples = 0;
	for (size_t i = 0; i < sampler->session->header->events.count; i++) {
		const struct psym_event_weight *weight = &sampler->counts.weights[i];
		if (weight->total.period)
			samples += (double)weight->unnamed.period / (double)weight->total.period *
				   (double)weight->total.samples;
		else
			samples += (double)weight->unnamed.samples;
	}
	return samples > 0 ? samples / (double)sampler->counts.stats.samples : 0;
}

void psym_sample_resolver_finish(const struct psym_sample_resolver *sampler)
{
	struct psym_session *session = sampler->session;
	session->stats = sampler->counts.stats;
	session->stats.unnamed_share = unnamed_share(sampler);
	if (sampler->counts.damaged_samples)
		psym_warn(&session->options.diag, "%s: skipped %" PRIu64 " damaged samples",
			  session->header->path, sampler->counts.damaged_samples);
	if (sampler->counts.unknown_abi_samples)
		psym_warn(&session->options.diag,
			  "%s: %" PRIu64 " samples have registers in a layout that this version "
			  "does not know; those and the fields after them are left out",
			  session->header->path, sampler->counts.unknown_abi_samples);
}
