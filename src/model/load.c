// The profile's side of loading: runs a session, and takes in its workers' contexts and counts.
#include "model/loader.h"

uint32_t psym_loader_context(struct psym_loader *loader, const struct psym_context_key *key)
{
	struct psym_profile *profile = loader->profile;
	uint32_t id = psym_intern(&loader->context_keys, key, sizeof(*key));
	if (id == PSYM_NO_ID)
		return id;
	id += loader->first_context;
	if (id < profile->contexts.count)
		return id;
	const char *comm = psym_intern_string(&profile->strings, key->comm ? key->comm : "");
	struct psym_profile_context context = {
		.input = loader->input,
		.event = key->event,
		.pid = key->pid,
		.tid = key->tid,
		.cpu = key->cpu,
		.comm = comm,
		.thread_name = comm,
		.process_name = comm,
		.text = profile->strings.items.data[key->text],
		.cpumode = key->cpumode,
		.end = key->end,
		.filter_result = key->filter_result,
		.has_stack = key->has_stack,
		.branch = { key->branch_from, key->branch_to, key->branch_cycles,
			    key->branch_predicted, key->branch_mispredicted,
			    key->branch_starts_sample },
	};
	return comm && vector_push(&profile->contexts, context) ? id : PSYM_NO_ID;
}

// A count's frames with all their levels, until the next call. No data without memory.
static struct psym_span expand(struct psym_loader *loader, const struct psym_count *count)
{
	const struct psym_profile *profile = loader->profile;
	if (!loader->has_inlines)
		return (struct psym_span){ (const void *)count->frames,
					   count->depth * sizeof(uint32_t) };
	loader->expanded.count = 0;
	for (uint32_t i = 0; i < count->depth; i++) {
		uint32_t id = count->frames[i], levels = profile_site(profile, id)->depth + 1;
		if (!vector_reserve(&loader->expanded, levels))
			return (struct psym_span){ 0 };
		for (uint32_t level = levels; level--; id = profile_site(profile, id)->caller)
			loader->expanded.data[loader->expanded.count + level] = id;
		loader->expanded.count += levels;
	}
	return (struct psym_span){ (const void *)loader->expanded.data,
				   loader->expanded.count * sizeof(uint32_t) };
}

static bool stack_is(const struct psym_profile_stack *stack, struct psym_span sites)
{
	return stack->length * sizeof(uint32_t) == sites.size &&
	       memcmp(stack->sites, sites.data, sites.size) == 0;
}

static const struct psym_profile_stack *keep_stack(struct psym_profile *profile,
						   struct psym_span sites)
{
	struct psym_profile_stack *stack =
		psym_arena_alloc(&profile->stacks, sizeof(*stack) + sites.size);
	if (stack) {
		stack->length = (uint32_t)(sites.size / sizeof(uint32_t));
		memcpy(stack->sites, sites.data, sites.size);
	}
	return stack;
}

static bool same_columns(const struct psym_profile_row *a, const struct psym_profile_row *b)
{
	return a->stack == b->stack && a->context == b->context && a->own == b->own &&
	       a->time == b->time;
}

// `probe` may be NULL.
static bool append_row(struct psym_profile_event *event, const struct psym_profile_row *row,
		       const struct psym_hash_probe *probe)
{
	if (event->rows.count >= PSYM_NO_ID - 1 || !vector_push(&event->rows, *row))
		return false;
	if (probe)
		hash_probe_add(probe, (uint32_t)event->rows.count - 1);
	return true;
}

// For a row that is not the first of its stack.
static bool add_other_row(struct psym_profile_event *event, struct psym_hash_index *index,
			  const struct psym_profile_row *row)
{
	if (!hash_index_reserve(index))
		return false;
	uint64_t hash = hash_add((uintptr_t)row->stack, (uint64_t)row->context << 32 | row->own);
	struct psym_hash_probe probe = hash_index_probe(index, hash_u64(hash));
	for (uint32_t id; hash_probe_next(&probe, &id);) {
		if (same_columns(&event->rows.data[id], row)) {
			weight_add(&event->rows.data[id].weight, row->weight);
			return true;
		}
	}
	return append_row(event, row, &probe);
}

static bool add_row(struct psym_loader *loader, const struct psym_count *count)
{
	struct psym_profile *profile = loader->profile;
	uint32_t event_id = profile->contexts.data[count->context].event;
	struct psym_profile_event *event = &profile->events.data[event_id];
	struct psym_row_index *index = &loader->rows[event_id];
	struct psym_span sites = expand(loader, count);
	if (!sites.data || !hash_index_reserve(&index->by_stack))
		return false;
	weight_add(&event->total, count->weight);

	struct psym_profile_row row = { NULL, count->context, count->own, count->time,
					count->weight };
	struct psym_hash_probe probe = hash_index_probe(&index->by_stack, count->stack_hash);
	for (uint32_t id; hash_probe_next(&probe, &id);) {
		struct psym_profile_row *first = &event->rows.data[id];
		if (!stack_is(first->stack, sites))
			continue;
		row.stack = first->stack;
		if (same_columns(first, &row)) {
			weight_add(&first->weight, row.weight);
			return true;
		}
		// A span of time comes in few hand-overs, so its rows may as well repeat.
		return profile->options.time_quantum ? append_row(event, &row, NULL) :
						       add_other_row(event, &index->others, &row);
	}
	event->stack_count++;
	row.stack = keep_stack(profile, sites);
	return row.stack && append_row(event, &row, &probe);
}

