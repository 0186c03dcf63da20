// Reads untrusted bytes of either byte order.
//
// Failure is sticky: a read past the end gives zero, moves to the end and sets `failed`, so a
// parser reads a whole structure and checks once.
#pragma once

#include "base/util.h"

struct psym_cursor {
	const uint8_t *pos, *end;
	bool swap; // the bytes are not in the host's order
	bool failed;
};

// Unchecked loads, for bytes whose bounds are already known.
static inline uint16_t load_u16(const uint8_t *bytes, bool swap)
{
	uint16_t value;
	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap16(value) : value;
}

static inline uint32_t load_u32(const uint8_t *bytes, bool swap)
{
	uint32_t value;
	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap32(value) : value;
}

static inline uint64_t load_u64(const uint8_t *bytes, bool swap)
{
	uint64_t value;
	memcpy(&value, bytes, sizeof(value));
	return swap ? __builtin_bswap64(value) : value;
}

static inline struct psym_cursor cursor_of(struct psym_span span, bool swap)
{
	return (struct psym_cursor){ span.data, span.data ? span.data + span.size : NULL, swap,
				     false };
}

static inline size_t cursor_left(const struct psym_cursor *cur)
{
	return (size_t)(cur->end - cur->pos);
}

static inline void cursor_fail(struct psym_cursor *cur)
{
	cur->pos = cur->end;
	cur->failed = true;
}

// The next `size` bytes, or NULL.
static inline const uint8_t *cursor_take(struct psym_cursor *cur, uint64_t size)
{
	const uint8_t *bytes = cur->pos;
	if (unlikely(size > cursor_left(cur))) {
		cursor_fail(cur);
		return NULL;
	}
	if (size)
		cur->pos += size;
	return bytes;
}

static inline void cursor_skip(struct psym_cursor *cur, uint64_t size)
{
	cursor_take(cur, size);
}

// A cursor on the part of `span` from `offset`.
static inline struct psym_cursor cursor_at(struct psym_span span, uint64_t offset, bool swap)
{
	struct psym_cursor cur = cursor_of(span, swap);
	cursor_skip(&cur, offset);
	return cur;
}

static inline struct psym_span cursor_span(struct psym_cursor *cur, uint64_t size)
{
	const uint8_t *bytes = cursor_take(cur, size);
	return (struct psym_span){ bytes, bytes ? (size_t)size : 0 };
}

// `count` items of `item_size` bytes, with no overflow in the product.
static inline struct psym_span cursor_array(struct psym_cursor *cur, uint64_t count,
					    size_t item_size)
{
	uint64_t size;
	return cursor_span(cur,
			   __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

// A cursor on the next `size` bytes, which `cur` passes over.
static inline struct psym_cursor cursor_sub(struct psym_cursor *cur, uint64_t size)
{
	struct psym_cursor sub = cursor_of(cursor_span(cur, size), cur->swap);
	sub.failed = cur->failed;
	return sub;
}

static inline uint8_t cursor_u8(struct psym_cursor *cur)
{
	if (likely(cur->pos < cur->end))
		return *cur->pos++;
	cursor_fail(cur);
	return 0;
}

static inline uint16_t cursor_u16(struct psym_cursor *cur)
{
	const uint8_t *bytes = cursor_take(cur, 2);
	return bytes ? load_u16(bytes, cur->swap) : 0;
}

static inline uint32_t cursor_u32(struct psym_cursor *cur)
{
	const uint8_t *bytes = cursor_take(cur, 4);
	return bytes ? load_u32(bytes, cur->swap) : 0;
}

static inline uint64_t cursor_u64(struct psym_cursor *cur)
{
	const uint8_t *bytes = cursor_take(cur, 8);
	return bytes ? load_u64(bytes, cur->swap) : 0;
}

// An unsigned number of 1, 2, 4 or 8 bytes. Any other size fails.
static inline uint64_t cursor_uint(struct psym_cursor *cur, unsigned int size)
{
	switch (size) {
	case 1:
		return cursor_u8(cur);
	case 2:
		return cursor_u16(cur);
	case 4:
		return cursor_u32(cur);
	case 8:
		return cursor_u64(cur);
	default:
		cursor_fail(cur);
		return 0;
	}
}

// Bits beyond the 64th are dropped.
static inline uint64_t cursor_leb128(struct psym_cursor *cur, bool is_signed)
{
	uint64_t value = 0;
	for (unsigned int shift = 0; cur->pos < cur->end;) {
		uint8_t byte = *cur->pos++;
		if (shift < 64) {
			value |= (uint64_t)(byte & 0x7f) << shift;
			shift += 7;
		}
		if (!(byte & 0x80))
			return is_signed && (byte & 0x40) && shift < 64 ? value | ~0ULL << shift :
									  value;
	}
	cursor_fail(cur);
	return 0;
}

static inline uint64_t cursor_uleb(struct psym_cursor *cur)
{
	if (likely(cur->pos < cur->end && *cur->pos < 0x80))
		return *cur->pos++;
	return cursor_leb128(cur, false);
}

static inline int64_t cursor_sleb(struct psym_cursor *cur)
{
	return (int64_t)cursor_leb128(cur, true);
}

// A terminated string, or "" on failure.
static inline const char *cursor_string(struct psym_cursor *cur)
{
	const uint8_t *text = cur->pos;
	const uint8_t *nul = text < cur->end ? memchr(text, 0, cursor_left(cur)) : NULL;
	if (!nul) {
		cursor_fail(cur);
		return "";
	}
	cur->pos = nul + 1;
	return (const char *)text;
}
