// The size and the decoding of each DW_FORM.
#include "dwarf/form.h"

uint8_t psym_dw_form_size(struct dw_format format, uint64_t form)
{
	switch (form) {
	case DW_FORM_flag_present:
	case DW_FORM_implicit_const:
		return 0;
	case DW_FORM_data1:
	case DW_FORM_flag:
	case DW_FORM_ref1:
	case DW_FORM_strx1:
	case DW_FORM_addrx1:
		return 1;
	case DW_FORM_data2:
	case DW_FORM_ref2:
	case DW_FORM_strx2:
	case DW_FORM_addrx2:
		return 2;
	case DW_FORM_strx3:
	case DW_FORM_addrx3:
		return 3;
	case DW_FORM_data4:
	case DW_FORM_ref4:
	case DW_FORM_ref_sup4:
	case DW_FORM_strx4:
	case DW_FORM_addrx4:
		return 4;
	case DW_FORM_data8:
	case DW_FORM_ref8:
	case DW_FORM_ref_sig8:
	case DW_FORM_ref_sup8:
		return 8;
	case DW_FORM_data16:
		return 16;
	case DW_FORM_addr:
		return format.address_size;
	case DW_FORM_ref_addr:
		return format.version == 2 ? format.address_size : format.offset_size;
	case DW_FORM_strp:
	case DW_FORM_line_strp:
	case DW_FORM_strp_sup:
	case DW_FORM_sec_offset:
	case DW_FORM_GNU_ref_alt:
	case DW_FORM_GNU_strp_alt:
		return format.offset_size;
	default:
		return DW_SIZE_VARIES;
	}
}

static uint64_t read_fixed(struct psym_cursor *cur, uint8_t size)
{
	if (size != 3)
		return size ? cursor_uint(cur, size) : 1;
	uint64_t first = cursor_u8(cur), rest = cursor_u16(cur);
	return cur->swap != HOST_IS_BIG_ENDIAN ? first << 16 | rest : rest << 8 | first;
}

struct dw_value psym_dw_form_read(struct psym_cursor *cur, struct dw_format format, uint64_t form)
{
	if (form == DW_FORM_indirect)
		form = cursor_uleb(cur);
	struct dw_value value = { .form = (uint16_t)form };
	switch (form) {
	case DW_FORM_string:
		value.bytes = (const uint8_t *)cursor_string(cur);
		break;
	case DW_FORM_data16:
		value.bytes = cursor_take(cur, 16);
		break;
	case DW_FORM_block1:
		cursor_skip(cur, cursor_u8(cur));
		break;
	case DW_FORM_block2:
		cursor_skip(cur, cursor_u16(cur));
		break;
	case DW_FORM_block4:
		cursor_skip(cur, cursor_u32(cur));
		break;
	case DW_FORM_block:
	case DW_FORM_exprloc:
		cursor_skip(cur, cursor_uleb(cur));
		break;
	case DW_FORM_sdata:
		value.number = (uint64_t)cursor_sleb(cur);
		break;
	case DW_FORM_udata:
	case DW_FORM_ref_udata:
	case DW_FORM_strx:
	case DW_FORM_addrx:
	case DW_FORM_loclistx:
	case DW_FORM_rnglistx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_GNU_str_index:
		value.number = cursor_uleb(cur);
		break;
	default:
		value.number = read_fixed(cur, psym_dw_form_size(format, form));
	}
	return value;
}
