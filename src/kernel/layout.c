// Lays out the modules and generated code that records and kallsyms tell of.
#include "kernel/layout.h"

#include "base/table.h"
#include "kernel/module.h"
#include "kernel/program.h"

struct builder {
	struct psym_layout *layout;
	struct psym_kernel_sources *sources;
	const struct psym_kallsyms_match *match;
	bool failed;

	// The recorded modules.
	struct psym_table in_place; // from a part of kallsyms to its module's record
	VECTOR(struct psym_module_map) unlisted; // the others, ascending

	// While a module's symbols are visited: its map of code, and the end of that code.
	struct psym_map code;
	uint64_t code_end;
};

static void add_map(struct builder *builder, struct psym_map map)
{
	if (map.start < map.end && !vector_push(&builder->layout->maps, map))
		builder->failed = true;
}

static struct psym_object *adopt(struct builder *builder, struct psym_object *object)
{
	if (object && vector_push(&builder->layout->objects, object))
		return object;
	if (object)
		object->ops->destroy(object);
	builder->failed = true;
	return NULL;
}

static struct psym_map module_map(struct psym_object *module, uint64_t start, uint64_t end)
{
	return (struct psym_map){ start, end, { module, start } };
}

static void add_recorded_modules(struct builder *builder)
{
	const struct psym_kallsyms_match *match = builder->match;
	vector_for_each(module, &builder->sources->facts->modules) {
		add_map(builder, module_map(module->object, module->start, module->end));
		uint64_t shift;
		const struct psym_kallsyms_part *part =
			match ? psym_kallsyms_match_place_module(match, module, &shift) : NULL;
		if (!(part ? psym_table_set_pointer(&builder->in_place, (uintptr_t)part, module) :
			     vector_push(&builder->unlisted, *module)))
			builder->failed = true;
	}
	if (!psym_sort_by_key(builder->unlisted.data, builder->unlisted.count,
			      sizeof(*builder->unlisted.data)))
		builder->failed = true;
}

// Whether a recorded module that kallsyms does not know lies in [first, last]. If so, kallsyms
// shows what was there at another time.
static bool is_taken(const struct builder *builder, uint64_t first, uint64_t last)
{
	const struct psym_module_map *modules = builder->unlisted.data;
	if (!modules)
		return false;
	size_t count = count_keys_up_to(modules, builder->unlisted.count, sizeof(*modules), last);
	return count && first < modules[count - 1].end;
}

static bool add_data(void *context, const struct psym_symbol *range)
{
	struct builder *builder = context;
	const struct psym_map *code = &builder->code;
	uint64_t start = range->start;
	if (start >= code->start && start < builder->code_end)
		start = builder->code_end;
	if (!is_taken(builder, start, range->end - 1))
		add_map(builder, module_map(code->place.object, start, range->end));
	return true;
}

// A module that was loaded after the recording began has no record.
static bool make_late_module(struct builder *builder, struct psym_kallsyms_part *part)
{
	const struct psym_kallsyms_match *match = builder->match;
	// A cached kallsyms that lacks a recorded module is older than the recording.
	if (builder->sources->facts->followed || !part->first ||
	    is_taken(builder, part->first, part->last) ||
	    (!match->complete && match->source > PSYM_SOURCE_RECORDING))
		return false;
	uint64_t start = part->first, end = psym_kallsyms_match_code_end(match, part);
	const struct psym_listed_module *listed =
		psym_module_list_find(&match->module_list, part->name);
	if (listed && listed->start <= start && part->last - listed->start < listed->size) {
		start = listed->start;
		end = min_u64(end, add_saturated(start, listed->size));
	}
	struct psym_object *module =
		adopt(builder, psym_module_create_listed(builder->sources, part->name, start, end));
	builder->code = module_map(module, start, end);
	if (module)
		add_map(builder, builder->code);
	return module;
}

static void add_listed_module(struct builder *builder, struct psym_kallsyms_part *part)
{
	const struct psym_module_map *recorded = table_pointer(&builder->in_place, (uintptr_t)part);
	if (recorded && !modules_are_scattered(builder->sources->facts))
		return;
	if (recorded)
		builder->code = module_map(recorded->object, recorded->start, recorded->end);
	else if (!make_late_module(builder, part))
		return;
	builder->code_end = page_bound(part->last);
	psym_kallsyms_each_range(builder->match->kallsyms, part, add_data, builder);
}

static bool add_generated(void *context, const struct psym_symbol *symbol)
{
	struct builder *builder = context;
	if (builder->sources->facts->followed ||
	    (builder->sources->facts->lists_programs && is_bpf_program(symbol->name)) ||
	    is_taken(builder, symbol->start, symbol->start))
		return true;
	enum psym_name_status name_status = builder->match->current ? PSYM_NAMED :
								      PSYM_NAMED_UNCERTAIN;
	struct psym_object *program =
		adopt(builder, psym_program_create(builder->sources, symbol, name_status));
	if (program)
		add_map(builder, (struct psym_map){ symbol->start, symbol->end, { program, 0 } });
	return true;
}

// No recorded or guessed end is as sure as the next start.
static void drop_overlaps(struct psym_layout *layout)
{
	size_t kept = 0;
	vector_for_each(map, &layout->maps) {
		if (map != vector_last(&layout->maps))
			map->end = min_u64(map->end, map[1].start);
		if (map->start < map->end)
			layout->maps.data[kept++] = *map;
	}
	layout->maps.count = kept;
}

bool psym_layout_build(struct psym_layout *layout, struct psym_kernel_sources *sources)
{
	const struct psym_kallsyms_match *match = psym_sources_module_kallsyms(sources);
	struct builder builder = { layout, sources, match && match->same ? match : NULL };
	add_recorded_modules(&builder);
	for (size_t i = 0; builder.match && i < builder.match->kallsyms->modules.count; i++) {
		struct psym_kallsyms_part *part = &builder.match->kallsyms->modules.data[i];
		if (part->generated)
			psym_kallsyms_each(builder.match->kallsyms, part, add_generated, &builder);
		else
			add_listed_module(&builder, part);
	}
	psym_table_free(&builder.in_place);
	vector_free(&builder.unlisted);
	if (!psym_sort_by_key(layout->maps.data, layout->maps.count, sizeof(*layout->maps.data))) {
		layout->maps.count = 0;
		return false;
	}
	drop_overlaps(layout);
	return !builder.failed;
}

void psym_layout_free(struct psym_layout *layout)
{
	vector_for_each(object, &layout->objects)
		(*object)->ops->destroy(*object);
	vector_free(&layout->objects);
	vector_free(&layout->maps);
}

const struct psym_map *psym_layout_next(const struct psym_layout *layout, uint64_t addr)
{
	const struct psym_map *maps = layout->maps.data;
	size_t count = count_keys_up_to(maps, layout->maps.count, sizeof(*maps), addr);
	if (count && addr < maps[count - 1].end)
		return &maps[count - 1];
	return count < layout->maps.count ? &maps[count] : NULL;
}
