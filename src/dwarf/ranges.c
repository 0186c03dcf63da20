// The code of an entry: a pair of addresses, or a list in .debug_ranges or .debug_rnglists.
#include "dwarf/die.h"

// Entries share lists, but not so much that one map needs more than the section's size and this.
enum { SPARE_ENTRIES = 1 << 20 };

struct list_reader {
	struct dw_unit *unit;
	struct dw_range_list *list;
	uint32_t value;
	uint64_t base;
	bool base_discarded;
};

static void add(struct list_reader *reader, uint64_t start, uint64_t end)
{
	const struct psym_dwarf *dwarf = reader->unit->file->dwarf;
	if (is_live_code(dwarf, start))
		range_list_add(reader->list, start, min_u64(end, dwarf->code_end), reader->value);
}

// Offsets from a discarded function could reach as far as live code.
static void add_relative(struct list_reader *reader, uint64_t start, uint64_t end)
{
	if (!reader->base_discarded)
		add(reader, reader->base + start, reader->base + end);
}

static void set_base(struct list_reader *reader, uint64_t base)
{
	reader->base = base;
	reader->base_discarded = !is_live_code(reader->unit->file->dwarf, base);
}

// These two read one entry, and return false at the end of the list.
static bool read_old_entry(struct list_reader *reader, struct psym_cursor *cur)
{
	uint8_t size = reader->unit->format.address_size;
	uint64_t start = cursor_uint(cur, size), end = cursor_uint(cur, size);
	if (start == UINT64_MAX >> (64 - 8 * size)) {
		set_base(reader, end);
		// LLVM also goes back to absolute addresses in this way.
		reader->base_discarded &= end != 0 || reader->unit->base_addr != 0;
	} else {
		add_relative(reader, start, end);
	}
	return start || end;
}

static bool read_entry(struct list_reader *reader, struct psym_cursor *cur)
{
	struct dw_unit *unit = reader->unit;
	uint8_t kind = cursor_u8(cur), size = unit->format.address_size;
	uint64_t first;
	switch (kind) {
	case DW_RLE_end_of_list:
		return false;
	case DW_RLE_offset_pair:
		first = cursor_uleb(cur);
		add_relative(reader, first, cursor_uleb(cur));
		return true;
	case DW_RLE_base_addressx ... DW_RLE_startx_length:
		first = psym_dw_indexed_address(unit, cursor_uleb(cur));
		break;
	case DW_RLE_base_address ... DW_RLE_start_length:
		first = cursor_uint(cur, size);
		break;
	default:
		cursor_fail(cur);
		return false;
	}
	if (kind == DW_RLE_base_addressx || kind == DW_RLE_base_address)
		set_base(reader, first);
	else if (kind == DW_RLE_startx_endx)
		add(reader, first, psym_dw_indexed_address(unit, cursor_uleb(cur)));
	else if (kind == DW_RLE_start_end)
		add(reader, first, cursor_uint(cur, size));
	else
		add(reader, first, first + cursor_uleb(cur));
	return true;
}

static uint64_t list_offset(struct dw_unit *unit, struct dw_value link)
{
	if (link.form != DW_FORM_rnglistx)
		return link.number + (unit->file->skeleton ? unit->gnu_ranges_base : 0);
	struct psym_cursor cur = section_cursor(unit->file, DEBUG_RNGLISTS, unit->rnglists_base);
	cursor_array(&cur, link.number, unit->format.offset_size);
	uint64_t offset = cursor_uint(&cur, unit->format.offset_size);
	return cur.failed ? UINT64_MAX : unit->rnglists_base + offset;
}

static void read_list(struct list_reader *reader, struct dw_value link)
{
	struct dw_unit *unit = reader->unit;
	bool old = unit->format.version < 5;
	struct dw_file *file = old ? &unit->file->dwarf->main : unit->file;
	enum dw_section_id id = old ? DEBUG_RANGES : DEBUG_RNGLISTS;
	uint64_t offset = list_offset(unit, link);
	uint64_t limit = section_bytes(file, id).size + SPARE_ENTRIES;
	struct psym_cursor cur = section_cursor(file, id, offset);
	do {
		if (++reader->list->entries_read > limit)
			cursor_fail(&cur);
	} while (old ? read_old_entry(reader, &cur) : read_entry(reader, &cur));
	if (cur.failed)
		psym_dw_damaged(file, "range list", offset);
}

void psym_dw_die_ranges(const struct dw_die *die, struct dw_range_list *list, uint32_t value)
{
	struct list_reader reader = { die->unit, list, value, die->unit->base_addr, false };
	uint64_t start, end;
	if (die_has(die, SLOT_RANGES)) {
		read_list(&reader, die->values[SLOT_RANGES]);
	} else if (psym_dw_die_address(die, SLOT_LOW_PC, &start)) {
		if (!psym_dw_die_address(die, SLOT_HIGH_PC, &end))
			end = start + die_number(die, SLOT_HIGH_PC);
		add(&reader, start, end);
	}
}
