// Keeps generated code in an address space, so that no claim hides or evicts its neighbours.
#include "kernel/generated.h"

#include "kernel/program.h"

struct editor {
	struct psym_space_pool *pool;
	struct psym_space *space;
};

static bool is_generated(const struct psym_map *map)
{
	return map && map->place.object && map->place.object->kind == PSYM_OBJECT_BPF;
}

// Where the code that `map` is a part of starts.
static uint64_t origin_of(const struct psym_map *map)
{
	return map->start - map->place.offset;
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
	for (const struct psym_map *map;
	     is_generated(map = space_find(editor.space, from)) && origin_of(map) == origin;) {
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
	if (!is_generated(map))
		return true;
	return cut_off(editor, origin_of(map),
		       is_bpf_program(map->place.object->name) ? origin_of(map) : addr);
}

static bool load_exact(struct editor editor, struct psym_object *program, uint64_t start,
		       uint64_t end)
{
	return make_way_at(editor, end - 1) &&
	       put(editor, start, end, (struct psym_place){ program, 0 }, false);
}

// Only the first byte of a claim is sure, and the bytes where other code is known to be gone.
static bool load_claim(struct editor editor, struct psym_object *program, uint64_t start,
		       uint64_t end)
{
	if (!put(editor, start, start + 1, (struct psym_place){ program, 0 }, false))
		return false;
	for (uint64_t from = start + 1, to; from < end; from = to) {
		const struct psym_map *map = psym_space_next(editor.space, from);
		bool mapped = map && map->start <= from;
		if (mapped && map->place.object)
			break;
		to = min_u64(end, !map ? end : mapped ? map->end : map->start);
		if (!put(editor, from, to, (struct psym_place){ program, from - start },
			 !mapped || map->tentative))
			return false;
	}
	return true;
}

bool psym_generated_load(struct psym_space_pool *pool, struct psym_space *space,
			 struct psym_object *program, uint64_t start, uint64_t end)
{
	struct editor editor = { pool, space };
	if (start >= end)
		return true;
	if (!make_way_at(editor, start))
		return false;
	return is_bpf_program(program->name) ? load_exact(editor, program, start, end) :
					       load_claim(editor, program, start, end);
}

bool psym_generated_unload(struct psym_space_pool *pool, struct psym_space *space, uint64_t start)
{
	struct editor editor = { pool, space };
	const struct psym_map *map = space_find(space, start);
	if (is_generated(map) && origin_of(map) == start)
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
