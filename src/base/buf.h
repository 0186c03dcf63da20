// A growable output buffer. All zeros is an empty one.
//
// Failure is sticky: without memory the text is dropped and `failed` is set, so a writer checks
// once, at the end.
#pragma once

#include "base/util.h"

struct psym_buf {
	char *data;
	size_t size, cap;
	bool failed;
};

bool psym_buf_grow(struct psym_buf *buf, size_t extra);
void psym_buf_free(struct psym_buf *buf);
#define AUTO_BUF CLEANUP(psym_buf_free) struct psym_buf

// Room for `extra` bytes at the end, or NULL. buf_commit() keeps what was written there.
static inline char *buf_reserve(struct psym_buf *buf, size_t extra)
{
	if (unlikely(buf->cap - buf->size <= extra) && !psym_buf_grow(buf, extra))
		return NULL;
	return buf->data + buf->size;
}

static inline void buf_commit(struct psym_buf *buf, const char *end)
{
	buf->size = (size_t)(end - buf->data);
}

static inline void buf_bytes(struct psym_buf *buf, const void *bytes, size_t size)
{
	char *to = size ? buf_reserve(buf, size) : NULL;
	if (to) {
		memcpy(to, bytes, size);
		buf->size += size;
	}
}

// For text of our own. Names from a file go through base/escape.h.
static inline void buf_string(struct psym_buf *buf, const char *text)
{
	buf_bytes(buf, text, strlen(text));
}

static inline void buf_char(struct psym_buf *buf, char c)
{
	buf_bytes(buf, &c, 1);
}

static inline struct psym_span buf_span(const struct psym_buf *buf)
{
	return (struct psym_span){ (const uint8_t *)buf->data, buf->size };
}

// The contents as a string that lasts until the next write; "" after a failure.
const char *psym_buf_text(struct psym_buf *buf);

void psym_buf_printf(struct psym_buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void psym_buf_fill(struct psym_buf *buf, char c, size_t count);

// Numbers, right-aligned with spaces to at least `width` columns.
void psym_buf_unsigned(struct psym_buf *buf, uint64_t value, size_t width);
void psym_buf_signed(struct psym_buf *buf, int64_t value, size_t width);
void psym_buf_hex(struct psym_buf *buf, uint64_t value, size_t width);

// Pad with spaces what was written since the buffer's size was `start`.
void psym_buf_align_left(struct psym_buf *buf, size_t start, size_t width);
void psym_buf_align_right(struct psym_buf *buf, size_t start, size_t width);
