// Keeps generated code in an address space, so that no claim hides or evicts its neighbours.
#include "kernel/generated.h"

#include "kernel/program.h"

struct editor {
	struct psym_space_pool *pool;
	struct psym_space *space;
};

static bool is_loaded_code(const struct psym_map *map)
{
	return map && map->place.object && map->place.object->kind != PSYM_OBJECT_KERNEL;
}

uint64_t psym_generated_origin(const struct psym_map *map)
{
	const struct psym_object *object = map->place.object;
	return object->kind == PSYM_OBJECT_MODULE ? object->identity.map_start :
						    map->start - map->place.offset;
}

static bool put(struct editor editor, uint64_t start, uint64_t end, struct psym_place place,
		bool tentative)
{
	return psym_space_insert(editor.pool, editor.space,
				 &(struct psym_map){ start, end, place, .tentative = tentative });
}

// Ends at `from` the code that starts at `origin`.
static bool cut_off(struct editor editor, uint64_t origin, uint64_t from)
{
	for (const struct psym_map *map; is_loaded_code(map = space_find(editor.space, from)) &&
					 psym_generated_origin(map) == origin;) {
		uint64_t end = map->end;
		if (!put(editor, from, end, (struct psym_place){ 0 }, map->tentative))
			return false;
		from = end;
	}
	return true;
}

// A program that overlaps new code is gone, though its record may be lost. A claim ends there.
static bool make_way_at(struct editor editor, uint64_t addr)
{
	const struct psym_map *map = space_find(editor.space, addr);
	if (!is_loaded_code(map))
		return true;
	return cut_off(editor, psym_generated_origin(map),
		       is_bpf_program(map->place.object->name) ? psym_generated_origin(map) : addr);
}

// Only the first byte of a claim is sure, and the bytes where other code is known to be gone.
static bool load_claim(struct editor editor, const struct psym_map *code)
{
	if (!put(editor, code->start, code->start + 1, code->place, false))
		return false;
	for (uint64_t from = code->start + 1, to; from < code->end; from = to) {
		const struct psym_map *map = psym_space_next(editor.space, from);
		bool mapped = map && map->start <= from;
		if (mapped && map->place.object)
			break;
		to = min_u64(code->end, !map ? code->end : mapped ? map->end : map->start);
		if (!put(editor, from, to, map_place(code, from), !mapped || map->tentative))
			return false;
	}
	return true;
}

bool psym_generated_load(struct psym_space_pool *pool, struct psym_space *space,
			 const struct psym_map *code)
{
	struct editor editor = { pool, space };
	if (code->start >= code->end)
		return true;
	if (!make_way_at(editor, code->start))
		return false;
	if (code->tentative)
		return load_claim(editor, code);
	return make_way_at(editor, code->end - 1) &&
	       put(editor, code->start, code->end, code->place, false);
}

bool psym_generated_unload(struct psym_space_pool *pool, struct psym_space *space, uint64_t start)
{
	struct editor editor = { pool, space };
	const struct psym_map *map = space_find(space, start);
	if (is_loaded_code(map) && psym_generated_origin(map) == start)
		return cut_off(editor, start, start);
	// It was loaded before the recording began, and at most kallsyms knows of it. If a claim
	// lies over it, that never reached so far.
	if (map && !map->tentative)
		return true;
	return make_way_at(editor, start) &&
	       put(editor, start, start + 1, (struct psym_place){ 0 }, false);
}

bool psym_generated_interrupts(const struct psym_space *space, uint64_t start, uint64_t addr)
{
	for (const struct psym_map *map = psym_space_next(space, start); map && map->start <= addr;
	     map = psym_space_next(space, map->end))
		if (!map->tentative)
			return true;
	return false;
}
