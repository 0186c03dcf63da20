// Scans line-based text files: kallsyms, perf maps, probe definitions, address lists.
//
// Line ends may be LF or CRLF and the last may be missing; blank lines and a UTF-8 byte order
// mark are passed over; fields are parted by spaces or tabs.
#pragma once

#include "base/util.h"

struct psym_text {
	const char *pos, *end;
};

static inline size_t text_length(struct psym_text text)
{
	return (size_t)(text.end - text.pos);
}

static inline struct psym_text text_of(struct psym_span span)
{
	const char *start = span.size ? (const char *)span.data : "";
	size_t mark = span.size >= 3 && memcmp(start, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
	return (struct psym_text){ start + mark, start + span.size };
}

static inline struct psym_text text_of_string(const char *string)
{
	return text_of((struct psym_span){ (const uint8_t *)string, strlen(string) });
}

static inline bool text_equals(struct psym_text text, const char *string)
{
	return text_length(text) == strlen(string) && memcmp(text.pos, string, strlen(string)) == 0;
}

static inline bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static inline void text_skip_blanks(struct psym_text *text)
{
	while (text->pos < text->end && is_blank(*text->pos))
		text->pos++;
}

// Takes the next line that is not blank, trimmed at both ends. False at the end.
static inline bool text_line(struct psym_text *text, struct psym_text *line)
{
	while (text->pos < text->end) {
		const char *newline = memchr(text->pos, '\n', text_length(*text));
		*line = (struct psym_text){ text->pos, newline ? newline : text->end };
		text->pos = newline ? newline + 1 : text->end;
		text_skip_blanks(line);
		while (line->end > line->pos && is_blank(line->end[-1]))
			line->end--;
		if (line->pos < line->end)
			return true;
	}
	return false;
}

// Takes the next field of a line and the blanks after it. It is empty at the line's end.
static inline struct psym_text text_field(struct psym_text *line)
{
	struct psym_text field = { line->pos, line->pos };
	while (field.end < line->end && !is_blank(*field.end))
		field.end++;
	line->pos = field.end;
	text_skip_blanks(line);
	return field;
}

// -1 if `c` is no hexadecimal digit.
static inline int hex_digit(char c)
{
	unsigned int digit = (unsigned char)c - (unsigned int)'0';
	unsigned int letter = ((unsigned char)c | 0x20U) - 'a';
	return digit < 10 ? (int)digit : letter < 6 ? (int)letter + 10 : -1;
}

// Reads all of `field` as a hexadecimal number, in either case, with or without 0x.
static inline bool text_to_hex(struct psym_text field, uint64_t *ret)
{
	if (text_length(field) > 2 && field.pos[0] == '0' && (field.pos[1] | 0x20) == 'x')
		field.pos += 2;
	uint64_t value = 0;
	for (const char *c = field.pos; c < field.end; c++) {
		int digit = hex_digit(*c);
		if (digit < 0 || value >> 60)
			return false;
		value = value << 4 | (unsigned int)digit;
	}
	*ret = value;
	return field.pos < field.end;
}

// Reads all of `field` as a decimal number.
static inline bool text_to_decimal(struct psym_text field, uint64_t *ret)
{
	uint64_t value = 0;
	for (const char *c = field.pos; c < field.end; c++)
		if (*c < '0' || *c > '9' || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, (uint64_t)(*c - '0'), &value))
			return false;
	*ret = value;
	return field.pos < field.end;
}

// A number from 0 to 100, which a % may follow. The text must lie in a terminated string.
static inline bool text_to_percent(struct psym_text text, double *ret)
{
	char *end;
	double value = strtod(text.pos, &end);
	if (end == text.pos || end + (*end == '%') != text.end || !(value >= 0 && value <= 100))
		return false;
	*ret = value;
	return true;
}

// Whether `word` is in a list of words that blanks part.
static inline bool text_in_list(struct psym_text word, const char *list)
{
	for (struct psym_text rest = text_of_string(list); text_length(rest);) {
		struct psym_text listed = text_field(&rest);
		if (text_length(listed) == text_length(word) &&
		    memcmp(listed.pos, word.pos, text_length(word)) == 0)
			return true;
	}
	return false;
}

static inline bool word_in_list(const char *word, const char *list)
{
	return text_in_list(text_of_string(word), list);
}
