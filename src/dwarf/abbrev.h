// Abbreviation tables, compiled so that an entry can be passed over without decoding it.
#pragma once

#include "base/arena.h"
#include "base/sort.h"
#include "base/vector.h"
#include "dwarf/form.h"

// The attributes that we read. A standard attribute and its GNU forerunner share a slot.
enum dw_slot {
	SLOT_NAME,
	SLOT_LINKAGE_NAME,
	SLOT_ORIGIN, // abstract origin or specification
	SLOT_LOW_PC,
	SLOT_HIGH_PC,
	SLOT_ENTRY_PC,
	SLOT_RANGES,
	SLOT_CALL_FILE,
	SLOT_CALL_LINE,
	SLOT_CALL_COLUMN,
	SLOT_DISCRIMINATOR,
	SLOT_DECL_FILE,
	SLOT_DECL_LINE,
	SLOT_DECLARATION,
	SLOT_LANGUAGE,
	SLOT_COMP_DIR,
	SLOT_STMT_LIST,
	SLOT_STR_OFFSETS_BASE,
	SLOT_ADDR_BASE,
	SLOT_RNGLISTS_BASE,
	SLOT_GNU_RANGES_BASE,
	SLOT_DWO_NAME,
	SLOT_DWO_ID,
	SLOT_UNUSED,
};

// An attribute that we read or whose size varies. The others are only counted in `gap`.
struct dw_attribute {
	uint64_t constant; // for DW_FORM_implicit_const
	uint16_t gap; // bytes since the end of the last one
	uint16_t form;
	uint8_t slot;
	uint8_t size; // or DW_SIZE_VARIES
};

struct dw_abbrev {
	uint64_t code;
	const struct dw_attribute *attributes;
	uint32_t slots; // a bit for each that is present
	uint16_t tag;
	uint16_t attribute_count;
	uint16_t tail_size; // bytes after the last of `attributes`
	uint16_t fixed_size; // of all the values, unless `size_varies`
	uint8_t sibling_size; // if the last value is a reference to the next sibling; else 0
	bool size_varies, has_children;
};

// All zeros is an empty table.
struct dw_abbrevs {
	VECTOR(struct dw_abbrev) by_code;
	struct psym_arena arena;
	bool out_of_memory; // which is why reading failed
};

// False if it is damaged, or without memory.
bool psym_dw_abbrevs_read(struct dw_abbrevs *table, struct psym_cursor *cur,
			  struct dw_format format);
void psym_dw_abbrevs_free(struct dw_abbrevs *table);

// NULL if there is none.
static inline const struct dw_abbrev *abbrev_find(const struct dw_abbrevs *table, uint64_t code)
{
	const struct dw_abbrev *all = table->by_code.data;
	if (likely(code - 1 < table->by_code.count && all[code - 1].code == code))
		return &all[code - 1];
	size_t count = count_keys_up_to(all, table->by_code.count, sizeof(*all), code);
	return count && all[count - 1].code == code ? &all[count - 1] : NULL;
}

static inline bool abbrev_has(const struct dw_abbrev *abbrev, enum dw_slot slot)
{
	return abbrev->slots >> slot & 1;
}

static inline bool abbrev_has_code(const struct dw_abbrev *abbrev)
{
	return abbrev_has(abbrev, SLOT_HIGH_PC) || abbrev_has(abbrev, SLOT_RANGES);
}
