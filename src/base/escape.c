// Writes untrusted bytes so that they stay text.
#include "base/escape.h"

#include "base/cursor.h"

// The length of the UTF-8 sequence at `bytes`, or 0 if there is none (RFC 3629, section 4).
static size_t decode_utf8(const uint8_t *bytes, size_t left, uint32_t *ret)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] < 0x80 ? 1 :
			bytes[0] < 0xc0 ? 0 :
			bytes[0] < 0xe0 ? 2 :
			bytes[0] < 0xf0 ? 3 :
			bytes[0] < 0xf8 ? 4 :
					  0;
	if (!length || length > left)
		return 0;
	uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	*ret = code;
	return length;
}

// C0 and C1 controls, line separators, bidirectional overrides, and what XML forbids.
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

// Whether all eight bytes are from ' ' to '~'.
static bool is_printable_ascii(uint64_t bytes)
{
	const uint64_t ones = 0x0101010101010101;
	return !((bytes | (bytes + ones) | (bytes - ' ' * ones)) & 0x80 * ones);
}

static void escape(struct psym_buf *buf, const uint8_t *bytes, size_t size, bool json)
{
	const uint8_t *plain = bytes, *end = bytes + size;
	while (bytes < end) {
		if (!json && end - bytes >= 8 && is_printable_ascii(load_u64(bytes, false))) {
			bytes += 8;
			continue;
		}
		if (*bytes >= 0x20 && *bytes < 0x7f &&
		    !(json && (*bytes == '"' || *bytes == '\\'))) {
			bytes++;
			continue;
		}
		buf_bytes(buf, plain, (size_t)(bytes - plain));
		uint32_t code = 0;
		size_t length = decode_utf8(bytes, (size_t)(end - bytes), &code);
		if (length > 1 && !is_control(code)) {
			buf_bytes(buf, bytes, length);
		} else if (length && json) {
			psym_buf_printf(buf, is_control(code) ? "\\u%04x" : "\\%c", code);
		} else {
			psym_buf_printf(buf, json ? "\\\\x%02x" : "\\x%02x", *bytes);
			length = 1;
		}
		plain = bytes += length;
	}
	buf_bytes(buf, plain, (size_t)(end - plain));
}

void psym_escape_bytes(struct psym_buf *buf, const void *bytes, size_t size)
{
	if (size)
		escape(buf, bytes, size, false);
}

void psym_escape_text(struct psym_buf *buf, const char *text)
{
	psym_escape_bytes(buf, text, strlen(text));
}

void psym_escape_json(struct psym_buf *buf, const char *text)
{
	if (!text) {
		buf_string(buf, "null");
		return;
	}
	buf_char(buf, '"');
	escape(buf, (const uint8_t *)text, strlen(text), true);
	buf_char(buf, '"');
}
