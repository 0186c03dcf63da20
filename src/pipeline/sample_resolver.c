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
	if (!limit || limit > DEEPEST_STACK || session->options.outermost_frames)
		limit = DEEPEST_STACK;
	AUTO_FREE struct psym_sample_resolver *self =
		calloc(1, sizeof(*self) + limit * sizeof(*self->entries));
	if (!self || !psym_run_counts_init(&self->counts, session->header->events.count))
		return NULL;
	// psym_filter_init() has checked the patterns, so only memory can fail.
	const struct psym_filter_options *options = &session->options.filter;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_stack_filter_init(&self->stack_filter, options);
	if (err) {
		psym_sample_resolver_destroy(take_ptr(self));
		return NULL;
	}
	self->session = session;
	self->filter = filter;
	self->wants_stacks = wants_stacks;
	self->wants_filtered = wants_filtered;
	psym_resolver_init(&self->addresses, session->frames,
			   psym_machine_kernel(session->machine));
	self->addresses.reads_processes = session->options.samples_are_fresh;
	self->resolved.resolver = &self->addresses;
	self->resolved.stack = (struct psym_stack){ .entries = self->entries, .limit = limit };
	return take_ptr(self);
}

void psym_sample_resolver_destroy(struct psym_sample_resolver *self)
{
	if (self) {
		psym_stack_filter_free(&self->stack_filter);
		psym_run_counts_free(&self->counts);
	}
	free(self);
}

