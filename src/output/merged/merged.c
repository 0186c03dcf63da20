#include "output/merged/merged.h"

#include "output/merged/events.h"
#include "output/merged/locations.h"

// How the ids of one session become those of the whole.
struct translation {
	uint32_t *events; // by index in the header
	uint32_t *locations; // by frame id
	struct psym_intern threads; // as the tally names them
	uint32_t *thread_ids, *thread_roots; // by id in `threads`
	uint32_t truncated; // a location, or PSYM_NO_ID while no stack is cut
	uint32_t max_stack; // or 0
};

static void free_translation(struct translation *translation)
{
	free(translation->events);
	free(translation->locations);
	psym_intern_free(&translation->threads);
	free(translation->thread_ids);
	free(translation->thread_roots);
}

static uint32_t thread_of(struct translation *translation, const struct psym_tally_row *row)
{
	struct psym_merged_thread thread = { row->comm ? row->comm : "", row->pid, row->tid };
	return psym_intern(&translation->threads, &thread, sizeof(thread));
}

static int compare_threads(const void *left, const void *right)
{
	const struct psym_merged_thread *a = *(const struct psym_merged_thread *const *)left,
					*b = *(const struct psym_merged_thread *const *)right;
	int order = strcmp(a->comm, b->comm);
	if (!order)
		order = compare_u64((uint32_t)a->pid, (uint32_t)b->pid);
	return order ? order : compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

static bool translate_thread(struct psym_merged *merged, struct translation *translation,
			     struct psym_merged_thread thread)
{
	uint32_t own_id = psym_intern_find(&translation->threads, &thread, sizeof(thread));
	thread.comm = psym_intern_string(&merged->strings, thread.comm);
	if (!thread.comm)
		return false;
	uint32_t *id = &translation->thread_ids[own_id], *root = &translation->thread_roots[own_id];
	if (merged->options.threads)
		*id = psym_intern(&merged->threads, &thread, sizeof(thread));
	if (merged->options.thread_roots)
		*root = psym_merged_marker(merged, thread.comm, PSYM_LABEL_THREAD);
	return *id != PSYM_NO_ID && *root != PSYM_NO_ID;
}

// In sorted order, since that of the rows is chance.
static bool translate_threads(struct psym_merged *merged, struct translation *translation,
			      const struct psym_tally *tally)
{
	vector_for_each(row, &tally->rows)
		if (thread_of(translation, row) == PSYM_NO_ID)
			return false;
	size_t count = translation->threads.items.count;
	AUTO_FREE const struct psym_merged_thread **sorted = calloc(count + 1, sizeof(*sorted));
	translation->thread_ids = calloc(count + 1, sizeof(uint32_t));
	translation->thread_roots = calloc(count + 1, sizeof(uint32_t));
	if (!sorted || !translation->thread_ids || !translation->thread_roots)
		return false;
	for (size_t i = 0; i < count; i++)
		sorted[i] = (const void *)translation->threads.items.data[i].data;
	qsort(sorted, count, sizeof(*sorted), compare_threads);
	for (size_t i = 0; i < count; i++)
		if (!translate_thread(merged, translation, *sorted[i]))
			return false;
	return true;
}

// A stack that fills the user's limit has most likely lost its outermost callers too.
static bool is_cut(const struct translation *translation, const struct psym_tally_row *row)
{
	return row->end != PSYM_STACK_WHOLE || row->frame_count == translation->max_stack;
}

static bool add_row(struct psym_merged *merged, struct translation *translation,
		    const struct psym_tally_row *counted)
{
	struct psym_merged_row row = { .event = translation->events[counted->event->index],
				       .input = (uint32_t)merged->inputs.count - 1,
				       .weight = { counted->samples, counted->period } };
	struct psym_merged_event *event = &merged->events.data[row.event];
	if (!event->wanted)
		return true;
	uint32_t *locations =
		psym_arena_array(&merged->arena, counted->frame_count + 2, sizeof(*locations));
	uint32_t thread = thread_of(translation, counted);
	if (!locations || thread == PSYM_NO_ID)
		return false;
	if (merged->options.thread_roots)
		locations[row.depth++] = translation->thread_roots[thread];
	if (is_cut(translation, counted)) {
		if (translation->truncated == PSYM_NO_ID)
			translation->truncated =
				psym_merged_marker(merged, "[truncated]", PSYM_LABEL_TRUNCATED);
		if (translation->truncated == PSYM_NO_ID)
			return false;
		locations[row.depth++] = translation->truncated;
	}
	for (uint32_t i = counted->frame_count; i--;)
		locations[row.depth++] = translation->locations[counted->frames[i]];
	row.locations = locations;
	row.thread = translation->thread_ids[thread];
	weight_add(&event->total, row.weight);
	return vector_push(&merged->rows, row);
}

static bool add_tally(struct psym_merged *merged, const struct psym_session *session,
		      const struct psym_tally *tally)
{
	CLEANUP(free_translation)
	struct translation translation = {
		.events = calloc(session->header->events.count + 1, sizeof(uint32_t)),
		.locations = calloc(psym_frames_count(session->frames) + 1, sizeof(uint32_t)),
		.truncated = PSYM_NO_ID,
		.max_stack = session->options.max_stack,
	};
	const char *path = psym_intern_string(&merged->strings, session->header->path);
	if (!translation.events || !translation.locations || !path ||
	    !vector_push(&merged->inputs, path) ||
	    !psym_merged_add_events(merged, session->header, translation.events) ||
	    !psym_merged_locate_frames(merged, session->frames, tally, translation.locations) ||
	    !translate_threads(merged, &translation, tally))
		return false;
	vector_for_each(row, &tally->rows)
		if (!add_row(merged, &translation, row))
			return false;
	return true;
}

static void add_time(struct psym_merged *merged, const struct psym_header *header)
{
	uint64_t duration = header->last_sample_time > header->first_sample_time ?
				    header->last_sample_time - header->first_sample_time :
				    0;
	// Without a reference clock, the file was last written when the recording ended.
	int64_t start =
		(int64_t)(header->clock_to_epoch_ns && header->first_sample_time ?
				  header->first_sample_time + (uint64_t)header->clock_to_epoch_ns :
				  (uint64_t)header->modified_ns - duration);
	if (start > 0 && (!merged->start_ns || start < merged->start_ns))
		merged->start_ns = start;
	merged->duration_ns = add_saturated(merged->duration_ns, duration);
}

struct psym_error *psym_merged_add(struct psym_merged *merged, struct psym_session *session)
{
	struct psym_tally_options options = {
		.grain = merged->options.grain,
		.stacks = true,
		.by_thread = merged->options.threads,
		.by_comm = merged->options.thread_roots,
	};
	CLEANUP(psym_tally_destroy_guard) struct psym_tally *tally = NULL;
	struct psym_error *err = psym_tally_create(session, &options, &tally);
	if (err)
		return err;
	add_time(merged, session->header);
	return add_tally(merged, session, tally) ? NULL : psym_out_of_memory();
}

void psym_merged_free(struct psym_merged *merged)
{
	vector_free(&merged->inputs);
	vector_free(&merged->events);
	vector_free(&merged->rows);
	psym_intern_free(&merged->strings);
	psym_intern_free(&merged->labels);
	psym_intern_free(&merged->sites);
	psym_intern_free(&merged->mappings);
	psym_intern_free(&merged->locations);
	psym_intern_free(&merged->threads);
	psym_arena_free(&merged->arena);
}

const char *psym_label_kind_name(enum psym_label_kind kind)
{
	static const char *const names[PSYM_LABEL_KIND_COUNT] = {
		[PSYM_LABEL_USER] = "user",	    [PSYM_LABEL_JIT] = "jit",
		[PSYM_LABEL_KERNEL] = "kernel",	    [PSYM_LABEL_MODULE] = "module",
		[PSYM_LABEL_BPF] = "bpf",	    [PSYM_LABEL_INLINED] = "inlined",
		[PSYM_LABEL_UNMAPPED] = "unmapped", [PSYM_LABEL_TRUNCATED] = "truncated",
		[PSYM_LABEL_THREAD] = "thread",
	};
	return names[kind];
}
