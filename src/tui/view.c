// Turns the zoom into queries on the profile.
#include "tui/view.h"

#include "base/hash.h"

enum { MOST_QUANTA = 1 << 20 };

void tui_view_init(struct tui_view *view, const struct report_plan *plan, bool inlines)
{
	*view = (struct tui_view){
		.plan = plan,
		.zoom = { .inlines = inlines,
			  .callers = !plan->hist.callers_first,
			  .tid = PSYM_ANY },
	};
}

// False if the thread ran out of memory.
static bool finish_preparing(struct tui_view *view)
{
	void *result = view;
	if (view->preparing)
		pthread_join(view->preparer, &result);
	view->preparing = NULL;
	return result;
}

static void forget_answers(struct tui_view *view)
{
	psym_hist_free(&view->narrowed);
	psym_hist_free(&view->labels[0].whole);
	psym_hist_free(&view->labels[1].whole);
	view->timeline.count = 0;
}

void tui_view_set_profile(struct tui_view *view, const struct psym_profile *profile)
{
	finish_preparing(view);
	forget_answers(view);
	for (struct tui_labels *labels = view->labels; labels < view->labels + 2; labels++) {
		psym_columns_free(&labels->columns);
		vector_free(&labels->ids);
		*labels = (struct tui_labels){ 0 };
	}
	view->profile = profile;
}

void tui_view_free(struct tui_view *view)
{
	tui_view_set_profile(view, NULL);
	free(view->zoom.comm);
	free(view->zoom.object);
	vector_free(&view->timeline);
	vector_free(&view->in_object);
}

// It changes whenever a live profile grows.
static uint64_t size_of(const struct psym_profile *profile)
{
	uint64_t size = profile->sites.count + profile->contexts.count;
	vector_for_each(event, &profile->events)
		size += event->total.samples;
	return size;
}

static bool same_selection(const struct psym_selection *a, const struct psym_selection *b)
{
	return a->event == b->event && a->tid == b->tid && a->comm == b->comm &&
	       a->from == b->from && a->until == b->until && a->half_life == b->half_life;
}

// As in perf, this zoom leaves rows out and changes no number, so it needs no new query.
static bool select_object(struct tui_view *view)
{
	const struct tui_zoom *zoom = &view->zoom;
	view->in_object.count = 0;
	if (!zoom->object && !zoom->kernel)
		return true;
	vector_for_each(label, &view_columns(view)->labels.items) {
		const struct psym_profile_function *function =
			&view->profile->functions.data[label->function];
		const char *name = label->mode ?
					   function_object(view->profile, function)->short_name :
					   label->text;
		if (!vector_push(&view->in_object, zoom->kernel ? label->mode == 'k' :
								  strcmp(name, zoom->object) == 0))
			return false;
	}
	return true;
}

static void select_thread(struct tui_view *view)
{
	const char *comm = view->zoom.comm;
	view->selection.tid = view->zoom.tid;
	if (!comm || view->zoom.tid != PSYM_ANY)
		return;
	const struct psym_intern *strings = &view->profile->strings;
	uint32_t id = psym_intern_find(strings, comm, strlen(comm));
	view->selection.comm = id == PSYM_NO_ID ? comm : (const char *)strings->items.data[id].data;
}

// What row_elapsed() counts from, in the span's terms.
static uint64_t origin_of(const struct tui_view *view)
{
	return view->span.is_absolute ? view->profile->inputs.data->first_time : 0;
}

static void select_time(struct psym_selection *selection, const struct tui_view *view,
			uint64_t from, uint64_t until)
{
	uint64_t origin = origin_of(view);
	selection->from = max_u64(max_u64(from, view->span.earliest), origin) - origin;
	selection->until = max_u64(until, origin) - origin;
	// Within a range that the user has chosen, all moments count alike.
	selection->half_life = view->zoom.until ? 0 : view->span.half_life;
}

static bool sum_timeline(struct tui_view *view)
{
	const struct tui_span *span = &view->span;
	struct psym_selection all_time = view->selection;
	select_time(&all_time, view, span->start, span->end);
	all_time.half_life = 0;
	if (view->timeline.count && same_selection(&all_time, &view->of_timeline))
		return true;
	view->of_timeline = all_time;
	uint64_t quantum = view->profile->options.time_quantum;
	size_t count = (span->end - span->start) / quantum;
	view->timeline.count = 0;
	if (!count || count > MOST_QUANTA) // the samples' times are nonsense
		return true;
	if (!vector_reserve(&view->timeline, count))
		return false;
	view->timeline.count = count;
	memset(view->timeline.data, 0, count * sizeof(*view->timeline.data));
	uint64_t shift = origin_of(view) - span->start;
	selection_for_each(row, view->profile, &all_time)
	{
		uint64_t place = (row_elapsed(view->profile, row) + shift) / quantum;
		if (place < count)
			weight_add(&view->timeline.data[place], row->weight);
	}
	return true;
}

