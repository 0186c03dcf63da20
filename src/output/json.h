// Members of a JSON object. `key` is written as it is, with its punctuation: ",\"name\":".
#pragma once

#include "base/escape.h"

// NULL becomes null.
static inline void json_string(struct psym_buf *out, const char *key, const char *value)
{
	buf_string(out, key);
	psym_escape_json(out, value);
}

static inline void json_unsigned(struct psym_buf *out, const char *key, uint64_t value)
{
	buf_string(out, key);
	psym_buf_unsigned(out, value, 0);
}

static inline void json_signed(struct psym_buf *out, const char *key, int64_t value)
{
	buf_string(out, key);
	psym_buf_signed(out, value, 0);
}

// As a string, since many readers of JSON keep only 53 bits of a number.
static inline void json_address(struct psym_buf *out, const char *key, uint64_t addr)
{
	buf_string(out, key);
	buf_string(out, "\"0x");
	psym_buf_hex(out, addr, 0);
	buf_char(out, '"');
}
