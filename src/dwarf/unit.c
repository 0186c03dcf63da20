// The units of a file: finding them, and reading what their entries depend on.
#include "dwarf/unit.h"

struct shared_abbrevs {
	struct psym_once once;
	bool usable;
	struct dw_abbrevs table;
};

// The item with that key, which starts as a copy of `initial`. NULL without memory.
static void *find_or_add(struct dw_file *file, struct psym_table *table, uint64_t key,
			 const void *initial, size_t size)
{
	pthread_mutex_lock(&file->dwarf->lock);
	void *item = table_pointer(table, key);
	if (!item) {
		item = psym_arena_copy(&file->arena, initial, size);
		if (item && !psym_table_set_pointer(table, key, item))
			item = NULL;
	}
	pthread_mutex_unlock(&file->dwarf->lock);
	check_memory(file, item);
	return item;
}

struct dw_unit *psym_dw_unit_at(struct dw_file *file, uint64_t offset)
{
	struct dw_unit unit = { .file = file, .offset = offset };
	return find_or_add(file, &file->units, offset, &unit, sizeof(unit));
}

static const struct dw_abbrevs *abbrevs_at(struct dw_file *file, uint64_t offset,
					   struct dw_format format)
{
	struct psym_span section = section_bytes(file, DEBUG_ABBREV);
	if (offset >= section.size)
		return NULL;
	uint64_t key = offset << 3 | (format.version == 2) << 2 | (format.offset_size == 8) << 1 |
		       (format.address_size == 8);
	struct shared_abbrevs *shared = find_or_add(file, &file->abbrev_tables, key,
						    &(struct shared_abbrevs){ 0 }, sizeof(*shared));
	if (shared && once_begin(&shared->once)) {
		struct psym_cursor cur = section_cursor(file, DEBUG_ABBREV, offset);
		shared->usable = section_spend(file, DEBUG_ABBREV, 0) &&
				 psym_dw_abbrevs_read(&shared->table, &cur, format);
		check_memory(file, !shared->table.out_of_memory);
		section_spend(file, DEBUG_ABBREV, (uint64_t)(cur.pos - section.data) - offset);
		once_end(&shared->once);
	}
	return shared && shared->usable ? &shared->table : NULL;
}

enum header { HEADER_DAMAGED, HEADER_OF_TYPE, HEADER_READ };

static enum header read_header(struct dw_unit *unit)
{
	struct dw_format *format = &unit->format;
	struct psym_cursor section = section_cursor(unit->file, DEBUG_INFO, unit->offset);
	struct psym_cursor cur = cursor_dwarf_unit(&section, &format->offset_size);
	format->version = (uint8_t)min_u64(cursor_u16(&cur), UINT8_MAX);
	uint8_t type = DW_UT_compile;
	if (format->version >= 5) {
		type = cursor_u8(&cur);
		format->address_size = cursor_u8(&cur);
	}
	uint64_t abbrev_offset = cursor_uint(&cur, format->offset_size);
	if (format->version < 5)
		format->address_size = cursor_u8(&cur);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->dwo_id = cursor_u64(&cur);
	if (cur.failed || format->version < 2 || format->version > 5 ||
	    (format->address_size != 4 && format->address_size != 8))
		return HEADER_DAMAGED;
	if (type == DW_UT_type || type == DW_UT_split_type)
		return HEADER_OF_TYPE;
	const uint8_t *start = section_bytes(unit->file, DEBUG_INFO).data;
	unit->info = (struct psym_span){ start, (size_t)(cur.end - start) };
	unit->root_offset = (uint64_t)(cur.pos - start);
	unit->abbrevs = abbrevs_at(unit->file, abbrev_offset, *format);
	return unit->abbrevs ? HEADER_READ : HEADER_DAMAGED;
}

// A split unit's own tables start right after their headers, and its addresses are the skeleton's.
static void inherit_bases(struct dw_unit *unit, const struct dw_unit *skeleton)
{
	unit->base_addr = skeleton->base_addr;
	unit->addr_base = skeleton->addr_base;
	if (unit->format.version < 5) {
		unit->gnu_ranges_base = skeleton->gnu_ranges_base;
		return;
	}
	uint64_t length_size = unit->format.offset_size == 8 ? 12 : 4;
	unit->str_offsets_base = length_size + 4;
	unit->rnglists_base = length_size + 8;
}

