// Build ids to and from text and ELF notes.
#include "base/build_id.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/text.h"

struct psym_build_id psym_build_id_from(struct psym_span bytes)
{
	struct psym_build_id id = { 0 };
	size_t size = min_u64(bytes.size, PSYM_BUILD_ID_MAX);
	for (size_t i = 0; i < size; i++) {
		id.bytes[i] = bytes.data[i];
		if (id.bytes[i])
			id.size = (uint8_t)size;
	}
	return id;
}

static struct psym_span take_padded(struct psym_cursor *cur, uint32_t size)
{
	struct psym_span bytes = cursor_span(cur, size);
	cursor_skip(cur, min_u64(-size & 3, cursor_left(cur)));
	return bytes;
}

struct psym_span psym_whole_build_id(struct psym_span notes, bool swap)
{
	for (struct psym_cursor cur = cursor_of(notes, swap); cursor_left(&cur);) {
		uint32_t name_size = cursor_u32(&cur), size = cursor_u32(&cur);
		uint32_t type = cursor_u32(&cur);
		struct psym_span name = take_padded(&cur, name_size);
		struct psym_span content = take_padded(&cur, size);
		if (type == NT_GNU_BUILD_ID && name.size == 4 && memcmp(name.data, "GNU", 4) == 0)
			return content;
	}
	return (struct psym_span){ 0 };
}

struct psym_build_id psym_build_id_from_notes(struct psym_span notes, bool swap)
{
	return psym_build_id_from(psym_whole_build_id(notes, swap));
}

static char *write_hex(struct psym_span bytes, char *text)
{
	char *end = text;
	for (size_t i = 0; i < bytes.size; i++) {
		*end++ = "0123456789abcdef"[bytes.data[i] >> 4];
		*end++ = "0123456789abcdef"[bytes.data[i] & 15];
	}
	*end = '\0';
	return text;
}

char *psym_hex_string(struct psym_span bytes)
{
	char *text = malloc(2 * bytes.size + 1);
	return text ? write_hex(bytes, text) : NULL;
}

char *psym_build_id_format(const struct psym_build_id *id, char text[PSYM_BUILD_ID_TEXT])
{
	return write_hex((struct psym_span){ id->bytes, id->size }, text);
}

bool psym_build_id_parse(const char *text, struct psym_build_id *ret)
{
	size_t length = strlen(text);
	if (!length || length % 2 || length >= PSYM_BUILD_ID_TEXT)
		return false;
	struct psym_build_id id = { .size = (uint8_t)(length / 2) };
	for (size_t i = 0; i < id.size; i++) {
		int high = hex_digit(text[2 * i]), low = hex_digit(text[2 * i + 1]);
		if (high < 0 || low < 0)
			return false;
		id.bytes[i] = (uint8_t)(high << 4 | low);
	}
	*ret = id;
	return true;
}
