// The part of the protocol buffer wire format that profile.proto needs.
#pragma once

#include "base/buf.h"

enum { PROTO_VARINT = 0, PROTO_LENGTH_DELIMITED = 2, PROTO_VARINT_MAX = 10 };

static inline void proto_varint(struct psym_buf *out, uint64_t value)
{
	char *to = buf_reserve(out, PROTO_VARINT_MAX);
	if (!to)
		return;
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	buf_commit(out, to);
}

// Zero is every number's default, and is left out.
static inline void proto_number(struct psym_buf *out, unsigned int field, uint64_t value)
{
	if (value) {
		proto_varint(out, field << 3 | PROTO_VARINT);
		proto_varint(out, value);
	}
}

static inline void proto_bytes(struct psym_buf *out, unsigned int field, struct psym_span bytes)
{
	proto_varint(out, field << 3 | PROTO_LENGTH_DELIMITED);
	proto_varint(out, bytes.size);
	buf_bytes(out, bytes.data, bytes.size);
}

// Writes a message or packed numbers as a field, and empties `inner` for the next.
static inline void proto_nest(struct psym_buf *out, unsigned int field, struct psym_buf *inner)
{
	proto_bytes(out, field, buf_span(inner));
	out->failed |= inner->failed;
	inner->size = 0;
}