bool psym_loader_add_counts(struct psym_loader *loader, struct psym_span counts)
{
	struct psym_profile_input *input = &loader->profile->inputs.data[loader->input];
	for (size_t offset = 0; offset < counts.size;) {
		const struct psym_count *count = (const void *)(counts.data + offset);
		offset += count_size(count->depth);
		input->first_time = min_u64(input->first_time, count->time);
		input->last_time = max_u64(input->last_time, count->time);
		if (!add_row(loader, count))
			return false;
	}
	return true;
}

// Through 1, 2, 5, 10 and so on times what it was. A header may well not know the duration.
static void fit_quantum(struct psym_profile_options *options, uint64_t duration)
{
	if (!options->time_quantum || !options->quantum_limit || duration > INT64_MAX)
		return;
	for (unsigned int i = 0; duration / options->time_quantum > options->quantum_limit; i++)
		options->time_quantum = i % 3 == 1 ? options->time_quantum / 2 * 5 :
						     options->time_quantum * 2;
}

static bool add_input(struct psym_profile *profile, struct psym_session *session)
{
	const struct psym_header *header = session->header;
	uint64_t duration = header->last_sample_time > header->first_sample_time ?
				    header->last_sample_time - header->first_sample_time :
				    0;
	if (!profile->inputs.count)
		fit_quantum(&profile->options, duration);
	// Without a reference clock, the file was last written when the recording ended.
	int64_t start =
		(int64_t)(header->clock_to_epoch_ns && header->first_sample_time ?
				  header->first_sample_time + (uint64_t)header->clock_to_epoch_ns :
				  (uint64_t)header->modified_ns - duration);
	struct psym_profile_input input = {
		.path = psym_intern_string(&profile->strings, header->path),
		.session = session,
		.first_time = UINT64_MAX,
		.start_ns = start > 0 ? start : 0,
		.duration_ns = duration,
	};
	return input.path && vector_push(&profile->inputs, input);
}

static bool start_input(struct psym_loader *loader)
{
	struct psym_profile *profile = loader->profile;
	const struct psym_header *header = loader->session->header;
	loader->input = (uint32_t)profile->inputs.count;
	loader->first_context = (uint32_t)profile->contexts.count;
	loader->events = calloc(header->events.count + PSYM_DERIVED_COUNT, sizeof(*loader->events));
	if (!loader->events || !add_input(profile, loader->session) ||
	    !psym_profile_add_events(profile, header, loader->events))
		return false;
	loader->derived_events = loader->events + header->events.count;
	loader->rows = calloc(profile->events.count + 1, sizeof(*loader->rows));
	return loader->rows &&
	       (!loader_derives_events(loader) || psym_loader_add_state_sites(loader));
}

// As in perf, a thread goes by the last name that it had. NULL without memory.
static const char *last_name(struct psym_loader *loader, int32_t tid)
{
	const struct psym_thread *thread = psym_machine_find_thread(loader->session->machine, tid);
	return psym_intern_string(&loader->profile->strings, thread ? thread->comm : "");
}

static bool finish_input(struct psym_loader *loader)
{
	struct psym_profile *profile = loader->profile;
	struct psym_profile_input *input = &profile->inputs.data[loader->input];
	input->first_time = min_u64(input->first_time, input->last_time);
	input->lost_samples = psym_reader_stats(loader->session->reader)->lost_samples;
	for (size_t id = loader->first_context;
	     profile->options.threads && id < profile->contexts.count; id++) {
		struct psym_profile_context *context = &profile->contexts.data[id];
		context->thread_name = last_name(loader, context->tid);
		context->process_name = last_name(loader, context->pid);
		if (!context->thread_name || !context->process_name)
			return false;
	}
	return true;
}

static void free_loader(struct psym_loader *loader)
{
	for (size_t id = 0; loader->rows && id < loader->profile->events.count; id++) {
		psym_hash_index_free(&loader->rows[id].by_stack);
		psym_hash_index_free(&loader->rows[id].others);
	}
	free(loader->rows);
	free(loader->events);
	psym_filter_free(&loader->filter);
	psym_table_free(&loader->objects);
	psym_table_free(&loader->functions);
	psym_table_free(&loader->files);
	psym_hash_index_free(&loader->sites);
	psym_intern_free(&loader->context_keys);
	vector_free(&loader->expanded);
}

static struct psym_error *locked(struct psym_loader *loader,
				 bool (*step)(struct psym_loader *loader))
{
	pthread_mutex_lock(&loader->profile->lock);
	bool done = step(loader);
	pthread_mutex_unlock(&loader->profile->lock);
	return done ? NULL : psym_out_of_memory();
}

struct psym_error *psym_profile_add(struct psym_profile *profile, struct psym_session *session,
				    const struct psym_profile_text *text)
{
	CLEANUP(free_loader) struct psym_loader loader = { profile, session };
	if (text)
		loader.text = *text;
	struct psym_error *err;
	if ((err = psym_filter_init(&loader.filter, &session->options.filter, session->header)) ||
	    (err = locked(&loader, start_input)))
		return err;
	const struct psym_view view = psym_counter_view(&loader);
	err = psym_session_run(session, &view);
	return err ? err : locked(&loader, finish_input);
}
