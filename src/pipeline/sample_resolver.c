// From a sample's record to its stack, and the counts for the notes that follow a profile.
#include "pipeline/sample_resolver.h"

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
	AUTO_FREE struct psym_sample_resolver *self =
		calloc(1, sizeof(*self) + limit * sizeof(*self->entries));
	if (!self || !psym_run_counts_init(&self->counts, session->header->events.count))
		return NULL;
	self->session = session;
	self->filter = filter;
	self->wants_stacks = wants_stacks;
	self->wants_filtered = wants_filtered;
	psym_resolver_init(&self->addresses, session->frames,
			   psym_machine_kernel(session->machine));
	self->resolved.resolver = &self->addresses;
	self->resolved.stack = (struct psym_stack){ .entries = self->entries, .limit = limit };
	return take_ptr(self);
}

void psym_sample_resolver_destroy(struct psym_sample_resolver *self)
{
	if (self)
		psym_run_counts_free(&self->counts);
	free(self);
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

static void count(struct psym_sample_resolver *self)
{
	const struct psym_resolved *resolved = &self->resolved;
	const struct psym_sample *sample = &resolved->sample;
	struct psym_run_stats *stats = &self->counts.stats;
	struct psym_event_weight *weight = &self->counts.weights[sample->event->index];
	stats->samples++;
	sampled_weight_add(&weight->total, (struct psym_sampled_weight){ 1, sample->period });
	if (!resolved->own.frame->function) {
		sampled_weight_add(&weight->unnamed,
				   (struct psym_sampled_weight){ 1, sample->period });
		stats->samples_without_maps += sample->cpumode == PERF_CPUMODE_USER &&
					       !self->addresses.moment.user.root;
	}
	if (self->wants_stacks)
		psym_run_counts_add_stack(&self->counts, sample, &resolved->stack);
}

size_t psym_sample_resolver_peek(const struct psym_sample_resolver *self,
				 const struct psym_batch *batch, size_t index,
				 const struct psym_frame *frames[PSYM_SAMPLES_AHEAD])
{
	size_t count = 0, end = min_u64(batch->count, index + PSYM_SAMPLES_AHEAD);
	for (; index < end; index++) {
		uint64_t ip = record_ip(self->session->header, &batch->records[index]);
		frames[count] =
			self->addresses.cache[resolver_index(ip, RESOLVER_CACHE_BITS)].frame;
		__builtin_prefetch(frames[count++]);
	}
	return count;
}

const struct psym_resolved *psym_sample_resolver_resolve(struct psym_sample_resolver *self,
							 const struct psym_batch *batch,
							 size_t index)
{
	const struct psym_header *header = self->session->header;
	const struct psym_filter *filter = self->filter;
	struct psym_resolved *resolved = &self->resolved;
	struct psym_sample *sample = &resolved->sample;
	if (unlikely(!psym_decode_sample(header, &batch->records[index], sample))) {
		self->counts.damaged_samples++;
		return NULL;
	}
	self->counts.unknown_abi_samples += regs_are_of_unknown_abi(&sample->user_regs) ||
					    regs_are_of_unknown_abi(&sample->interrupt_regs);
	const struct psym_thread_snapshot *snapshot =
		&batch->snapshots.data[batch->snapshot_of[index]];
	resolved->record = &batch->records[index];
	resolved->comm = snapshot->comm;
	if (filter->active) {
		if (!psym_filter_takes_time(filter, sample->time) ||
		    !psym_filter_takes_cpu(filter, sample->cpu))
			return NULL;
		resolved->filtered_out =
			!psym_filter_takes_thread(filter, sample->pid, sample->tid, snapshot->comm);
		if (resolved->filtered_out && !self->wants_filtered)
			return NULL;
	}
	self->addresses.arch = batch->arch;
	self->addresses.moment =
		(struct psym_moment){ snapshot->user, snapshot->kernel, sample->time };
	resolved->own = own_entry(&self->addresses, sample);
	if (filter->active) {
		resolved->filtered_out |= !psym_filter_takes_code(filter, &resolved->own);
		if (resolved->filtered_out && !self->wants_filtered)
			return NULL;
	}
	if (self->wants_stacks) {
		psym_unwind_sample(&self->addresses, header, sample, &resolved->stack);
	} else {
		self->entries[0] = resolved->own;
		resolved->stack.count = 1;
	}
	if (!resolved->filtered_out)
		count(self);
	return resolved;
}

void psym_sample_resolver_hand_over(struct psym_sample_resolver *self)
{
	struct psym_session *session = self->session;
	pthread_mutex_lock(&session->stats_lock);
	psym_run_counts_move(&session->counts, &self->counts);
	session->stats = psym_run_counts_stats(&session->counts);
	pthread_mutex_unlock(&session->stats_lock);
}
