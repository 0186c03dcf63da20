// From an address to its unit. .debug_aranges answers without a look at any other unit; those
// that it leaves out, as clang's are, are read when it has no answer.
#include "dwarf/lines.h"
#include "dwarf/unit.h"

static uint32_t add_unit(struct dw_unit_map *map, struct dw_unit *unit)
{
	return unit && check_memory(unit->file, vector_push(&map->units, unit)) ?
		       (uint32_t)map->units.count - 1 :
		       DW_NO_VALUE;
}

static bool read_arange_set(struct psym_dwarf *dwarf, struct psym_cursor *section,
			    struct dw_range_list *list)
{
	const uint8_t *start = section->pos;
	uint8_t offset_size;
	struct psym_cursor cur = cursor_dwarf_unit(section, &offset_size);
	if (!cursor_left(&cur))
		return !cur.failed;
	uint16_t version = cursor_u16(&cur);
	uint64_t unit_offset = cursor_uint(&cur, offset_size);
	uint8_t size = cursor_u8(&cur), segment_size = cursor_u8(&cur);
	if (cur.failed || version != 2 || (size != 4 && size != 8) || segment_size)
		return false;
	cursor_skip(&cur, (size_t)(start - cur.pos) & (2U * size - 1));
	struct dw_unit *unit = psym_dw_unit_at(&dwarf->main, unit_offset);
	uint32_t index = add_unit(&dwarf->by_aranges, unit);
	if (index == DW_NO_VALUE)
		return false;
	// A pair of zeros ends the set, but discarded code can leave one earlier.
	while (cursor_left(&cur) >= 2U * size) {
		uint64_t addr = cursor_uint(&cur, size), length = cursor_uint(&cur, size);
		unit->in_aranges |= length != 0;
		if (is_live_code(dwarf, addr))
			range_list_add(list, addr, add_saturated(addr, length), index);
	}
	return true;
}

static void read_aranges(struct psym_dwarf *dwarf, struct dw_range_list *list)
{
	struct psym_cursor cur = section_cursor(&dwarf->main, DEBUG_ARANGES, 0);
	for (size_t size = cursor_left(&cur); cursor_left(&cur);) {
		size_t offset = size - cursor_left(&cur);
		if (!read_arange_set(dwarf, &cur, list))
			psym_dw_damaged(&dwarf->main, "address table", offset);
	}
}

static void read_roots(struct psym_dwarf *dwarf, struct dw_range_list *list)
{
	psym_dw_list_units(&dwarf->main);
	vector_for_each(entry, &dwarf->main.directory) {
		struct dw_unit *unit = entry->unit;
		struct dw_die root;
		if (unit->in_aranges || !psym_dw_unit_open(unit) ||
		    !psym_dw_die_read(unit, unit->root_offset, &root))
			continue;
		uint32_t index = add_unit(&dwarf->by_roots, unit);
		if (abbrev_has_code(root.abbrev))
			psym_dw_die_ranges(&root, list, index);
		else if (unit->format.version < 4) // strict DWARF 2, or the files of `perf inject`
			psym_dw_line_ranges(unit, list, index);
	}
}

// Of the units that have a copy of one inline function, the linker kept the first.
static struct dw_unit *find_in(struct psym_dwarf *dwarf, struct dw_unit_map *map,
			       void (*read)(struct psym_dwarf *, struct dw_range_list *),
			       uint64_t addr)
{
	if (once_begin(&map->once)) {
		struct dw_range_list list = { 0 };
		read(dwarf, &list);
		check_memory(&dwarf->main,
			     psym_dw_range_map_build(&map->map, &list, DW_LOWEST_WINS));
		once_end(&map->once);
	}
	uint32_t index = range_map_find(&map->map, addr);
	return index != DW_NO_VALUE && psym_dw_unit_open(map->units.data[index]) ?
		       map->units.data[index] :
		       NULL;
}

struct dw_unit *psym_dw_unit_for(struct psym_dwarf *dwarf, uint64_t addr)
{
	if (!is_live_code(dwarf, addr))
		return NULL;
	struct dw_unit *unit = find_in(dwarf, &dwarf->by_aranges, read_aranges, addr);
	return unit ? unit : find_in(dwarf, &dwarf->by_roots, read_roots, addr);
}
