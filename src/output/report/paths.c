#include "output/report/paths.h"

// Paths that agree in their first `depth` keys, and are yet to be ordered by the rest.
struct pile {
	uint32_t first, end, depth;
};

// Orders paths as a radix sort does, from the first key on, so that each site is read once.
// Only neighbourhood matters, so keys are ranked as they come.
struct sorter {
	struct path *paths, *spare;
	uint32_t *keys; // of each path of the current pile
	uint32_t *slots; // by key: a count and then a position; zero between piles
	VECTOR(uint32_t) seen;
	VECTOR(struct pile) piles;
};

// A path's keys are its context and then its sites. Site 0 is on no path, and marks the end.
static uint32_t key_at(const struct path *path, uint32_t depth)
{
	if (!depth)
		return path->context;
	return depth <= path->length ? path->sites[depth - 1] : 0;
}

// How many keys all the paths of a pile have in common.
static uint32_t common_depth(const struct path *paths, struct pile pile)
{
	if (!pile.depth)
		return 0;
	const struct path *model = &paths[pile.first];
	uint32_t common = model->length;
	for (uint32_t i = pile.first + 1; i < pile.end && common >= pile.depth; i++) {
		uint32_t same = pile.depth - 1, most = (uint32_t)min_u64(common, paths[i].length);
		while (same < most && paths[i].sites[same] == model->sites[same])
			same++;
		common = same;
	}
	return common + 1;
}

static bool count_keys(struct sorter *sorter, struct pile pile)
{
	sorter->seen.count = 0;
	if (!vector_push(&sorter->seen, 0))
		return false;
	for (uint32_t i = pile.first; i < pile.end; i++) {
		uint32_t key = sorter->keys[i] = key_at(&sorter->paths[i], pile.depth);
		if (!sorter->slots[key]++ && key && !vector_push(&sorter->seen, key))
			return false;
	}
	return true;
}

static bool split_pile(struct sorter *sorter, struct pile pile)
{
	struct path *paths = sorter->paths;
	uint32_t inherited = paths[pile.first].shared;
	pile.depth = common_depth(paths, pile);
	if (!count_keys(sorter, pile))
		return false;
	uint32_t first = pile.first;
	vector_for_each(key, &sorter->seen) {
		struct pile part = { first, first + sorter->slots[*key], pile.depth + 1 };
		if (*key && part.end - part.first > 1 && !vector_push(&sorter->piles, part))
			return false;
		sorter->slots[*key] = first;
		first = part.end;
	}
	for (uint32_t i = pile.first; i < pile.end; i++) {
		paths[i].shared = pile.depth ? pile.depth - 1 : 0;
		sorter->spare[sorter->slots[sorter->keys[i]]++] = paths[i];
	}
	memcpy(&paths[pile.first], &sorter->spare[pile.first],
	       (pile.end - pile.first) * sizeof(*paths));
	paths[pile.first].shared = inherited;
	vector_for_each(key, &sorter->seen)
		sorter->slots[*key] = 0;
	return true;
}

static bool sort_paths(struct paths *paths, uint32_t *slots)
{
	uint32_t count = (uint32_t)paths->items.count;
	AUTO_FREE struct path *spare = reallocarray(NULL, count, sizeof(*spare));
	AUTO_FREE uint32_t *keys = reallocarray(NULL, count, sizeof(*keys));
	struct sorter sorter = { paths->items.data, spare, keys, .slots = slots };
	bool ok = spare && keys && vector_push(&sorter.piles, (struct pile){ 0, count, 0 });
	while (ok && sorter.piles.count)
		ok = split_pile(&sorter, sorter.piles.data[--sorter.piles.count]);
	vector_free(&sorter.seen);
	vector_free(&sorter.piles);
	return ok;
}

static bool sum_paths(struct paths *paths)
{
	paths->before = calloc(paths->items.count + 1, sizeof(*paths->before));
	for (size_t i = 0; paths->before && i < paths->items.count; i++)
		paths->before[i + 1] = weight_plus(paths->before[i], paths->items.data[i].weight);
	return paths->before;
}

static bool expand_stack(struct sites *sites, const struct psym_tally_row *row, struct paths *paths,
			 struct path *path)
{
	size_t levels = 0;
	for (uint32_t i = 0; i < row->frame_count; i++)
		levels += sites_of_frame(sites, row->frames[i]).count;
	uint32_t *list = psym_arena_array(&paths->memory, levels, sizeof(*list));
	if (!list)
		return false;
	bool named_only = sites->plan->options.hide_unresolved;
	uint32_t length = 0;
	for (uint32_t i = row->frame_count; i--;) {
		struct site_range range = sites_of_frame(sites, row->frames[i]);
		for (uint32_t site = range.first + range.count; site-- > range.first;)
			if (!named_only || !sites->items.data[site].nameless)
				list[length++] = site;
	}
	path->sites = list;
	path->length = length;
	paths->longest = (uint32_t)max_u64(paths->longest, length);
	return true;
}

static bool add_row(struct sites *sites, const struct psym_tally_row *row, struct paths *paths)
{
	const struct report_plan *plan = sites->plan;
	if (plan->options.hide_unresolved && (row->own & PSYM_SPOT_BIT))
		return true;
	paths->total.period = add_saturated(paths->total.period, row->period);
	if (!plan->branches || (row->detail & BRANCH_STARTS_SAMPLE))
		paths->total.samples += row->samples;

	// A sample that fell outside the selected code still counts for its selected callers.
	if (row->filtered_out &&
	    !(plan->children &&
	      psym_filter_takes_thread(&sites->counts->filter, row->pid, row->tid, row->comm)))
		return true;
	struct path path = {
		.context = psym_report_sites_context(sites, row),
		.own = psym_report_sites_own(sites, row),
		.weight = { row->period, row->samples },
	};
	if (plan_needs_stacks(plan) && event_has_stacks(row->event) &&
	    !expand_stack(sites, row, paths, &path))
		return false;
	return paths->items.count < UINT32_MAX && vector_push(&paths->items, path);
}

bool psym_report_paths_build(struct sites *sites, struct paths *by_event, size_t event_count)
{
	vector_for_each(row, &sites->counts->tally->rows)
		if (!add_row(sites, row, &by_event[row->event->index]))
			return false;
	if (sites->labels.failed)
		return false;
	if (!sites->plan->children)
		return true;

	AUTO_FREE uint32_t *slots =
		calloc(max_u64(sites->items.count, sites->contexts.count), sizeof(*slots));
	for (struct paths *paths = by_event; slots && paths < by_event + event_count; paths++)
		if (paths->items.count && !(sort_paths(paths, slots) && sum_paths(paths)))
			return false;
	return slots;
}

void psym_report_paths_free(struct paths *paths)
{
	vector_free(&paths->items);
	free(paths->before);
	psym_arena_free(&paths->memory);
}
