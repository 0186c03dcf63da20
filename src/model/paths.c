// Gathers a selection's stacks, and sorts them into a call tree.
#include "model/paths.h"

#include "base/hash.h"
#include "base/hash_index.h"

static void join(struct psym_paths *paths, struct psym_path *into, const struct psym_path *path)
{
	if (!paths->next_rows) {
		weight_add(&into->weight, path->weight);
		return;
	}
	// Swapping two links makes one circle of two.
	uint32_t next = paths->next_rows[into->row];
	paths->next_rows[into->row] = paths->next_rows[path->row];
	paths->next_rows[path->row] = next;
}

// With a time column a stack may come in many rows, which are added up before anything reads it.
static bool add_once(struct psym_paths *paths, struct psym_hash_index *index, struct psym_path path)
{
	if (!hash_index_reserve(index))
		return false;
	uint64_t tags = (uint64_t)path.group << 32 | path.leaf;
	struct psym_hash_probe probe = hash_index_probe(
		index, hash_u64(hash_add(hash_add(0, (uintptr_t)path.sites), tags)));
	for (uint32_t id; hash_probe_next(&probe, &id);) {
		struct psym_path *known = &paths->items.data[id];
		if (known->sites == path.sites && known->length == path.length &&
		    known->group == path.group && known->leaf == path.leaf) {
			join(paths, known, &path);
			return true;
		}
	}
	hash_probe_add(&probe, (uint32_t)paths->items.count);
	return vector_push(&paths->items, path);
}

static bool gather(struct psym_paths *paths, const struct psym_profile *profile,
		   const struct psym_path_query *query)
{
	CLEANUP(psym_hash_index_free) struct psym_hash_index index = { 0 };
	const struct psym_profile_event *event = &profile->events.data[query->selection->event];
	bool stacks_repeat = profile->options.time_quantum &&
			     event->rows.count / 2 > event->stack_count;
	if (query->with_rows &&
	    !(paths->next_rows = calloc(event->rows.count + 1, sizeof(uint32_t))))
		return false;
	vector_for_each(row, &event->rows) {
		if (!psym_selection_takes_columns(profile, query->selection, row))
			continue;
		// The length is read later, once for each path, unless the tag makes it 0.
		struct psym_path path = { row->stack->sites, UINT32_MAX,
					  .weight = selection_weight(profile, query->selection,
								     row) };
		if (query->with_rows) {
			path.row = (uint32_t)(row - event->rows.data);
			paths->next_rows[path.row] = path.row;
		}
		if (query->tag && !query->tag(query->context, row, &path))
			continue;
		if (!(stacks_repeat ? add_once(paths, &index, path) :
				      vector_push(&paths->items, path)))
			return false;
	}
	return true;
}

// Whether the keys leave out any site but the one that can only start a stack.
static bool skips_inner_sites(const struct psym_paths *paths, const struct psym_profile *profile)
{
	for (size_t site = PSYM_TRUNCATED_SITE + 1; site < profile->sites.count; site++)
		if (paths->keys[site] == PSYM_SKIP)
			return true;
	return false;
}

static bool drop_skipped_sites(struct psym_paths *paths, struct psym_path *path)
{
	uint32_t kept = 0;
	for (uint32_t i = 0; i < path->length; i++)
		kept += path_key(paths, path, i) != PSYM_SKIP;
	if (kept == path->length)
		return true;
	uint32_t *copy = psym_arena_array(&paths->copies, kept, sizeof(*copy));
	if (!copy)
		return false;
	for (uint32_t i = 0, *next = copy; i < path->length; i++)
		if (path_key(paths, path, i) != PSYM_SKIP)
			*next++ = path->sites[i];
	path->sites = copy;
	path->length = kept;
	return true;
}

// The part of the query that reads the stacks.
static bool trim(struct psym_paths *paths, const struct psym_profile *profile,
		 const struct psym_selection *selection)
{
	bool skips = skips_inner_sites(paths, profile);
	size_t kept = 0;
	vector_for_each(path, &paths->items) {
		const struct psym_profile_stack *stack =
			container_of(path->sites, const struct psym_profile_stack, sites);
		if (!psym_selection_takes_stack(profile, selection, stack))
			continue;
		path->length = path->length ? stack->length : 0;
		while (path->length && path_key(paths, path, 0) == PSYM_SKIP) {
			path->sites++;
			path->length--;
		}
		if (skips && !drop_skipped_sites(paths, path))
			return false;
		paths->longest = (uint32_t)max_u64(paths->longest, path->length);
		paths->items.data[kept++] = *path;
	}
	paths->items.count = kept;
	return true;
}

// While paths are being sorted, `shared` holds the key that they are sorted by. Most of them tend
// to have the same one, which a quicksort with three parts leaves alone after one pass.
static void sort_by_shared(struct psym_path *paths, size_t count)
{
	while (count > 1) {
		uint32_t pivot = paths[hash_u64((uintptr_t)paths + count) % count].shared;
		size_t below = 0, above = count;
		for (size_t i = 0; i < above;) {
			uint32_t key = paths[i].shared;
			size_t place = key > pivot ? --above : key < pivot ? below++ : i;
			if (place != i) {
				struct psym_path moved = paths[i];
				paths[i] = paths[place];
				paths[place] = moved;
			}
			i += key <= pivot;
		}
		// Only the smaller part takes stack.
		if (below < count - above) {
			sort_by_shared(paths, below);
			paths += above;
			count -= above;
		} else {
			sort_by_shared(paths + above, count - above);
			count = below;
		}
	}
}

