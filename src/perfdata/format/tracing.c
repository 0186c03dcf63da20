// Walks the tracing data, which has trace-cmd's layout, for the formats and the kernel's strings.
#include "perfdata/format/tracing.h"

#include "base/sort.h"

static const char magic[] = "\x17\x08\x44tracing";

// A format starts with the lines "name: NAME" and "ID: NUMBER".
static bool identify_format(struct psym_trace_format *format)
{
	struct psym_text rest = format->text, name, id;
	if (!text_line(&rest, &name) || !text_equals(text_field(&name), "name:") ||
	    !text_line(&rest, &id) || !text_equals(text_field(&id), "ID:"))
		return false;
	format->name = name;
	return text_to_decimal(id, &format->id);
}

static bool read_system(struct psym_cursor *cur, const char *system, struct psym_tracing *tracing)
{
	for (uint32_t left = cursor_u32(cur); left && !cur->failed; left--) {
		struct psym_trace_format format = { .system = system };
		format.text = text_of(cursor_span(cur, cursor_u64(cur)));
		if (identify_format(&format) && !vector_push(&tracing->formats, format))
			return false;
	}
	return true;
}

bool psym_tracing_parse(struct psym_span data, struct psym_tracing *ret)
{
	*ret = (struct psym_tracing){ 0 };
	struct psym_cursor cur = cursor_of(data, false);
	const uint8_t *start = cursor_take(&cur, strlen(magic));
	if (!start || memcmp(start, magic, strlen(magic)) != 0)
		return true;
	cursor_string(&cur); // the version
	ret->big_endian = cursor_u8(&cur);
	cur.swap = ret->big_endian != HOST_IS_BIG_ENDIAN;
	ret->long_size = cursor_u8(&cur);
	cursor_skip(&cur, 4); // the page size
	for (int i = 0; i < 2; i++) { // header_page and header_event, of ftrace's ring buffer
		cursor_string(&cur);
		cursor_skip(&cur, cursor_u64(&cur));
	}
	if (!read_system(&cur, "ftrace", ret))
		return false;
	for (uint32_t left = cursor_u32(&cur); left && !cur.failed; left--)
		if (!read_system(&cur, cursor_string(&cur), ret))
			return false;
	cursor_skip(&cur, cursor_u32(&cur)); // kallsyms, in old recordings
	ret->strings = text_of(cursor_span(&cur, cursor_u32(&cur)));
	return psym_sort_by_key(ret->formats.data, ret->formats.count, sizeof(*ret->formats.data));
}

void psym_tracing_free(struct psym_tracing *tracing)
{
	vector_free(&tracing->formats);
}

const struct psym_trace_format *psym_tracing_find(const struct psym_tracing *tracing, uint64_t id)
{
	const struct psym_trace_format *formats = tracing->formats.data;
	size_t count = count_keys_up_to(formats, tracing->formats.count, sizeof(*formats), id);
	return count && formats[count - 1].id == id ? &formats[count - 1] : NULL;
}
