// The encodings of attribute values, which entries and line tables share.
#pragma once

#include "base/cursor.h"
#include "dwarf/constants.h"

// What the size of a form depends on.
struct dw_format {
	uint8_t version, offset_size, address_size;
};

struct dw_value {
	uint16_t form;
	union {
		uint64_t number;
		const uint8_t *bytes; // for DW_FORM_string and DW_FORM_data16
	};
};

enum { DW_SIZE_VARIES = UINT8_MAX };

// In bytes, or DW_SIZE_VARIES, as also for a form that is unknown.
uint8_t psym_dw_form_size(struct dw_format format, uint64_t form);

// Passes over the contents of a block. An unknown form fails the cursor.
struct dw_value psym_dw_form_read(struct psym_cursor *cur, struct dw_format format, uint64_t form);

// Reads the length that starts a unit or a table, and gives a cursor on what it covers.
static inline struct psym_cursor cursor_dwarf_unit(struct psym_cursor *cur, uint8_t *offset_size)
{
	uint64_t length = cursor_u32(cur);
	*offset_size = length == UINT32_MAX ? 8 : 4;
	return cursor_sub(cur, length == UINT32_MAX ? cursor_u64(cur) : length);
}
