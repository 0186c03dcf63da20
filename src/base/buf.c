// Growth, numbers and padding for text buffers.
#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/vector.h"

bool psym_buf_grow(struct psym_buf *buf, size_t extra)
{
	uint64_t needed = max_u64(add_saturated(buf->size + 1, extra), 256);
	if (psym_vector_grow(&buf->data, &buf->cap, needed, 1))
		return true;
	buf->failed = true;
	return false;
}

void psym_buf_free(struct psym_buf *buf)
{
	free(buf->data);
	*buf = (struct psym_buf){ 0 };
}

const char *psym_buf_text(struct psym_buf *buf)
{
	char *end = buf_reserve(buf, 1);
	if (!end || buf->failed)
		return "";
	*end = '\0';
	return buf->data;
}

void psym_buf_printf(struct psym_buf *buf, const char *format, ...)
{
	for (size_t room = 128; buf_reserve(buf, room);) {
		va_list arguments;
		va_start(arguments, format);
		int length = vsnprintf(buf->data + buf->size, room + 1, format, arguments);
		va_end(arguments);
		if (length < 0) {
			buf->failed = true;
			return;
		}
		if ((size_t)length <= room) {
			buf->size += (size_t)length;
			return;
		}
		room = (size_t)length;
	}
}

void psym_buf_fill(struct psym_buf *buf, char c, size_t count)
{
	char *to = buf_reserve(buf, count);
	if (to) {
		memset(to, c, count);
		buf->size += count;
	}
}

static inline void put_number(struct psym_buf *buf, uint64_t value, unsigned int base,
			      bool negative, size_t width)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;
	do
		*--first = "0123456789abcdef"[value % base];
	while (value /= base);
	if (negative)
		*--first = '-';
	size_t length = (size_t)(end - first);
	if (width > length)
		psym_buf_fill(buf, ' ', width - length);
	buf_bytes(buf, first, length);
}

void psym_buf_unsigned(struct psym_buf *buf, uint64_t value, size_t width)
{
	put_number(buf, value, 10, false, width);
}

void psym_buf_signed(struct psym_buf *buf, int64_t value, size_t width)
{
	put_number(buf, value < 0 ? -(uint64_t)value : (uint64_t)value, 10, value < 0, width);
}

void psym_buf_hex(struct psym_buf *buf, uint64_t value, size_t width)
{
	put_number(buf, value, 16, false, width);
}

void psym_buf_align_left(struct psym_buf *buf, size_t start, size_t width)
{
	if (buf->size - start < width)
		psym_buf_fill(buf, ' ', width - (buf->size - start));
}

void psym_buf_align_right(struct psym_buf *buf, size_t start, size_t width)
{
	size_t length = buf->size - start;
	if (length >= width || !buf_reserve(buf, width - length))
		return;
	memmove(buf->data + start + width - length, buf->data + start, length);
	memset(buf->data + start, ' ', width - length);
	buf->size = start + width;
}
