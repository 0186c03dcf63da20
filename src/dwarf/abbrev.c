// Reads an abbreviation table, and works out the sizes and gaps of each kind of entry.
#include "dwarf/abbrev.h"

// Compilers write about twenty at most.
enum { MAX_ATTRIBUTES = 256 };

static enum dw_slot slot_of(uint64_t attribute)
{
	switch (attribute) {
	case DW_AT_name:
		return SLOT_NAME;
	case DW_AT_linkage_name:
	case DW_AT_MIPS_linkage_name:
		return SLOT_LINKAGE_NAME;
	case DW_AT_abstract_origin:
	case DW_AT_specification:
		return SLOT_ORIGIN;
	case DW_AT_low_pc:
		return SLOT_LOW_PC;
	case DW_AT_high_pc:
		return SLOT_HIGH_PC;
	case DW_AT_entry_pc:
		return SLOT_ENTRY_PC;
	case DW_AT_ranges:
		return SLOT_RANGES;
	case DW_AT_call_file:
		return SLOT_CALL_FILE;
	case DW_AT_call_line:
		return SLOT_CALL_LINE;
	case DW_AT_call_column:
		return SLOT_CALL_COLUMN;
	case DW_AT_GNU_discriminator:
		return SLOT_DISCRIMINATOR;
	case DW_AT_decl_file:
		return SLOT_DECL_FILE;
	case DW_AT_decl_line:
		return SLOT_DECL_LINE;
	case DW_AT_declaration:
		return SLOT_DECLARATION;
	case DW_AT_language:
		return SLOT_LANGUAGE;
	case DW_AT_comp_dir:
		return SLOT_COMP_DIR;
	case DW_AT_stmt_list:
		return SLOT_STMT_LIST;
	case DW_AT_str_offsets_base:
		return SLOT_STR_OFFSETS_BASE;
	case DW_AT_addr_base:
	case DW_AT_GNU_addr_base:
		return SLOT_ADDR_BASE;
	case DW_AT_rnglists_base:
		return SLOT_RNGLISTS_BASE;
	case DW_AT_GNU_ranges_base:
		return SLOT_GNU_RANGES_BASE;
	case DW_AT_dwo_name:
	case DW_AT_GNU_dwo_name:
		return SLOT_DWO_NAME;
	case DW_AT_GNU_dwo_id:
		return SLOT_DWO_ID;
	default:
		return SLOT_UNUSED;
	}
}

static bool read_attributes(struct dw_abbrev *abbrev, struct psym_cursor *cur,
			    struct dw_format format, struct dw_attribute attributes[MAX_ATTRIBUTES])
{
	for (int i = 0; i < MAX_ATTRIBUTES; i++) {
		uint64_t name = cursor_uleb(cur), form = cursor_uleb(cur);
		if (!name && !form)
			return !cur->failed;
		struct dw_attribute attribute = {
			.constant = form == DW_FORM_implicit_const ? (uint64_t)cursor_sleb(cur) : 1,
			.gap = abbrev->tail_size,
			.form = (uint16_t)min_u64(form, UINT16_MAX),
			.slot = (uint8_t)slot_of(name),
			.size = psym_dw_form_size(format, form),
		};
		bool is_sibling = name == DW_AT_sibling && form >= DW_FORM_ref1 &&
				  form <= DW_FORM_ref8;
		abbrev->sibling_size = is_sibling ? attribute.size : 0;
		abbrev->size_varies |= attribute.size == DW_SIZE_VARIES;
		abbrev->fixed_size += attribute.size;
		if (attribute.slot == SLOT_UNUSED && attribute.size != DW_SIZE_VARIES) {
			abbrev->tail_size += attribute.size;
			continue;
		}
		abbrev->tail_size = 0;
		abbrev->slots |= 1U << attribute.slot;
		attributes[abbrev->attribute_count++] = attribute;
	}
	return false;
}

bool psym_dw_abbrevs_read(struct dw_abbrevs *table, struct psym_cursor *cur,
			  struct dw_format format)
{
	for (uint64_t code; (code = cursor_uleb(cur));) {
		struct dw_abbrev abbrev = { .code = code };
		abbrev.tag = (uint16_t)min_u64(cursor_uleb(cur), UINT16_MAX);
		abbrev.has_children = cursor_u8(cur);
		struct dw_attribute attributes[MAX_ATTRIBUTES];
		if (!read_attributes(&abbrev, cur, format, attributes))
			return false;
		abbrev.attributes = psym_arena_copy(&table->arena, attributes,
						    abbrev.attribute_count * sizeof(*attributes));
		table->out_of_memory = !abbrev.attributes || !vector_push(&table->by_code, abbrev);
		if (table->out_of_memory)
			return false;
	}
	table->out_of_memory = !psym_sort_by_key(table->by_code.data, table->by_code.count,
						 sizeof(struct dw_abbrev));
	return !table->out_of_memory;
}

void psym_dw_abbrevs_free(struct dw_abbrevs *table)
{
	vector_free(&table->by_code);
	psym_arena_free(&table->arena);
}