static bool read_root(struct dw_unit *unit)
{
	struct dw_die root;
	if (!psym_dw_die_read(unit, unit->root_offset, &root))
		return false;
	unit->language = (uint16_t)die_number(&root, SLOT_LANGUAGE);
	if (die_has(&root, SLOT_DWO_ID))
		unit->dwo_id = die_number(&root, SLOT_DWO_ID);
	if (unit->file->skeleton) {
		inherit_bases(unit, unit->file->skeleton);
		return true;
	}
	unit->addr_base = die_number(&root, SLOT_ADDR_BASE);
	unit->str_offsets_base = die_number(&root, SLOT_STR_OFFSETS_BASE);
	unit->rnglists_base = die_number(&root, SLOT_RNGLISTS_BASE);
	unit->gnu_ranges_base = die_number(&root, SLOT_GNU_RANGES_BASE);
	psym_dw_die_address(&root, SLOT_LOW_PC, &unit->base_addr);
	return true;
}

bool psym_dw_unit_open(struct dw_unit *unit)
{
	if (once_begin(&unit->open_once)) {
		enum header header = read_header(unit);
		if (header == HEADER_DAMAGED)
			psym_dw_damaged(unit->file, "unit", unit->offset);
		unit->usable = header == HEADER_READ && read_root(unit);
		once_end(&unit->open_once);
	}
	return unit->usable;
}

static void read_directory(struct dw_file *file)
{
	struct psym_span info = section_bytes(file, DEBUG_INFO);
	struct psym_cursor cur = cursor_of(info, file->elf->swap);
	while (cursor_left(&cur)) {
		struct dw_unit_entry entry = { .offset = (uint64_t)(cur.pos - info.data) };
		uint8_t offset_size;
		struct psym_cursor contents = cursor_dwarf_unit(&cur, &offset_size);
		if (!cur.failed && !cursor_left(&contents))
			continue; // padding
		entry.unit = cur.failed ? NULL : psym_dw_unit_at(file, entry.offset);
		if (!entry.unit || !check_memory(file, vector_push(&file->directory, entry))) {
			psym_dw_damaged(file, "unit", entry.offset);
			return;
		}
	}
}

void psym_dw_list_units(struct dw_file *file)
{
	if (once_begin(&file->directory_once)) {
		read_directory(file);
		once_end(&file->directory_once);
	}
}

// The open unit that holds `offset`, or NULL.
static struct dw_unit *unit_holding(struct dw_file *file, uint64_t offset)
{
	psym_dw_list_units(file);
	size_t count = count_keys_up_to(file->directory.data, file->directory.count,
					sizeof(struct dw_unit_entry), offset);
	struct dw_unit *unit = count ? file->directory.data[count - 1].unit : NULL;
	return unit && psym_dw_unit_open(unit) ? unit : NULL;
}

bool psym_dw_die_follow(struct dw_die *die)
{
	if (!die_has(die, SLOT_ORIGIN))
		return false;
	struct dw_unit *unit = die->unit;
	uint64_t offset = die->values[SLOT_ORIGIN].number;
	switch (die->values[SLOT_ORIGIN].form) {
	case DW_FORM_ref1 ... DW_FORM_ref_udata:
		offset = add_saturated(offset, unit->offset);
		break;
	case DW_FORM_ref_addr:
		if (offset < unit->offset || offset >= unit->info.size)
			unit = unit_holding(unit->file, offset);
		break;
	case DW_FORM_ref_sup4:
	case DW_FORM_ref_sup8:
	case DW_FORM_GNU_ref_alt: {
		struct dw_file *supplement = psym_dw_supplement_of(unit->file);
		unit = supplement ? unit_holding(supplement, offset) : NULL;
		break;
	}
	default:
		return false;
	}
	return unit && offset >= unit->root_offset && psym_dw_die_read(unit, offset, die);
}

void psym_dw_file_free(struct dw_file *file)
{
	table_for_each(slot, &file->abbrev_tables)
		psym_dw_abbrevs_free(&((struct shared_abbrevs *)slot->pointer)->table);
	for (int id = 0; id < DEBUG_SECTION_COUNT; id++)
		if (file->sections[id].owned)
			free((void *)file->sections[id].bytes.data);
	psym_table_free(&file->abbrev_tables);
	psym_table_free(&file->units);
	vector_free(&file->directory);
	psym_arena_free(&file->arena);
}
