// Looks for a filter's names in up to three passes, from the cheapest to the dearest.
#include "model/filter_names.h"

#include "base/table.h"
#include "model/name_match.h"
#include "pipeline/filter.h"
#include "pipeline/pipeline.h"

enum { MOST_WARNINGS = 5 }; // for one flag

enum kind { COMMS, DSOS, SYMBOLS, KIND_COUNT };
enum pass { THREADS, OWN_CODE, STACKS };

static const char *const flag_names[KIND_COUNT] = { "--comms", "--dsos", "--symbols" };

struct search {
	const struct psym_session_options *options;
	struct psym_filter filter;
	const struct psym_intern *typed[KIND_COUNT];

	enum pass pass;
	struct psym_session *session;
	pthread_mutex_t lock; // of the rest
	struct psym_intern met[KIND_COUNT];
	struct psym_intern paths; // of the objects, which --dsos matches too
	size_t missing[KIND_COUNT];
};

struct worker {
	struct search *search;
	struct psym_table seen; // the addresses of threads' names and of frames
};

static void free_search(struct search *search)
{
	psym_filter_free(&search->filter);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		psym_intern_free(&search->met[kind]);
	psym_intern_free(&search->paths);
	pthread_mutex_destroy(&search->lock);
}

static bool is_missing(const struct search *search, enum kind kind, const char *name)
{
	if (kind == SYMBOLS && starts_with(name, "0x"))
		return false;
	return !intern_has_string(&search->met[kind], name) &&
	       !(kind == DSOS && intern_has_string(&search->paths, name));
}

static bool is_over(const struct search *search)
{
	return search->pass == THREADS ? !search->missing[COMMS] :
					 !search->missing[DSOS] && !search->missing[SYMBOLS];
}

// False without memory.
static bool meet(struct search *search, enum kind kind, struct psym_intern *names, const char *name)
{
	pthread_mutex_lock(&search->lock);
	bool found = intern_has_string(search->typed[kind], name) && is_missing(search, kind, name);
	bool ok = psym_intern(names, name, strlen(name)) != PSYM_NO_ID;
	search->missing[kind] -= found && ok;
	bool over = found && is_over(search);
	pthread_mutex_unlock(&search->lock);
	if (over)
		psym_session_stop(search->session);
	return ok;
}

static bool meet_frame(struct worker *worker, const struct psym_frame *frame)
{
	struct search *search = worker->search;
	const struct psym_object *object = frame->place.object;
	if (!object || table_number(&worker->seen, (uintptr_t)frame))
		return true;
	bool ok = psym_table_set_number(&worker->seen, (uintptr_t)frame, 1) &&
		  meet(search, DSOS, &search->met[DSOS], object->short_name) &&
		  meet(search, DSOS, &search->paths, object->name);
	for (uint32_t i = 0; ok && i < frame->level_count; i++) {
		const struct psym_function *function = frame->levels[i].function ?:
							       frame_extent(frame);
		ok = !function || meet(search, SYMBOLS, &search->met[SYMBOLS], function->name);
	}
	return ok;
}

static bool visit_sample(void *state, const struct psym_resolved *resolved,
			 __attribute__((unused)) struct psym_buf *out)
{
	struct worker *worker = state;
	struct search *search = worker->search;
	if (search->pass == THREADS)
		return table_number(&worker->seen, (uintptr_t)resolved->comm) ||
		       (psym_table_set_number(&worker->seen, (uintptr_t)resolved->comm, 1) &&
			meet(search, COMMS, &search->met[COMMS], resolved->comm));
	bool ok = meet_frame(worker, resolved->own.frame);
	for (uint32_t i = 0; ok && search->pass == STACKS && i < resolved->stack.count; i++)
		ok = meet_frame(worker, resolved->stack.entries[i].frame);
	return ok;
}

static void *start_worker(void *context)
{
	struct worker *worker = calloc(1, sizeof(*worker));
	if (worker)
		worker->search = context;
	return worker;
}

static bool finish_worker(__attribute__((unused)) void *context, void *state)
{
	AUTO_FREE struct worker *worker = state;
	psym_table_free(&worker->seen);
	return true;
}

static struct psym_error *parse_names(struct search *search)
{
	const struct psym_filter_options *given = &search->options->filter;
	const struct psym_filter_options names = { .comms = given->comms,
						   .dsos = given->dsos,
						   .symbols = given->symbols };
	struct psym_error *err = psym_filter_init(&search->filter, &names, NULL);
	search->typed[COMMS] = &search->filter.comms;
	search->typed[DSOS] = &search->filter.dsos;
	search->typed[SYMBOLS] = &search->filter.symbols;
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		vector_for_each(item, &search->typed[kind]->items)
			search->missing[kind] += is_missing(search, kind, (const char *)item->data);
	return err;
}

