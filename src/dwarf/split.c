// Split DWARF: from a skeleton unit to its entries, in a .dwo file or a .dwp package.
#include "dwarf/unit.h"

enum { MAX_PACKAGE_COLUMNS = 16 };

// A package's .debug_cu_index.
struct package_index {
	uint32_t version, column_count, slot_count;
	struct psym_span ids, rows, columns, offsets, sizes;
	bool swap;
};

static bool read_index(const struct psym_elf *package, struct package_index *index)
{
	struct psym_cursor cur = cursor_of(
		psym_elf_section_data(package, psym_elf_section(package, ".debug_cu_index")),
		package->swap);
	// Version 2 is four bytes wide, and version 5 two bytes and padding.
	index->version = cursor_u32(&cur) == 2 ? 2 : 5;
	index->column_count = cursor_u32(&cur);
	uint64_t cell_count = (uint64_t)cursor_u32(&cur) * index->column_count;
	index->slot_count = cursor_u32(&cur);
	index->ids = cursor_array(&cur, index->slot_count, 8);
	index->rows = cursor_array(&cur, index->slot_count, 4);
	index->columns = cursor_array(&cur, index->column_count, 4);
	index->offsets = cursor_array(&cur, cell_count, 4);
	index->sizes = cursor_array(&cur, cell_count, 4);
	index->swap = package->swap;
	return !cur.failed && index->column_count <= MAX_PACKAGE_COLUMNS;
}

static uint32_t index_item(const struct package_index *index, struct psym_span array, uint64_t item)
{
	return item < array.size / 4 ? load_u32(array.data + item * 4, index->swap) : 0;
}

// Rows count from 1; 0 is none.
static uint32_t find_row(const struct package_index *index, uint64_t id)
{
	uint64_t mask = index->slot_count - 1, slot = id & mask, step = (id >> 32 & mask) | 1;
	for (uint32_t tries = 0; tries < index->slot_count; tries++, slot = (slot + step) & mask) {
		uint32_t row = index_item(index, index->rows, slot);
		if (!row || load_u64(index->ids.data + slot * 8, index->swap) == id)
			return row;
	}
	return 0;
}

// Narrows the sections of `file`, which no other thread knows yet, to one row's parts.
static void select_row(struct dw_file *file, const struct package_index *index, uint32_t row)
{
	for (uint32_t column = 0; column < index->column_count; column++) {
		uint32_t kind = index_item(index, index->columns, column);
		enum dw_section_id id;
		if (kind == DW_SECT_INFO)
			id = DEBUG_INFO;
		else if (kind == DW_SECT_ABBREV)
			id = DEBUG_ABBREV;
		else if (kind == DW_SECT_STR_OFFSETS)
			id = DEBUG_STR_OFFSETS;
		else if (kind == DW_SECT_RNGLISTS && index->version == 5)
			id = DEBUG_RNGLISTS;
		else
			continue;
		uint64_t cell = (uint64_t)(row - 1) * index->column_count + column;
		file->sections[id].bytes = span_slice(section_bytes(file, id),
						      index_item(index, index->offsets, cell),
						      index_item(index, index->sizes, cell));
	}
}

static struct dw_file *add_split_file(struct dw_unit *skeleton, const struct psym_elf *elf)
{
	struct psym_dwarf *dwarf = skeleton->file->dwarf;
	AUTO_FREE struct dw_file *file = malloc(sizeof(*file));
	if (!check_memory(skeleton->file, file))
		return NULL;
	*file = (struct dw_file){ .dwarf = dwarf, .elf = elf, .skeleton = skeleton };
	pthread_mutex_lock(&dwarf->lock);
	bool added = vector_push(&dwarf->split_files, file);
	pthread_mutex_unlock(&dwarf->lock);
	return check_memory(skeleton->file, added) ? take_ptr(file) : NULL;
}

static struct dw_unit *find_split_unit(struct dw_file *file)
{
	psym_dw_list_units(file);
	vector_for_each(entry, &file->directory)
		if (psym_dw_unit_open(entry->unit) &&
		    entry->unit->dwo_id == file->skeleton->dwo_id) {
			psym_dw_report_match(file->dwarf, file->elf, true);
			return entry->unit;
		}
	psym_dw_report_match(file->dwarf, file->elf, false);
	return NULL;
}

static struct dw_unit *load_from_package(struct dw_unit *skeleton)
{
	const struct psym_dwarf_files *finder = &skeleton->file->dwarf->finder;
	const struct psym_elf *package = finder->package ? finder->package(finder->context) : NULL;
	struct package_index index;
	if (!package || !read_index(package, &index))
		return NULL;
	uint32_t row = find_row(&index, skeleton->dwo_id);
	struct dw_file *file = row ? add_split_file(skeleton, package) : NULL;
	if (!file)
		return NULL;
	select_row(file, &index, row);
	return find_split_unit(file);
}

static struct dw_unit *load_split_unit(struct dw_unit *skeleton)
{
	struct dw_die root;
	if (!psym_dw_die_read(skeleton, skeleton->root_offset, &root) ||
	    !die_has(&root, SLOT_DWO_NAME))
		return NULL;
	struct dw_unit *packaged = load_from_package(skeleton);
	const struct psym_dwarf_files *finder = &skeleton->file->dwarf->finder;
	const char *name = die_string(&root, SLOT_DWO_NAME);
	if (packaged || !name || !finder->dwo)
		return packaged;
	const struct psym_elf *elf =
		finder->dwo(finder->context, die_string(&root, SLOT_COMP_DIR), name);
	struct dw_file *file = elf ? add_split_file(skeleton, elf) : NULL;
	return file ? find_split_unit(file) : NULL;
}

struct dw_unit *psym_dw_full_unit(struct dw_unit *unit)
{
	if (once_begin(&unit->split_once)) {
		unit->split = load_split_unit(unit);
		once_end(&unit->split_once);
	}
	return unit->split ? unit->split : unit;
}
