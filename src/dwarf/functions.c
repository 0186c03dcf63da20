// Indexes a unit's functions by address, and reads one's inlined calls when it is first asked for.
#include "dwarf/functions.h"

#include "dwarf/die.h"

struct function {
	uint64_t die_offset;
	struct psym_once once; // for the rest
	VECTOR(struct dw_call) calls;
	struct dw_range_map call_map;
};

struct function_index {
	struct psym_once once;
	VECTOR(struct function) functions;
	struct dw_range_map map;
};

// Nearly all functions are found without looking inside types and other functions, which is most
// of a unit. The rest, such as gcc's lambdas, are looked for when an address is in none of those.
struct dw_functions {
	struct function_index outer, all;
};

static bool holds_functions(const struct dw_walk *walk)
{
	return walk->depth == 0 || walk->abbrev->tag == DW_TAG_namespace ||
	       walk->abbrev->tag == DW_TAG_module;
}

static void read_index(struct function_index *index, struct dw_unit *unit, bool everywhere)
{
	struct dw_range_list list = { 0 };
	for (struct dw_walk walk = walk_from(unit, unit->root_offset); walk_next(&walk);) {
		struct dw_die die;
		if (walk.abbrev->tag != DW_TAG_subprogram || !abbrev_has_code(walk.abbrev)) {
			walk_enter(&walk);
		} else if (psym_dw_walk_read(&walk, &die)) {
			size_t before = list.items.count;
			psym_dw_die_ranges(&die, &list, (uint32_t)index->functions.count);
			if (list.items.count > before &&
			    !vector_push(&index->functions, (struct function){ die.offset }))
				list.failed = true;
		}
		if (!everywhere && !holds_functions(&walk))
			walk_leap(&walk);
	}
	check_memory(unit->file, psym_dw_range_map_build(&index->map, &list, DW_LOWEST_WINS));
}

static struct function_index *get_index(struct dw_unit *unit, bool everywhere)
{
	if (once_begin(&unit->functions_once)) {
		unit->functions = calloc(1, sizeof(*unit->functions));
		once_end(&unit->functions_once);
	}
	if (!check_memory(unit->file, unit->functions))
		return NULL;
	struct function_index *index = everywhere ? &unit->functions->all : &unit->functions->outer;
	if (once_begin(&index->once)) {
		read_index(index, unit, everywhere);
		once_end(&index->once);
	}
	return index;
}

static struct function *find_function(struct dw_unit *unit, bool everywhere, uint64_t addr)
{
	struct function_index *index = get_index(unit, everywhere);
	uint32_t found = index ? range_map_find(&index->map, addr) : DW_NO_VALUE;
	return found == DW_NO_VALUE ? NULL : &index->functions.data[found];
}

// A call whose entry's children have not ended.
struct open_call {
	size_t depth;
	uint32_t index;
};

static struct dw_call call_of(const struct dw_die *die, uint32_t distance)
{
	return (struct dw_call){
		.die_offset = die->offset,
		.distance = distance,
		.file = die_has(die, SLOT_CALL_FILE) ? (uint32_t)die_number(die, SLOT_CALL_FILE) :
						       DW_NO_VALUE,
		.line = (uint32_t)die_number(die, SLOT_CALL_LINE),
		.column = (uint32_t)die_number(die, SLOT_CALL_COLUMN),
		.discriminator = (uint32_t)die_number(die, SLOT_DISCRIMINATOR),
	};
}

static void read_calls(struct function *function, struct dw_unit *unit)
{
	struct dw_range_list list = { 0 };
	struct open_call open[PSYM_MAX_INLINE_DEPTH];
	size_t open_count = 0;
	size_t ignored_below = SIZE_MAX;
	for (struct dw_walk walk = walk_from(unit, function->die_offset); walk_next(&walk);) {
		if (walk.depth <= ignored_below)
			ignored_below = SIZE_MAX;
		uint16_t tag = walk.abbrev->tag;
		if (walk.depth > ignored_below || tag == DW_TAG_call_site ||
		    tag == DW_TAG_GNU_call_site) {
			walk_pass(&walk);
			continue;
		}
		while (open_count && open[open_count - 1].depth >= walk.depth)
			open_count--;
		if (walk.depth && (tag == DW_TAG_subprogram || open_count == ARRAY_SIZE(open))) {
			ignored_below = walk.depth;
			walk_pass(&walk);
			continue;
		}
		struct dw_die die;
		if (walk.depth && tag != DW_TAG_inlined_subroutine) {
			walk_enter(&walk);
		} else if (psym_dw_walk_read(&walk, &die)) {
			uint32_t index = (uint32_t)function->calls.count;
			uint32_t distance = open_count ? index - open[open_count - 1].index : 0;
			list.failed |= !vector_push(&function->calls, call_of(&die, distance));
			psym_dw_die_ranges(&die, &list, index);
			open[open_count++] = (struct open_call){ walk.depth, index };
		}
	}
	// A call comes after its caller, so the last at an address is the innermost.
	check_memory(unit->file,
		     psym_dw_range_map_build(&function->call_map, &list, DW_HIGHEST_WINS));
}

struct dw_call *psym_dw_call_at(struct dw_unit *unit, uint64_t addr)
{
	struct function *function = find_function(unit, false, addr);
	if (!function && !(function = find_function(unit, true, addr)))
		return NULL;
	if (once_begin(&function->once)) {
		read_calls(function, unit);
		once_end(&function->once);
	}
	uint32_t found = range_map_find(&function->call_map, addr);
	return found == DW_NO_VALUE ? NULL : &function->calls.data[found];
}

bool psym_dw_function_range(struct dw_unit *unit, uint64_t addr, struct dw_range *ret)
{
	bool everywhere = !find_function(unit, false, addr);
	if (everywhere && !find_function(unit, true, addr))
		return false;
	// A step with a value is never the last.
	const struct dw_range_map *map = &get_index(unit, everywhere)->map;
	const struct dw_step *next =
		map->steps.data +
		count_keys_up_to(map->steps.data, map->steps.count, sizeof(*next), addr);
	*ret = (struct dw_range){ next[-1].start, next->start, next[-1].value };
	return true;
}

static void free_index(struct function_index *index)
{
	vector_for_each(function, &index->functions) {
		vector_free(&function->calls);
		vector_free(&function->call_map.steps);
	}
	vector_free(&index->functions);
	vector_free(&index->map.steps);
}

void psym_dw_functions_free(struct dw_functions *functions)
{
	if (!functions)
		return;
	free_index(&functions->outer);
	free_index(&functions->all);
	free(functions);
}
