#include "output/merged/paths.h"

#include "base/sort.h"

struct entry {
	uint64_t sort_key;
	const uint32_t *keys;
	uint32_t length, row;
};

// Entries whose first `depth` keys are equal, and that are not yet in order.
struct run {
	size_t start, count;
	uint32_t depth;
};

// The keys of location L are keys[starts[L]] up to keys[starts[L + 1]].
struct expansions {
	size_t *starts;
	VECTOR(uint32_t) keys;
};

static void free_expansions(struct expansions *expansions)
{
	free(expansions->starts);
	vector_free(&expansions->keys);
}

static bool expand_locations(struct expansions *expansions, const struct psym_merged *merged,
			     const struct psym_path_options *options)
{
	uint32_t count = merged_location_count(merged);
	expansions->starts = calloc(count + 1, sizeof(*expansions->starts));
	if (!expansions->starts)
		return false;
	for (uint32_t id = 0; id < count; id++) {
		const struct psym_location *location = merged_location(merged, id);
		for (uint32_t i = 0; i < (options->by_location ? 1 : location->site_count); i++) {
			uint32_t key = options->by_location ? id : location->sites[i];
			if (options->label_keys)
				key = options->label_keys[merged_site(merged, key)->label];
			if (!vector_push(&expansions->keys, key))
				return false;
		}
		expansions->starts[id + 1] = expansions->keys.count;
	}
	return true;
}

static uint64_t path_length(const struct expansions *expansions, const struct psym_merged_row *row,
			    const struct psym_path_options *options)
{
	uint64_t length = options->by_thread;
	for (uint32_t i = 0; i < row->depth; i++)
		length += expansions->starts[row->locations[i] + 1] -
			  expansions->starts[row->locations[i]];
	return length;
}

static void write_keys(uint32_t *keys, const struct expansions *expansions,
		       const struct psym_merged_row *row, const struct psym_path_options *options)
{
	for (uint32_t i = 0; i < row->depth; i++) {
		const size_t *bounds = &expansions->starts[row->locations[i]];
		for (size_t at = bounds[0]; at < bounds[1]; at++)
			// NOLINTNEXTLINE(clang-analyzer-core.NullDereference): none is empty
			*keys++ = expansions->keys.data[at];
	}
	if (options->by_thread)
		*keys = row->thread;
}

// Two keys at once. Each is one more than it is, so that a path sorts before its continuations.
static uint64_t sort_key_at(const struct entry *entry, uint32_t depth)
{
	uint64_t first = depth < entry->length ? entry->keys[depth] + 1 : 0;
	// NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `length` were written
	uint64_t second = depth + 1 < entry->length ? entry->keys[depth + 1] + 1 : 0;
	return first << 32 | second;
}

static uint32_t common_length(const uint32_t *a, const uint32_t *b, uint32_t from, uint32_t limit)
{
	while (from < limit && a[from] == b[from])
		from++;
	return from;
}

// Deep stacks share long stretches, which are quicker to pass one path at a time.
static uint32_t first_difference(const struct entry *entries, size_t count, uint32_t depth)
{
	uint32_t limit = entries[0].length;
	for (size_t i = 1; i < count && limit > depth; i++)
		limit = common_length(entries[0].keys, entries[i].keys, depth,
				      (uint32_t)min_u64(limit, entries[i].length));
	return limit;
}

// Most of the paths tend to go on with the same keys, so only the others are sorted.
static bool sort_run(struct entry *entries, size_t count)
{
	uint64_t usual = entries[count / 2].sort_key;
	size_t below = 0, above = count;
	for (size_t i = 0; i < above;) {
		struct entry entry = entries[i];
		size_t place = entry.sort_key > usual ? --above :
			       entry.sort_key < usual ? below++ :
							i;
		entries[i] = entries[place];
		entries[place] = entry;
		i += entry.sort_key <= usual;
	}
	return psym_sort_by_key(entries, below, sizeof(*entries)) &&
	       psym_sort_by_key(entries + above, count - above, sizeof(*entries));
}

// Most significant key first, so that no key is read twice however long the shared prefixes are.
static bool sort_entries(struct entry *all, size_t count)
{
	AUTO_VECTOR(struct run) runs = { 0 };
	if (!vector_push(&runs, (struct run){ 0, count, 0 }))
		return false;
	while (runs.count) {
		struct run run = runs.data[--runs.count];
		struct entry *entries = all + run.start;
		uint32_t depth = first_difference(entries, run.count, run.depth);
		for (size_t i = 0; i < run.count; i++)
			entries[i].sort_key = sort_key_at(&entries[i], depth);
		if (!sort_run(entries, run.count))
			return false;
		for (size_t start = 0, end = 0; start < run.count; start = end) {
			while (end < run.count && entries[end].sort_key == entries[start].sort_key)
				end++;
			struct run tie = { run.start + start, end - start, depth + 2 };
			bool goes_on = (uint32_t)entries[start].sort_key != 0;
			if (tie.count > 1 && goes_on && !vector_push(&runs, tie))
				return false;
		}
	}
	return true;
}

static bool append(struct psym_paths *paths, const struct entry *entry,
		   const struct psym_merged_row *row, bool two_sides)
{
	struct psym_path path = { entry->keys, entry->length };
	if (paths->items.count) {
		const struct psym_path *last = vector_last(&paths->items);
		path.shared = common_length(last->keys, path.keys, 0,
					    (uint32_t)min_u64(last->length, path.length));
	}
	bool is_new = !paths->items.count || path.shared < path.length;
	if (is_new && !vector_push(&paths->items, path))
		return false;
	paths->longest = (uint32_t)max_u64(paths->longest, path.length);
	weight_add(&vector_last(&paths->items)->sides[two_sides && row->input], row->weight);
	return true;
}

bool psym_merged_paths_build(struct psym_paths *paths, const struct psym_merged *merged,
			     const struct psym_path_options *options)
{
	CLEANUP(free_expansions) struct expansions expansions = { 0 };
	if (!expand_locations(&expansions, merged, options))
		return false;
	AUTO_VECTOR(struct entry) entries = { 0 };
	uint64_t key_count = 0;
	for (uint32_t i = 0; i < merged->rows.count; i++) {
		if (merged->rows.data[i].event != options->event)
			continue;
		uint64_t length = path_length(&expansions, &merged->rows.data[i], options);
		if (!vector_push(&entries, (struct entry){ .length = (uint32_t)length, .row = i }))
			return false;
		key_count += length;
	}
	if (!key_count)
		return true;
	if (key_count > SIZE_MAX / sizeof(*paths->keys))
		return false;
	uint32_t *keys = paths->keys = malloc((size_t)key_count * sizeof(*keys));
	if (!keys)
		return false;
	vector_for_each(entry, &entries) {
		write_keys(keys, &expansions, &merged->rows.data[entry->row], options);
		entry->keys = keys;
		keys += entry->length;
	}
	if (!sort_entries(entries.data, entries.count))
		return false;
	vector_for_each(entry, &entries)
		if (!append(paths, entry, &merged->rows.data[entry->row], options->two_sides))
			return false;
	return true;
}

void psym_merged_paths_free(struct psym_paths *paths)
{
	vector_free(&paths->items);
	free(paths->keys);
	*paths = (struct psym_paths){ 0 };
}
