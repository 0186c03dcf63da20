// One line of kallsyms: "ADDRESS TYPE NAME", and then "[MODULE]" if it is not the image's.
#pragma once

#include "base/cursor.h"
#include "base/text.h"

// No kernel image has a hole of this size in it.
#define KALLSYMS_GAP ((uint64_t)256 << 20)

enum kallsyms_kind { KALLSYMS_CONSTANT, KALLSYMS_DATA, KALLSYMS_CODE };

struct kallsyms_line {
	uint64_t addr;
	enum kallsyms_kind kind;
	struct psym_text name, module;
};

// Converts eight hexadecimal digits at once.
static inline bool read_hex8(const char *digits, uint64_t *ret)
{
	const uint64_t each = 0x0101010101010101;
	uint64_t text = load_u64((const uint8_t *)digits, !HOST_IS_BIG_ENDIAN);
	uint64_t lower = text | 0x20 * each;
	// Adding 0x80 - N to a seven-bit byte sets its top bit if it is at least N.
	uint64_t decimal = (text + (0x80 - '0') * each) & ~(text + (0x7f - '9') * each);
	uint64_t letter = (lower + (0x80 - 'a') * each) & ~(lower + (0x7f - 'f') * each);
	uint64_t value = (text & 0x0f * each) + (letter >> 7 & each) * 9;
	value = (value | value >> 4) & 0x00ff00ff00ff00ff;
	value = (value | value >> 8) & 0x0000ffff0000ffff;
	*ret = (value | value >> 16) & 0xffffffff;
	return ((decimal | letter) & ~text & 0x80 * each) == 0x80 * each;
}

// Reads the address as a kernel writes it: 16 or 8 digits and a space. Returns its length, or 0.
static inline size_t read_usual_address(struct psym_text line, uint64_t *ret)
{
	uint64_t high, low;
	if (text_length(line) <= 8 || !read_hex8(line.pos, &high))
		return 0;
	if (line.pos[8] == ' ') {
		*ret = high;
		return 8;
	}
	if (text_length(line) <= 16 || line.pos[16] != ' ' || !read_hex8(line.pos + 8, &low))
		return 0;
	*ret = high << 32 | low;
	return 16;
}

static inline bool read_kind(struct psym_text type, enum kallsyms_kind *ret)
{
	switch (text_length(type) == 1 ? *type.pos | 0x20 : 0) {
	case 't':
	case 'w':
		*ret = KALLSYMS_CODE;
		return true;
	case 'd':
	case 'b':
		*ret = KALLSYMS_DATA;
		return true;
	case 'r':
	case 'v':
		*ret = KALLSYMS_CONSTANT;
		return true;
	default:
		return false;
	}
}

// Mapping symbols and the assembler's local labels, which lie inside functions.
static inline bool is_label(struct psym_text name)
{
	return name.pos[0] == '$' || (text_length(name) >= 2 &&
				      (!memcmp(name.pos, ".L", 2) || !memcmp(name.pos, "L0", 2)));
}

// False if the trimmed `line` is not a symbol of code or data.
static inline bool parse_kallsyms_line(struct psym_text line, bool thumb_bit,
				       struct kallsyms_line *ret)
{
	size_t digits = read_usual_address(line, &ret->addr);
	if (!digits && !text_to_hex(text_field(&line), &ret->addr))
		return false;
	line.pos += digits;
	text_skip_blanks(&line);
	if (!read_kind(text_field(&line), &ret->kind) || !text_length(line) || is_label(line))
		return false;
	if (thumb_bit && ret->kind == KALLSYMS_CODE)
		ret->addr &= ~(uint64_t)1;

	ret->module = (struct psym_text){ line.end, line.end };
	const char *bracket = line.end[-1] == ']' ? memrchr(line.pos, '[', text_length(line)) :
						    NULL;
	if (bracket && bracket > line.pos && is_blank(bracket[-1])) {
		ret->module = (struct psym_text){ bracket + 1, line.end - 1 };
		for (line.end = bracket; is_blank(line.end[-1]);)
			line.end--;
	}
	ret->name = line;
	return true;
}