static struct psym_stack_entry own_entry(struct psym_sample_resolver *self,
					 const struct psym_sample *sample)
{
	struct psym_resolver *resolver = &self->addresses;
	struct psym_stack_entry own = { .addr = sample->ip };
	if (sample->cpumode == PERF_CPUMODE_USER) {
		own.frame = psym_resolve_user(resolver, sample->ip);
	} else if (sample->cpumode == PERF_CPUMODE_KERNEL && !self->leaves_kernel_unnamed) {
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

// Whether a sample with this result goes to the view. The result only ever gets worse.
static bool judge(struct psym_sample_resolver *self, bool taken, enum psym_filter_result otherwise)
{
	if (!taken && self->resolved.filter_result < otherwise)
		self->resolved.filter_result = otherwise;
	return taken || self->wants_filtered;
}

// As in perf, a stack that is unwound still ends after its innermost frames.
static void keep_outermost(struct psym_resolved *resolved, uint32_t most)
{
	struct psym_stack *stack = &resolved->stack;
	if (!most || stack->count <= most)
		return;
	if (!resolved->sample.stack_limit)
		memmove(stack->entries, stack->entries + stack->count - most,
			most * sizeof(*stack->entries));
	stack->count = most;
}

static void find_stack(struct psym_sample_resolver *self, bool whole)
{
	struct psym_resolved *resolved = &self->resolved;
	if (whole) {
		psym_unwind_sample(&self->addresses, self->session->header, &resolved->sample,
				   &resolved->stack);
		if (unlikely(self->session->options.outermost_frames))
			keep_outermost(resolved, self->session->options.max_stack);
	} else {
		self->entries[0] = resolved->own;
		resolved->stack.count = 1;
		resolved->stack.end = PSYM_STACK_WHOLE;
	}
}

// perf's script asks after its other filters, and its report before all but --time.
static bool passes_switch(struct psym_sample_resolver *self, bool after_filters)
{
	return !self->event_switch ||
	       after_filters != self->session->options.filter.event_switch.sees_only_selected ||
	       self->resolved.filter_result != PSYM_SELECTED ||
	       psym_event_switch_takes(self->event_switch, self->resolved.sample.event);
}

// Each step is taken only if the filters have let the sample through so far.
static bool resolve_filtered(struct psym_sample_resolver *self)
{
	const struct psym_filter *filter = self->filter;
	struct psym_resolved *resolved = &self->resolved;
	struct psym_sample *sample = &resolved->sample;
	resolved->filter_result = PSYM_SELECTED;
	if (!(resolved->span ||
	      psym_filter_takes_time(filter, resolved->first_sample_time, sample->time)) ||
	    !passes_switch(self, false) || !psym_filter_takes_cpu(filter, sample->cpu) ||
	    !psym_field_weight_apply(&filter->weight, sample) ||
	    !judge(self, psym_filter_takes_thread(filter, sample->pid, sample->tid, resolved->comm),
		   PSYM_OTHER_SAMPLE))
		return false;
	resolved->own = own_entry(self, sample);
	if (!judge(self, psym_filter_takes_code(filter, &resolved->own), PSYM_OTHER_CODE))
		return false;
	bool by_stack = self->stack_filter.active;
	find_stack(self, by_stack || self->wants_stacks);
	if (by_stack && !judge(self, psym_stack_filter_takes(&self->stack_filter, &resolved->stack),
			       PSYM_OTHER_SAMPLE))
		return false;
	if (by_stack && psym_stack_filter_trim(&self->stack_filter, &resolved->stack))
		resolved->own = resolved->stack.entries[0];
	if (by_stack && !self->wants_stacks)
		find_stack(self, false);
	return passes_switch(self, true);
}

// Finishes `resolved`, which has its sample. False if that does not go to the view.
static inline bool resolve(struct psym_sample_resolver *self, const struct psym_batch *batch,
			   const struct psym_thread_snapshot *snapshot)
{
	struct psym_resolved *resolved = &self->resolved;
	resolved->comm = snapshot->comm;
	resolved->first_sample_time = batch->first_sample_time;
	self->addresses.arch = batch->arch;
	self->addresses.moment =
		(struct psym_moment){ snapshot->user, snapshot->kernel, resolved->sample.time };
	if (unlikely(self->filter->active))
		return resolve_filtered(self);
	resolved->own = own_entry(self, &resolved->sample);
	find_stack(self, self->wants_stacks);
	return true;
}

const struct psym_resolved *psym_sample_resolver_resolve(struct psym_sample_resolver *self,
							 const struct psym_batch *batch,
							 size_t index)
{
	struct psym_resolved *resolved = &self->resolved;
	struct psym_sample *sample = &resolved->sample;
	if (unlikely(!psym_decode_sample(self->session->header, &batch->records[index], sample))) {
		self->counts.damaged_samples++;
		return NULL;
	}
	self->counts.unknown_abi_samples += regs_are_of_unknown_abi(&sample->user_regs) ||
					    regs_are_of_unknown_abi(&sample->interrupt_regs);
	resolved->record = &batch->records[index];
	resolved->run_ns = batch->run_ns.count ? batch->run_ns.data[index] : 0;
	resolved->span = NULL;
	if (!resolve(self, batch, &batch->snapshots.data[batch->snapshot_of[index]]))
		return NULL;
	if (resolved->filter_result == PSYM_SELECTED)
		count(self);
	return resolved;
}

const struct psym_resolved *psym_sample_resolver_resolve_span(struct psym_sample_resolver *self,
							      const struct psym_batch *batch,
							      const struct psym_batch_span *span)
{
	struct psym_resolved *resolved = &self->resolved;
	struct psym_record record = span->sample;
	if (record.size)
		record.data = (const uint8_t *)batch->span_bytes.data + span->sample_offset;
	bool sampled = record.size &&
		       psym_decode_sample(self->session->header, &record, &resolved->sample);
	if (!sampled)
		resolved->sample = (struct psym_sample){ .event = record.event,
							 .cpumode = PERF_CPUMODE_USER,
							 .pid = record.pid,
							 .tid = record.tid,
							 .cpu = -1,
							 .time = span->span.start };
	resolved->record = NULL;
	resolved->run_ns = 0;
	resolved->span = &span->span;
	if (!resolve(self, batch, &batch->snapshots.data[span->snapshot]))
		return NULL;
	if (!sampled)
		resolved->stack.count = 0;
	return resolved;
}

struct psym_placed_record psym_sample_resolver_place(struct psym_sample_resolver *self,
						     const struct psym_batch *batch, size_t index)
{
	const struct psym_record *record = &batch->records[index];
	const struct psym_thread_snapshot *snapshot =
		&batch->snapshots.data[batch->snapshot_of[index]];
	self->addresses.arch = batch->arch;
	self->addresses.moment =
		(struct psym_moment){ snapshot->user, snapshot->kernel, record->time };
	return (struct psym_placed_record){ record, snapshot->comm, batch->first_sample_time,
					    &self->addresses };
}

void psym_sample_resolver_hand_over(struct psym_sample_resolver *self)
{
	struct psym_session *session = self->session;
	pthread_mutex_lock(&session->stats_lock);
	psym_run_counts_move(&session->counts, &self->counts);
	session->stats = psym_run_counts_stats(&session->counts);
	pthread_mutex_unlock(&session->stats_lock);
}