static bool identify_labels(struct tui_labels *labels)
{
	const struct psym_intern *keys = &labels->columns.labels.keys;
	while (labels->ids.count < keys->items.count) {
		struct psym_span key = keys->items.data[labels->ids.count];
		if (!vector_push(&labels->ids, hash_bytes(key.data, key.size)))
			return false;
	}
	return true;
}

// Makes `hist` that of the selection, unless `*of_hist` shows that it is.
static bool ask(const struct tui_view *view, struct tui_labels *labels,
		const struct psym_selection *selection, struct psym_hist *hist,
		struct psym_selection *of_hist)
{
	if (hist->columns == &labels->columns && same_selection(selection, of_hist))
		return true;
	if (!labels->ready) {
		struct psym_column_options options = view->plan->columns;
		options.hide_inlines = labels == &view->labels[0];
		labels->ready = true;
		if (!psym_columns_init(&labels->columns, view->profile, &options))
			return false;
	}
	// The paths are always sorted from the callers down: trees in either direction come of
	// them.
	const struct psym_hist_options options = { .children = view_has_stacks(view),
						   .hierarchy = view->plan->hist.hierarchy,
						   .callers_first = true,
						   .no_graphs = true };
	psym_hist_free(hist);
	*of_hist = *selection;
	return psym_hist_init(hist, &labels->columns, &options, selection, 1) &&
	       identify_labels(labels);
}

static void *prepare(void *context)
{
	struct tui_view *view = context;
	struct tui_labels *labels = view->preparing;
	return ask(view, labels, &view->of_prepared, &labels->whole, &labels->of_whole) ? view :
											  NULL;
}

void tui_view_prepare_other_inlines(struct tui_view *view)
{
	view->of_prepared = view->selection;
	view->preparing = &view->labels[!view->zoom.inlines];
	if (pthread_create(&view->preparer, NULL, prepare, view) != 0)
		view->preparing = NULL;
}

bool tui_view_update(struct tui_view *view)
{
	const struct tui_zoom *zoom = &view->zoom;
	struct tui_labels *labels = &view->labels[zoom->inlines];
	if (view->preparing == labels && !finish_preparing(view))
		return false;
	if (view->profile_size != size_of(view->profile))
		forget_answers(view);
	view->profile_size = size_of(view->profile);
	view->version++;
	view->selection = psym_selection_of(zoom->event);
	select_time(&view->selection, view, max_u64(zoom->from, view->span.start),
		    zoom->until ? zoom->until : view->span.end);
	const struct psym_selection all_threads = view->selection;
	select_thread(view);

	bool is_whole = !zoom->comm && !zoom->until;
	struct psym_hist *hist = is_whole ? &labels->whole : &view->narrowed;
	view->hist = hist;
	if (!ask(view, labels, &view->selection, hist,
		 is_whole ? &labels->of_whole : &view->of_narrowed))
		return false;
	if (!zoom->comm)
		view->total = hist->members.data->total;
	else if (labels->whole.columns && same_selection(&all_threads, &labels->of_whole))
		view->total = labels->whole.members.data->total;
	else
		view->total = psym_hist_total(&labels->columns, &all_threads);
	return select_object(view) && sum_timeline(view);
}

uint32_t tui_view_find_label(const struct tui_view *view, uint64_t id)
{
	const struct tui_labels *labels = &view->labels[view->zoom.inlines];
	for (uint32_t label = 0; label < labels->ids.count; label++)
		if (labels->ids.data[label] == id)
			return label;
	return 0;
}

uint32_t tui_view_site_label(const struct tui_view *view, uint32_t site)
{
	const struct psym_columns *columns = view_columns(view);
	uint32_t key = site < columns->site_keys.count ? columns->site_keys.data[site] : PSYM_SKIP;
	if (key == PSYM_SKIP)
		return 0;
	return columns->key_links.data[key] ?:
		       columns->key_labels.data[key].labels[PSYM_KEY_SYMBOL - PSYM_KEY_DSO];
}

// Whether the labels of a sample, or else those of a frame, are the row's.
static bool fits_row(const struct psym_columns *columns, const struct psym_hist_row *row,
		     const struct psym_group_labels *group, const struct psym_site_labels *site)
{
	const struct psym_keys *keys = &columns->options.keys;
	for (unsigned int i = 0; row && i < keys->count; i++) {
		enum psym_key key = keys->items[i];
		if (key_is_of_frame(key) ?
			    site && site->labels[key - PSYM_KEY_DSO] != row->labels[i] :
			    group && group->labels[key] != row->labels[i])
			return false;
	}
	return true;
}