// Paths of one group whose first `depth` keys are equal, and that are not yet in order.
struct sort_range {
	uint32_t first, end, depth;
};

struct sorter {
	struct psym_paths *paths;
	VECTOR(struct sort_range) ranges;
};

// How many keys two paths have in common, up to `limit`, given that `depth` are.
static uint32_t common_depth(const struct psym_paths *paths, const struct psym_path *a,
			     const struct psym_path *b, uint32_t depth, uint32_t limit)
{
	limit = (uint32_t)min_u64(limit, min_u64(a->length, b->length));
	while (depth < limit && (a->sites[depth] == b->sites[depth] ||
				 path_key(paths, a, depth) == path_key(paths, b, depth)))
		depth++;
	return depth;
}

// Sorts a range by `shared`, and notes each run of equal keys to be sorted from its depth on.
static bool split(struct sorter *sorter, struct sort_range range)
{
	struct psym_path *items = sorter->paths->items.data;
	sort_by_shared(items + range.first, range.end - range.first);
	for (uint32_t first = range.first, end = first; first < range.end; first = end) {
		while (end < range.end && items[end].shared == items[first].shared)
			end++;
		if (end - first > 1 &&
		    !vector_push(&sorter->ranges, (struct sort_range){ first, end, range.depth }))
			return false;
	}
	return true;
}

// Sorts a range by the first key that its paths differ in.
static bool sort_step(struct sorter *sorter, struct sort_range range)
{
	const struct psym_paths *paths = sorter->paths;
	struct psym_path *first = paths->items.data + range.first,
			 *end = paths->items.data + range.end;
	if (range.depth > first->length) { // all have ended
		for (struct psym_path *path = first; path < end; path++)
			path->shared = path->leaf;
		sort_by_shared(first, (size_t)(end - first));
		return true;
	}
	// Deep stacks have long runs in common, which are quicker to pass one path at a time.
	uint32_t depth = first->length;
	for (const struct psym_path *path = first + 1; path < end && depth > range.depth; path++)
		depth = common_depth(paths, first, path, range.depth, depth);
	for (struct psym_path *path = first; path < end; path++)
		path->shared = depth < path->length ? path_key(paths, path, depth) + 1 : 0;
	return split(sorter, (struct sort_range){ range.first, range.end, depth + 1 });
}

// Most significant key first, so that no key is read often however deep the stacks are.
static bool sort(struct psym_paths *paths)
{
	struct sorter sorter = { paths };
	vector_for_each(path, &paths->items)
		path->shared = path->group;
	bool ok = split(&sorter, (struct sort_range){ 0, (uint32_t)paths->items.count, 0 });
	while (ok && sorter.ranges.count)
		ok = sort_step(&sorter, sorter.ranges.data[--sorter.ranges.count]);
	vector_free(&sorter.ranges);
	return ok;
}

// Sets `shared`, and adds up equal paths.
static void merge_neighbours(struct psym_paths *paths)
{
	struct psym_path *last = paths->items.data;
	last->shared = 0;
	for (struct psym_path *path = last + 1; path < paths->items.data + paths->items.count;
	     path++) {
		paths_prefetch(paths, path);
		bool same_group = path->group == last->group;
		path->shared = same_group ? common_depth(paths, last, path, 0, UINT32_MAX) : 0;
		if (same_group && path->shared == path->length && path->leaf == last->leaf)
			join(paths, last, path);
		else
			*++last = *path;
	}
	paths->items.count = (size_t)(last + 1 - paths->items.data);
}

bool psym_paths_init(struct psym_paths *paths, const struct psym_profile *profile,
		     const struct psym_path_query *query)
{
	*paths = (struct psym_paths){ .keys = query->keys };
	if (!gather(paths, profile, query) || !trim(paths, profile, query->selection))
		return false;
	if (query->unsorted || !paths->items.count)
		return true;
	if (!sort(paths))
		return false;
	merge_neighbours(paths);
	return true;
}

void psym_paths_free(struct psym_paths *paths)
{
	vector_free(&paths->items);
	free(paths->before);
	free(paths->next_rows);
	psym_arena_free(&paths->copies);
	*paths = (struct psym_paths){ 0 };
}

bool psym_paths_sum(struct psym_paths *paths)
{
	struct psym_weight *before = calloc(paths->items.count + 1, sizeof(*before));
	for (size_t i = 0; before && i < paths->items.count; i++)
		before[i + 1] = weight_plus(before[i], paths->items.data[i].weight);
	free(paths->before);
	paths->before = before;
	return before;
}

struct ranking {
	int (*compare)(uint32_t a, uint32_t b, void *context);
	void *context;
};

static int compare_ids(const void *a, const void *b, void *context)
{
	const struct ranking *ranking = context;
	return ranking->compare(*(const uint32_t *)a, *(const uint32_t *)b, ranking->context);
}

uint32_t psym_rank_ids(uint32_t count, int (*compare)(uint32_t a, uint32_t b, void *context),
		       void *context, uint32_t *ranks, uint32_t *examples)
{
	AUTO_FREE uint32_t *order = calloc((size_t)count + 1, sizeof(*order));
	if (!order)
		return PSYM_NO_ID;
	for (uint32_t id = 0; id < count; id++)
		order[id] = id;
	qsort_r(order, count, sizeof(*order), compare_ids, &(struct ranking){ compare, context });
	uint32_t distinct = 0;
	for (uint32_t i = 0; i < count; i++) {
		distinct += !i || compare(order[i - 1], order[i], context);
		ranks[order[i]] = distinct - 1;
		if (examples)
			examples[distinct - 1] = order[i];
	}
	return distinct;
}
