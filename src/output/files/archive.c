// Objects load their files when a question needs them. So this asks every question that another
// command could, and then packs what the search logs show.
#include "output/files/archive.h"

#include "base/table.h"
#include "kernel/kcore_copy.h"
#include "pipeline/pipeline.h"

// A damaged symbol can have any size.
enum { LONGEST_FUNCTION = 16 << 20 };

struct worker {
	const struct psym_header *header;
	struct psym_table sampled; // the functions that samples were taken in, by their ids
};

static void *start_worker(void *context)
{
	struct worker *worker = calloc(1, sizeof(*worker));
	if (worker)
		worker->header = ((const struct worker *)context)->header;
	return worker;
}

static bool visit_sample(void *state, const struct psym_resolved *resolved,
			 __attribute__((unused)) struct psym_buf *out)
{
	struct worker *worker = state;
	const struct psym_sample *sample = &resolved->sample;
	if (sample->addr)
		psym_resolve_any(resolved->resolver, sample->cpumode, sample->addr);
	for (size_t i = 0; i < sample_branch_count(sample); i++) {
		struct psym_branch branch = psym_sample_branch(worker->header, sample, i);
		psym_resolve_any(resolved->resolver, sample->cpumode, branch.from);
		psym_resolve_any(resolved->resolver, sample->cpumode, branch.to);
	}
	const struct psym_function *function = resolved->own.frame->function;
	return !function || psym_table_set_pointer(&worker->sampled, function->id, function);
}

static bool finish_worker(void *context, void *state)
{
	struct worker *all = context;
	AUTO_FREE struct worker *worker = state;
	bool merged = true;
	table_for_each(slot, &worker->sampled)
		merged &= psym_table_set_pointer(&all->sampled, slot->key, slot->pointer);
	psym_table_free(&worker->sampled);
	return merged;
}

// A listing shows the lines of every instruction, also of those without a sample.
static void load_sources(struct psym_store *store, const struct psym_function *function,
			 const char *source_dir)
{
	struct psym_object *object = function->object;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	const char *loaded[PSYM_MAX_INLINE_DEPTH] = { 0 };
	uint64_t size = min_u64(function->end - function->start, LONGEST_FUNCTION);
	for (uint64_t at = 0; object->ops->positions && at < size; at++) {
		size_t count = object->ops->positions(object, function->start + at,
						      PSYM_DETAIL_INLINES | PSYM_DETAIL_LINES,
						      positions);
		for (size_t i = 0; i < count; i++) {
			if (positions[i].file && positions[i].file != loaded[i])
				psym_store_source(store, &object->search_log, positions[i].file,
						  source_dir);
			loaded[i] = positions[i].file;
		}
	}
}

static void load_for_listing(struct psym_store *store, const struct psym_function *function,
			     const struct psym_archive_options *options)
{
	struct psym_object *object = function->object;
	struct psym_code code;
	if (object->ops->code)
		object->ops->code(object, function->start, function->end - function->start, &code);
	if (options->sources)
		load_sources(store, function, options->source_dir);
}

struct object_list {
	VECTOR(struct psym_pack_object) items;
	bool failed;
};

static void list_object(void *context, struct psym_object *object)
{
	struct object_list *list = context;
	list->failed |= !vector_push(&list->items, (struct psym_pack_object){ &object->search_log,
									      &object->identity });
}

static struct psym_error *pack(struct psym_session *session, const struct psym_sink *out,
			       struct psym_pack_totals *ret)
{
	AUTO_FREE struct object_list objects = { 0 };
	psym_machine_each_object(session->machine, list_object, &objects);
	if (objects.failed)
		return psym_out_of_memory();
	struct psym_pack_request request = { objects.items.data, objects.items.count,
					     psym_kcore_copy };
	return psym_pack(session->store, &request, out, ret);
}

struct psym_error *psym_view_archive(struct psym_session *session,
				     const struct psym_archive_options *options,
				     const struct psym_sink *out, struct psym_pack_totals *ret)
{
	struct worker all = { session->header };
	session->options.preload = false; // the search logs decide what is packed
	struct psym_error *err = psym_session_run(session, &(struct psym_view){
								   .context = &all,
								   .wants_stacks = true,
								   .start_worker = start_worker,
								   .sample = visit_sample,
								   .finish_worker = finish_worker,
							   });
	table_for_each(slot, &all.sampled)
		if (!err)
			load_for_listing(session->store, slot->pointer, options);
	psym_table_free(&all.sampled);
	return err ? err : pack(session, out, ret);
}
