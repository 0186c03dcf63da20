// Reads perf maps, and narrows an address's entries by the marks of time.
#include "symbols/perf_map.h"

#include <inttypes.h>

#include "base/sort.h"
#include "base/text.h"

struct psym_perf_map_mark {
	uint64_t time;
	uint64_t entry_count;
};

// False without memory.
static bool read_time(struct psym_perf_map *map, struct psym_text line)
{
	uint64_t time;
	if (!text_equals(text_field(&line), PSYM_PERF_MAP_TIME) || !text_to_decimal(line, &time))
		return true;
	map->has_times = true;
	return psym_perf_map_mark(map, time);
}

bool psym_perf_map_add(struct psym_perf_map *map, struct psym_span lines)
{
	struct psym_jit_table *table = &map->table;
	struct psym_text text = text_of(lines);
	for (struct psym_text line; text_line(&text, &line);) {
		uint64_t offset = map->size + (size_t)(line.pos - (const char *)lines.data);
		uint64_t start, size;
		if (!text_to_hex(text_field(&line), &start) ||
		    !text_to_hex(text_field(&line), &size) || size > UINT64_MAX - start) {
			if (!map->bad_lines++)
				map->first_bad_offset = offset;
			continue;
		}
		if (!start && !size && !read_time(map, line))
			return false;
		if (!size || !text_length(line))
			continue;
		const char *name = psym_arena_copy(&table->names, line.pos, text_length(line));
		if (!name || !vector_push(&table->entries,
					  (struct psym_jit_entry){ start, start + size, name }))
			return false;
	}
	map->size += lines.size;
	return true;
}

bool psym_perf_map_mark(struct psym_perf_map *map, uint64_t time)
{
	struct psym_perf_map_mark mark = { time, map->table.entries.count };
	size_t count = map->marks.count;
	if (count)
		mark.time = max_u64(time, vector_last(&map->marks)->time);
	// Of a run of marks between which nothing was added, only the first and last say anything.
	if (count >= 2 && map->marks.data[count - 2].entry_count == mark.entry_count)
		map->marks.count--;
	return vector_push(&map->marks, mark);
}

struct psym_error *psym_perf_map_index(struct psym_perf_map *map, const char *path,
				       const struct psym_diag *diag)
{
	if (map->table.entries.count > PSYM_MAX_JIT_ENTRIES)
		return psym_errorf(PSYM_ERROR_LIMIT, "%s: more than %d entries", path,
				   PSYM_MAX_JIT_ENTRIES);
	if (map->bad_lines && !map->warned)
		psym_warn(diag,
			  "%s: ignored %zu line%s not of the form START SIZE NAME, first at offset "
			  "%" PRIu64,
			  path, map->bad_lines, map->bad_lines == 1 ? "" : "s",
			  map->first_bad_offset);
	map->warned = map->bad_lines;
	return psym_jit_table_index(&map->table) ? NULL : psym_out_of_memory();
}

void psym_perf_map_free(struct psym_perf_map *map)
{
	psym_jit_table_free(&map->table);
	vector_free(&map->marks);
}

// The first of the entries that were written between the same two marks as `entry`.
static size_t first_of_its_time(const struct psym_perf_map *map, size_t entry)
{
	size_t first = 0;
	for (size_t low = 0, high = map->marks.count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (map->marks.data[middle].entry_count <= entry) {
			first = map->marks.data[middle].entry_count;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return first;
}

struct psym_perf_map_match psym_perf_map_find(const struct psym_perf_map *map, uint64_t addr,
					      uint64_t time)
{
	const struct psym_perf_map_mark *marks = map->marks.data;
	size_t passed = count_keys_up_to(marks, map->marks.count, sizeof(*marks), time);
	size_t surely_written = passed ? marks[passed - 1].entry_count : 0;
	size_t end = passed < map->marks.count ? marks[passed].entry_count : SIZE_MAX, first = 0;
	struct psym_jit_cover cover = psym_jit_table_find(&map->table, addr, surely_written);
	if (cover.current != PSYM_NO_ENTRY)
		first = first_of_its_time(map, cover.current);
	// Code can run before it is listed: Java writes its whole map when it exits.
	if (!cover.ambiguous || (cover.current == PSYM_NO_ENTRY && cover.next >= end))
		end = SIZE_MAX;
	return (struct psym_perf_map_match){
		.candidates = psym_jit_table_candidates(&map->table, addr, first, end),
		.from = cover.ambiguous && passed ? marks[passed - 1].time : 0,
		.until = cover.ambiguous && passed < map->marks.count ? marks[passed].time - 1 :
									UINT64_MAX,
	};
}
