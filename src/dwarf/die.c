// Decodes an entry's values, and looks up the strings and addresses that they stand for.
#include "dwarf/die.h"

void psym_dw_walk_skip_values(struct dw_walk *walk)
{
	const struct dw_abbrev *abbrev = walk->abbrev;
	struct psym_cursor *cur = &walk->cur;
	uint64_t pending = 0;
	for (size_t i = 0; i < abbrev->attribute_count; i++) {
		const struct dw_attribute *attribute = &abbrev->attributes[i];
		pending += attribute->gap;
		if (attribute->size != DW_SIZE_VARIES) {
			pending += attribute->size;
			continue;
		}
		cursor_skip(cur, pending);
		pending = 0;
		if (attribute->form == DW_FORM_exprloc)
			pending = min_u64(cursor_uleb(cur), INT64_MAX);
		else
			psym_dw_form_read(cur, walk->unit->format, attribute->form);
	}
	cursor_skip(cur, pending + abbrev->tail_size);
}

bool psym_dw_walk_read(struct dw_walk *walk, struct dw_die *ret)
{
	const struct dw_abbrev *abbrev = walk->abbrev;
	struct psym_cursor *cur = &walk->cur;
	ret->unit = walk->unit;
	ret->offset = walk->offset;
	ret->abbrev = abbrev;
	for (size_t i = 0; i < abbrev->attribute_count; i++) {
		const struct dw_attribute *attribute = &abbrev->attributes[i];
		struct dw_value value = { .form = attribute->form, .number = attribute->constant };
		cursor_skip(cur, attribute->gap);
		if (attribute->size > 8 || attribute->size == 3)
			value = psym_dw_form_read(cur, walk->unit->format, attribute->form);
		else if (attribute->size)
			value.number = cursor_uint(cur, attribute->size);
		ret->values[attribute->slot] = value;
	}
	cursor_skip(cur, abbrev->tail_size);
	walk->open += abbrev->has_children;
	if (cur->failed)
		psym_dw_damaged(walk->unit->file, "entry", walk->offset);
	return !cur->failed;
}

bool psym_dw_die_read(struct dw_unit *unit, uint64_t offset, struct dw_die *ret)
{
	struct dw_walk walk = walk_from(unit, offset);
	walk.offset = offset;
	return walk_next(&walk) && psym_dw_walk_read(&walk, ret);
}

static const char *string_at(struct dw_file *file, enum dw_section_id id, uint64_t offset)
{
	const char *string = file ? span_string(section_bytes(file, id), offset) : NULL;
	if (file && !string)
		psym_dw_damaged(file, "string", offset);
	return string;
}

// Reads an item of an array of addresses or offsets. UINT64_MAX if there is none.
static uint64_t table_item(struct dw_file *file, enum dw_section_id id, uint64_t base,
			   uint64_t index, uint8_t size)
{
	struct psym_cursor cur = section_cursor(file, id, base);
	cursor_array(&cur, index, size);
	uint64_t item = cursor_uint(&cur, size);
	if (cur.failed)
		psym_dw_damaged(file, "table of addresses or strings", base);
	return cur.failed ? UINT64_MAX : item;
}

const char *psym_dw_string(struct dw_unit *unit, struct dw_value value)
{
	switch (value.form) {
	case DW_FORM_string:
		return (const char *)value.bytes;
	case DW_FORM_strp:
		return string_at(unit->file, DEBUG_STR, value.number);
	case DW_FORM_line_strp:
		return string_at(unit->file, DEBUG_LINE_STR, value.number);
	case DW_FORM_strp_sup:
	case DW_FORM_GNU_strp_alt:
		return string_at(psym_dw_supplement_of(unit->file), DEBUG_STR, value.number);
	case DW_FORM_strx:
	case DW_FORM_strx1 ... DW_FORM_strx4:
	case DW_FORM_GNU_str_index:
		return string_at(unit->file, DEBUG_STR,
				 table_item(unit->file, DEBUG_STR_OFFSETS, unit->str_offsets_base,
					    value.number, unit->format.offset_size));
	default:
		return NULL;
	}
}

uint64_t psym_dw_indexed_address(struct dw_unit *unit, uint64_t index)
{
	return table_item(&unit->file->dwarf->main, DEBUG_ADDR, unit->addr_base, index,
			  unit->format.address_size);
}

bool psym_dw_die_address(const struct dw_die *die, enum dw_slot slot, uint64_t *ret)
{
	switch (die_has(die, slot) ? die->values[slot].form : 0) {
	case DW_FORM_addr:
		*ret = die->values[slot].number;
		return true;
	case DW_FORM_addrx:
	case DW_FORM_addrx1 ... DW_FORM_addrx4:
	case DW_FORM_GNU_addr_index:
		*ret = psym_dw_indexed_address(die->unit, die->values[slot].number);
		return true;
	default:
		return false;
	}
}