// Code is sought only in the threads that were chosen, which spares the others' files.
static struct psym_error *read_input(struct search *search, const char *input)
{
	struct psym_session_options options = *search->options;
	const struct psym_filter_options threads = { .comms = options.filter.comms,
						     .pids = options.filter.pids,
						     .tids = options.filter.tids };
	options.input = input;
	options.filter = search->pass == THREADS ? (struct psym_filter_options){ 0 } : threads;
	options.diag.warn = NULL; // the command's own reading says it all
	options.preload = options.frames.lines = false;
	options.frames.inlines &= search->pass == STACKS;
	options.frames.no_names = search->pass != STACKS &&
				  (search->pass == THREADS || !search->missing[SYMBOLS]);
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	struct psym_error *err = psym_session_open(&options, &session);
	if (err)
		return err;
	search->session = session;
	return psym_session_run(session, &(struct psym_view){
						 .context = search,
						 .wants_stacks = search->pass == STACKS,
						 .leaves_kernel_unnamed = search->pass == THREADS,
						 .start_worker = start_worker,
						 .sample = visit_sample,
						 .finish_worker = finish_worker,
					 });
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

// Appends ",NAME" for each function that a missing name is short for, which is then not missing.
static bool add_long_names(struct search *search, struct psym_buf *list)
{
	CLEANUP(psym_intern_free) struct psym_intern missing = { 0 };
	vector_for_each(item, &search->typed[SYMBOLS]->items)
		if (is_missing(search, SYMBOLS, (const char *)item->data) &&
		    psym_intern(&missing, item->data, item->size) == PSYM_NO_ID)
			return false;
	AUTO_VECTOR(const char *) found = { 0 };
	AUTO_BUF scratch = { 0 };
	struct psym_intern *met = &search->met[SYMBOLS];
	for (size_t i = 0, count = missing.items.count ? met->items.count : 0; i < count; i++) {
		const char *name = (const char *)met->items.data[i].data;
		uint32_t id = psym_find_short_name(name, &missing, &scratch);
		if (id != PSYM_NO_ID && (!vector_push(&found, name) ||
					 psym_intern(met, missing.items.data[id].data,
						     missing.items.data[id].size) == PSYM_NO_ID))
			return false;
	}
	if (found.count)
		qsort(found.data, found.count, sizeof(*found.data), compare_names);
	vector_for_each(name, &found)
		psym_buf_printf(list, ",%s", *name);
	return !scratch.failed && !list->failed;
}

static bool warn_of_missing(const struct search *search, enum kind kind)
{
	const struct psym_diag *diag = &search->options->diag;
	size_t count = 0;
	vector_for_each(item, &search->typed[kind]->items) {
		const char *name = (const char *)item->data;
		if (!is_missing(search, kind, name) || ++count > MOST_WARNINGS)
			continue;
		AUTO_BUF nearest = { 0 };
		bool is_path = kind == DSOS && strchr(name, '/');
		psym_print_nearest_names(&nearest, name,
					 is_path ? &search->paths : &search->met[kind]);
		const char *text = psym_buf_text(&nearest);
		if (nearest.failed)
			return false;
		psym_warn(diag, "%s: no sample matches '%s'%s", flag_names[kind], name, text);
	}
	if (count > MOST_WARNINGS)
		psym_warn(diag, "%s: nor do any match %zu more names", flag_names[kind],
			  count - MOST_WARNINGS);
	return true;
}

struct psym_error *psym_check_filter_names(const struct psym_session_options *options,
					   const char *const *inputs, size_t input_count,
					   char **ret_symbols)
{
	CLEANUP(free_search) struct search search = { options, .lock = PTHREAD_MUTEX_INITIALIZER };
	struct psym_error *err = parse_names(&search);
	for (search.pass = THREADS; search.pass <= STACKS; search.pass++)
		for (size_t i = 0; !err && i < input_count && !is_over(&search); i++)
			err = read_input(&search, inputs[i]);
	if (err)
		return err;
	AUTO_BUF more = { 0 };
	if (!add_long_names(&search, &more))
		return psym_out_of_memory();
	// If no thread passes, that is the whole cause.
	for (enum kind kind = 0; kind < KIND_COUNT; kind++)
		if (search.met[kind].items.count && !warn_of_missing(&search, kind))
			return psym_out_of_memory();
	if (more.size && !(*ret_symbols = psym_format("%s%.*s", options->filter.symbols,
						      (int)more.size, more.data)))
		return psym_out_of_memory();
	return NULL;
}
