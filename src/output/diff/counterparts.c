// Pairs the functions of two recordings.
#include "output/diff/counterparts.h"

#include "base/table.h"

enum { IN_OLD = 1, IN_NEW = 2, IN_BOTH = IN_OLD | IN_NEW };

// In which recordings each function and each object occurs.
struct sides {
	uint8_t *of_function;
	struct psym_table of_object; // by the address of its name
};

static void free_sides(struct sides *sides)
{
	free(sides->of_function);
	psym_table_free(&sides->of_object);
}

static bool find_sides(struct sides *sides, const struct psym_profile *profile,
		       const struct psym_merged_functions *functions)
{
	sides->of_function = calloc(functions->items.count, sizeof(*sides->of_function));
	for (size_t id = 0; sides->of_function && id < profile->functions.count; id++) {
		const struct psym_profile_function *function = &profile->functions.data[id];
		const struct psym_profile_object *object = function_object(profile, function);
		uint8_t side = function->object == PSYM_NO_OBJECT ? IN_BOTH :
			       object->input			  ? IN_NEW :
								    IN_OLD;
		sides->of_function[functions->by_function[id]] |= side;
		uintptr_t name = (uintptr_t)object->stable_name;
		if (!psym_table_set_number(&sides->of_object, name,
					   table_number(&sides->of_object, name) | side))
			return false;
	}
	return sides->of_function;
}

static bool is_one_sided(const struct sides *sides, const struct psym_merged_function *function)
{
	return table_number(&sides->of_object, (uintptr_t)function->object) != IN_BOTH;
}

// The functions from `start` up to `end` have one name. Within an object, one that is not inlined
// comes first.
static void pair_up(struct psym_counterparts *counterparts, const struct sides *sides,
		    uint32_t start, uint32_t end)
{
	const struct psym_merged_function *functions = counterparts->functions.items.data;
	uint32_t last[IN_BOTH + 1] = { 0 }, counts[IN_BOTH + 1] = { 0 };
	for (uint32_t first = start, next = start; first < end; first = next) {
		unsigned int found = 0;
		for (; next < end && functions[next].object == functions[first].object; next++) {
			counterparts->stand_ins[next] = first;
			found |= sides->of_function[next];
		}
		last[found] = first;
		counts[found]++;
	}
	uint32_t old = last[IN_OLD], new = last[IN_NEW];
	if (counts[IN_OLD] != 1 || counts[IN_NEW] != 1 ||
	    !(is_one_sided(sides, &functions[old]) || is_one_sided(sides, &functions[new])))
		return;
	counterparts->old_objects[new] = functions[old].object;
	for (uint32_t i = start; i < end; i++)
		if (counterparts->stand_ins[i] == old)
			counterparts->stand_ins[i] = new;
}

bool psym_counterparts_init(struct psym_counterparts *counterparts,
			    const struct psym_profile *profile)
{
	*counterparts = (struct psym_counterparts){ 0 };
	struct psym_merged_functions *functions = &counterparts->functions;
	if (!psym_merged_functions_init(functions, profile,
					(struct psym_merge_options){ .stable_names = true }))
		return false;
	uint32_t count = (uint32_t)functions->items.count;
	counterparts->stand_ins = calloc(count, sizeof(*counterparts->stand_ins));
	counterparts->old_objects = calloc(count, sizeof(*counterparts->old_objects));
	CLEANUP(free_sides) struct sides sides = { 0 };
	if (!counterparts->stand_ins || !counterparts->old_objects ||
	    !find_sides(&sides, profile, functions))
		return false;
	const struct psym_merged_function *items = functions->items.data;
	for (uint32_t start = 0, end = 0; start < count; start = end) {
		while (end < count && items[end].name == items[start].name)
			end++;
		pair_up(counterparts, &sides, start, end);
	}
	return true;
}

void psym_counterparts_free(struct psym_counterparts *counterparts)
{
	psym_merged_functions_free(&counterparts->functions);
	free(counterparts->stand_ins);
	free(counterparts->old_objects);
}