struct seeder {
	const struct tui_view *view;
	const struct tui_tree_query *query;
	bool *starts; // by key: whether the tree starts there
	VECTOR(uint32_t) found; // the depths of those in the path that the seeder is at
	VECTOR(struct psym_path_range) seeds;
	uint64_t period;
};

// Looks only at the keys that the path does not share with the one before.
static bool find_starts(struct seeder *seeder, const struct psym_path *path)
{
	const struct psym_paths *paths = view_paths(seeder->view);
	while (seeder->found.count && *vector_last(&seeder->found) >= path->shared)
		seeder->found.count--;
	for (uint32_t depth = path->shared; depth < path->length; depth++)
		if (seeder->starts[path_key(paths, path, depth)] &&
		    !vector_push(&seeder->found, depth))
			return false;
	return true;
}

static bool holds_object(const struct tui_view *view, const struct psym_path *path)
{
	for (uint32_t depth = 0; depth < path->length; depth++)
		if (view->in_object.data[view_link(view, path, depth)])
			return true;
	return false;
}

// Where the tree starts in this path, or PSYM_NO_ID. A recursive function counts once: from its
// outermost call towards callees, and from its innermost towards callers.
static uint32_t start_depth(const struct seeder *seeder, const struct psym_path *path)
{
	const struct tui_tree_query *query = seeder->query;
	bool callers = seeder->view->zoom.callers;
	if (!seeder->found.count || (query->only_self && !seeder->starts[path->leaf]))
		return PSYM_NO_ID;
	if (!query->row && !query->label && seeder->view->in_object.count &&
	    !holds_object(seeder->view, path))
		return PSYM_NO_ID;
	uint32_t depth = callers ? *vector_last(&seeder->found) : seeder->found.data[0];
	for (size_t i = 0; i < query->through_count; i++) {
		if (i)
			depth = callers ? depth - 1 : depth + 1;
		if (depth >= path->length ||
		    view_link(seeder->view, path, depth) != query->through[i])
			return PSYM_NO_ID;
	}
	return depth;
}

// Paths that come to the start through the same calls make one range.
static bool add_seed(struct seeder *seeder, uint32_t index, uint32_t depth)
{
	const struct psym_path *path = &view_paths(seeder->view)->items.data[index];
	struct psym_path_range seed = { 0, index, index + 1, depth + seeder->view->zoom.callers,
					path->weight };
	struct psym_path_range *last = seeder->seeds.count ? vector_last(&seeder->seeds) : NULL;
	seeder->period = add_saturated(seeder->period, path->weight.period);
	if (!last || last->end != index || last->depth != seed.depth || path->shared <= depth)
		return vector_push(&seeder->seeds, seed);
	last->end++;
	last->weight = weight_plus(last->weight, path->weight);
	return true;
}

static bool find_seeds(struct seeder *seeder)
{
	const struct tui_tree_query *query = seeder->query;
	const struct psym_columns *columns = view_columns(seeder->view);
	const struct psym_paths *paths = view_paths(seeder->view);
	for (size_t key = 0; key < columns->key_links.count; key++)
		seeder->starts[key] =
			(!query->label || columns->key_links.data[key] == query->label) &&
			fits_row(columns, query->row, NULL, &columns->key_labels.data[key]);
	bool group_fits = false;
	for (uint32_t i = 0; i < paths->items.count; i++) {
		const struct psym_path *path = &paths->items.data[i];
		if (!i || path->group != path[-1].group)
			group_fits = fits_row(columns, query->row,
					      &columns->groups.data[path->group], NULL);
		if (!group_fits)
			continue;
		if (!find_starts(seeder, path))
			return false;
		uint32_t depth = start_depth(seeder, path);
		if (depth != PSYM_NO_ID && !add_seed(seeder, i, depth))
			return false;
	}
	return true;
}

static int compare_links(uint32_t a, uint32_t b, const void *labels)
{
	return psym_labels_compare(labels, a, b);
}

bool tui_view_tree(const struct tui_view *view, const struct tui_tree_query *query,
		   struct psym_graph *graph)
{
	const struct psym_columns *columns = view_columns(view);
	*graph = (struct psym_graph){ 0 };
	AUTO_FREE bool *starts = calloc(columns->key_links.count + 1, sizeof(*starts));
	struct seeder seeder = { view, query, starts };
	bool ok = starts && find_seeds(&seeder);
	const struct psym_graph_options options = {
		.callers_first = !view->zoom.callers,
		.links = columns->key_links.data,
		.link_count = (uint32_t)columns->labels.items.count,
		.least_period = (uint64_t)((double)seeder.period * query->least_share),
		.compare = compare_links,
		.context = &columns->labels,
	};
	ok = ok && psym_graph_init(graph, view_paths(view), &options) &&
	     psym_graph_build(graph, seeder.seeds.data, seeder.seeds.count);
	vector_free(&seeder.found);
	vector_free(&seeder.seeds);
	return ok;
}
