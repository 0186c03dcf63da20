// Writes JSON into a buffer. Every value is a member with a `name` of our own, which is not
// escaped, or with NULL for that an item of an array.
//
//	json_begin(out, '{');
//	json_unsigned(out, "version", 1);
//	json_open(out, "names", '[');
//	json_string(out, NULL, name);
//	json_close(out, ']');
//	json_end(out, '}');
//
// The buffer's last byte tells whether a comma is due, so there is no state, and text that was
// written earlier can be pasted in. An empty buffer is taken to follow a value: it may be flushed
// after any value, but not just after a bracket has been opened.
#pragma once

#include "base/escape.h"

// Starts a document, or a piece that is to be pasted in.
static inline void json_begin(struct psym_buf *out, char bracket)
{
	buf_char(out, bracket);
}

// Ends a document, and its line.
static inline void json_end(struct psym_buf *out, char bracket)
{
	buf_bytes(out, (const char[]){ bracket, '\n' }, 2);
}

// Writes what comes before a value, which the caller then writes.
static inline __attribute__((always_inline)) void json_member(struct psym_buf *out,
							      const char *name)
{
	size_t length = name ? strlen(name) : 0;
	char *to = buf_reserve(out, length + strlen(",\"\":"));
	if (!to)
		return;
	if (!out->size || (to[-1] != '{' && to[-1] != '[' && to[-1] != '\n'))
		*to++ = ',';
	if (name) {
		*to++ = '"';
		to = mempcpy(to, name, length);
		*to++ = '"';
		*to++ = ':';
	}
	buf_commit(out, to);
}

// Puts the next value on a new line.
static inline void json_line(struct psym_buf *out)
{
	json_member(out, NULL);
	buf_char(out, '\n');
}

static inline void json_open(struct psym_buf *out, const char *name, char bracket)
{
	json_member(out, name);
	buf_char(out, bracket);
}

static inline void json_close(struct psym_buf *out, char bracket)
{
	buf_char(out, bracket);
}

// NULL becomes null.
static inline void json_string(struct psym_buf *out, const char *name, const char *value)
{
	json_member(out, name);
	psym_escape_json(out, value);
}

static inline void json_null(struct psym_buf *out, const char *name)
{
	json_string(out, name, NULL);
}

static inline void json_bool(struct psym_buf *out, const char *name, bool value)
{
	json_member(out, name);
	buf_string(out, value ? "true" : "false");
}

static inline void json_unsigned(struct psym_buf *out, const char *name, uint64_t value)
{
	json_member(out, name);
	psym_buf_unsigned(out, value, 0);
}

static inline void json_signed(struct psym_buf *out, const char *name, int64_t value)
{
	json_member(out, name);
	psym_buf_signed(out, value, 0);
}

// `value` must be finite.
static inline void json_decimal(struct psym_buf *out, const char *name, double value, int places)
{
	json_member(out, name);
	psym_buf_printf(out, "%.*f", places, value);
}

// As a string, since many readers of JSON keep only 53 bits of a number.
static inline void json_address(struct psym_buf *out, const char *name, uint64_t addr)
{
	json_member(out, name);
	buf_string(out, "\"0x");
	psym_buf_hex(out, addr, 0);
	buf_char(out, '"');
}
