#include "output/diff/counterparts.h"

#include "base/table.h"

enum { IN_OLD = 1, IN_NEW = 2, IN_BOTH = IN_OLD | IN_NEW };

struct candidate {
	const struct psym_label *label;
	uint32_t id;
	unsigned int sides;
};

// The order of names is of no account, so their addresses serve. Within one function, a label
// that is not inlined comes first.
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = compare_u64((uintptr_t)a->label->name, (uintptr_t)b->label->name);
	if (!order)
		order = compare_u64((uintptr_t)a->label->object, (uintptr_t)b->label->object);
	if (!order)
		order = compare_u64(a->label->kind, b->label->kind);
	return order ? order : compare_u64(a->id, b->id);
}

// Notes in which recordings each label and each object occurs.
static bool find_sides(const struct psym_merged *merged, struct candidate *candidates,
		       struct psym_table *object_sides)
{
	AUTO_FREE uint8_t *location_sides = calloc(merged_location_count(merged) + 1, 1);
	if (!location_sides)
		return false;
	vector_for_each(row, &merged->rows)
		for (uint32_t i = 0; i < row->depth; i++)
			location_sides[row->locations[i]] |= row->input ? IN_NEW : IN_OLD;
	for (uint32_t id = 0; id < merged_location_count(merged); id++) {
		const struct psym_location *location = merged_location(merged, id);
		for (uint32_t i = 0; i < location->site_count; i++)
			candidates[merged_site(merged, location->sites[i])->label].sides |=
				location_sides[id];
	}
	for (uint32_t id = 0; id < merged_label_count(merged); id++) {
		candidates[id].id = id;
		candidates[id].label = merged_label(merged, id);
		uintptr_t object = (uintptr_t)candidates[id].label->object;
		uint64_t sides = table_number(object_sides, object) | candidates[id].sides;
		if (sides && !psym_table_set_number(object_sides, object, sides))
			return false;
	}
	return true;
}

static bool is_one_sided(const struct psym_table *object_sides, const struct candidate *candidate)
{
	return table_number(object_sides, (uintptr_t)candidate->label->object) != IN_BOTH;
}

// `group` is all the labels of one name.
static void pair_up(struct psym_counterparts *counterparts, const struct candidate *group,
		    size_t count, const struct psym_table *object_sides)
{
	const struct candidate *last[IN_BOTH + 1] = { 0 };
	size_t functions[IN_BOTH + 1] = { 0 };
	for (size_t first = 0, end = 0; first < count; first = end) {
		unsigned int sides = 0;
		for (; end < count && group[end].label->object == group[first].label->object;
		     end++) {
			counterparts->labels[group[end].id] = group[first].id;
			sides |= group[end].sides;
		}
		last[sides] = &group[first];
		functions[sides]++;
	}
	const struct candidate *old = last[IN_OLD], *new = last[IN_NEW];
	if (functions[IN_OLD] != 1 || functions[IN_NEW] != 1 ||
	    !(is_one_sided(object_sides, old) || is_one_sided(object_sides, new)))
		return;
	counterparts->old_objects[new->id] = old->label->object;
	for (size_t i = 0; i < count; i++)
		if (counterparts->labels[group[i].id] == old->id)
			counterparts->labels[group[i].id] = new->id;
}

bool psym_counterparts_find(struct psym_counterparts *counterparts,
			    const struct psym_merged *merged)
{
	size_t count = merged_label_count(merged);
	counterparts->labels = calloc(count + 1, sizeof(*counterparts->labels));
	counterparts->old_objects = calloc(count + 1, sizeof(*counterparts->old_objects));
	AUTO_FREE struct candidate *candidates = calloc(count + 1, sizeof(*candidates));
	CLEANUP(psym_table_free) struct psym_table object_sides = { 0 };
	if (!counterparts->labels || !counterparts->old_objects || !candidates ||
	    !find_sides(merged, candidates, &object_sides))
		return false;
	qsort(candidates, count, sizeof(*candidates), compare_candidates);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && candidates[end].label->name == candidates[first].label->name)
			end++;
		pair_up(counterparts, candidates + first, end - first, &object_sides);
	}
	return true;
}

void psym_counterparts_free(struct psym_counterparts *counterparts)
{
	free(counterparts->labels);
	free(counterparts->old_objects);
	*counterparts = (struct psym_counterparts){ 0 };
}
