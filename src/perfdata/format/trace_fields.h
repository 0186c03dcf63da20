// The fields of a tracepoint, as its `format` file declares them, and their values in a payload.
//
//	field:pid_t pid;		offset:8;	size:4;	signed:1;
//	field:char comm[16];		offset:12;	size:16;	signed:0;
//	field:__data_loc char[] path;	offset:28;	size:4;	signed:0;
//
// A __data_loc field holds the length and offset of bytes that lie further on in the payload.
#pragma once

#include "base/text.h"
#include "base/vector.h"

enum psym_field_kind {
	PSYM_FIELD_NUMBER,
	PSYM_FIELD_ARRAY, // with size 0, it is the rest of the payload
	PSYM_FIELD_DATA_LOC,
	PSYM_FIELD_REL_LOC, // its offset counts from the field's end
};

// An integer type of C.
struct psym_trace_type {
	uint8_t size; // 0 if it is not known
	bool is_signed;
};

struct psym_trace_field {
	struct psym_text name;
	enum psym_field_kind kind;
	uint16_t offset, size;
	struct psym_trace_type type; // of an array, that of its items
	bool is_text; // an array of char
	bool is_pointer;
	bool is_address; // a pointer or a long
};

// It points into the `format` file.
struct psym_trace_fields {
	VECTOR(struct psym_trace_field) items;
	size_t common_count; // those that every event has come first
	struct psym_text print_format; // what follows "print fmt:"
	bool big_endian;
	uint8_t long_size;
};

// A malformed file gives no items. False without memory. The caller frees `items` in any case.
MUST_CHECK bool psym_trace_fields_parse(struct psym_text format, bool big_endian,
					unsigned int long_size, struct psym_trace_fields *ret);

// NULL if there is none.
const struct psym_trace_field *psym_trace_fields_find(const struct psym_trace_fields *fields,
						      struct psym_text name);

// What a field holds, or points to. No data if that lies outside the payload.
struct psym_span psym_trace_field_bytes(const struct psym_trace_fields *fields,
					const struct psym_trace_field *field,
					struct psym_span payload);

// The integer at `bytes`, extended to 64 bits as its type says.
uint64_t psym_trace_read(const struct psym_trace_fields *fields, const uint8_t *bytes,
			 struct psym_trace_type type);

// The type that words such as "const unsigned short" or "u32" name.
struct psym_trace_type psym_trace_type_of(struct psym_text words, uint8_t long_size);

// `value` as a cast to `type` leaves it.
static inline uint64_t trace_convert(uint64_t value, struct psym_trace_type type)
{
	unsigned int unused = type.size ? 64 - 8 * type.size : 0;
	return type.is_signed ? (uint64_t)((int64_t)(value << unused) >> unused) :
				value << unused >> unused;
}

static inline bool is_word_char(char c)
{
	return c == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');
}

// Takes `expected`, if the text starts with it.
static inline bool trace_take(struct psym_text *text, const char *expected)
{
	size_t length = strlen(expected);
	if (text_length(*text) < length || memcmp(text->pos, expected, length) != 0)
		return false;
	text->pos += length;
	return true;
}

// Takes an identifier or a number. It is empty if the text starts with neither.
static inline struct psym_text trace_take_word(struct psym_text *text)
{
	const char *start = text->pos;
	while (text->pos < text->end && is_word_char(*text->pos))
		text->pos++;
	return (struct psym_text){ start, text->pos };
}
