#include "output/report/labels.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"
#include "output/names.h"

// A key is one byte that puts names before addresses, the text and a NUL, and then whatever keeps
// labels of the same text apart.
static struct psym_buf *begin(struct labels *labels, bool nameless)
{
	labels->key.size = 0;
	buf_char(&labels->key, (char)nameless);
	return &labels->key;
}

static void add_field(struct psym_buf *key, const char *text)
{
	buf_char(key, 0);
	buf_string(key, text);
}

static void add_number(struct psym_buf *key, uint64_t number)
{
	buf_char(key, 0);
	psym_buf_hex(key, number, 16);
}

static struct psym_span escape(struct labels *labels, const char *text)
{
	size_t size = strlen(text);
	struct psym_buf *escaped = &labels->escaped;
	escaped->size = 0;
	psym_escape_bytes(escaped, text, size);
	if (escaped->size == size)
		return (struct psym_span){ (const uint8_t *)text, size };
	const uint8_t *copy = psym_arena_copy(&labels->keys.arena, escaped->data, escaped->size);
	labels->failed |= !copy || escaped->failed;
	return (struct psym_span){ copy, copy ? escaped->size : 0 };
}

static uint32_t finish(struct labels *labels, struct label label)
{
	struct psym_buf *key = &labels->key;
	buf_bytes(key, (const char[]){ 0, label.mode, (char)label.inlined, (char)label.uncertain },
		  4);
	bool has_room = !key->failed && vector_reserve(&labels->items, 1);
	uint32_t id = has_room ? psym_intern(&labels->keys, key->data, key->size) : PSYM_NO_ID;
	if (id == PSYM_NO_ID) {
		labels->failed = true;
		return 0;
	}
	if (id == labels->items.count) {
		const char *stored = (const char *)labels->keys.items.data[id].data;
		label.nameless = stored[0];
		label.text = stored + 1;
		label.shown = escape(labels, label.text);
		labels->items.data[labels->items.count++] = label;
	}
	return id;
}

bool psym_report_labels_init(struct labels *labels, bool full_paths)
{
	*labels = (struct labels){ .full_paths = full_paths };
	psym_report_label_text(labels, "");
	return !labels->failed;
}

void psym_report_labels_free(struct labels *labels)
{
	vector_free(&labels->items);
	psym_intern_free(&labels->keys);
	psym_buf_free(&labels->key);
	psym_buf_free(&labels->escaped);
}

uint32_t psym_report_label_text(struct labels *labels, const char *text)
{
	buf_string(begin(labels, false), text);
	return finish(labels, (struct label){ 0 });
}

uint32_t psym_report_label_format(struct labels *labels, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0) {
		labels->failed = true;
		return 0;
	}
	uint32_t id = psym_report_label_text(labels, text);
	free(text);
	return id;
}

static const char *dso_name(const struct code_point *point)
{
	const struct psym_object *object = point->frame->place.object;
	return object ? object->short_name : PSYM_UNKNOWN;
}

uint32_t psym_report_label_dso(struct labels *labels, const struct code_point *point)
{
	return psym_report_label_text(labels, dso_name(point));
}

static bool is_uncertain(const struct code_point *point)
{
	return point->frame->name_status == PSYM_NAMED_UNCERTAIN;
}

// Ends a label whose text names the point's function.
static uint32_t finish_function(struct labels *labels, const struct code_point *point)
{
	const struct psym_function *function = point->level.function;
	add_field(&labels->key, dso_name(point));
	if (function)
		add_number(&labels->key, function->start);
	return finish(labels, (struct label){ .mode = point->mode,
					      .inlined = function && function->inlined,
					      .uncertain = is_uncertain(point) });
}

uint32_t psym_report_label_symbol(struct labels *labels, const struct code_point *point)
{
	const struct psym_function *function = point->level.function;
	struct psym_buf *key = begin(labels, !function);
	if (function) {
		buf_string(key, function->name);
	} else {
		char digits[16];
		for (unsigned int i = 0; i < sizeof(digits); i++)
			digits[i] = "0123456789abcdef"[point->addr >> (60 - 4 * i) & 15];
		buf_string(key, point->addr ? "0x" : "");
		buf_bytes(key, digits, sizeof(digits));
	}
	return finish_function(labels, point);
}

static const char *file_name(const struct labels *labels, const struct code_point *point)
{
	return labels->full_paths ? point->level.file : base_name(point->level.file);
}

// "file:line", or else the most that is known.
static void spell_position(struct labels *labels, const struct code_point *point)
{
	struct psym_buf *key = &labels->key;
	const struct psym_frame *frame = point->frame;
	if (point->level.file) {
		buf_string(key, file_name(labels, point));
		buf_char(key, ':');
		psym_buf_unsigned(key, point->level.line, 0);
	} else if (frame->function) {
		buf_string(key, frame->function->name);
		buf_char(key, '+');
		psym_buf_unsigned(key, frame->place.offset - frame->function->start, 0);
	} else if (frame->place.object) {
		buf_string(key, dso_name(point));
		buf_char(key, '[');
		psym_buf_hex(key, point->addr, 0);
		buf_char(key, ']');
	} else {
		buf_string(key, "??:0");
	}
}

uint32_t psym_report_label_srcline(struct labels *labels, const struct code_point *point)
{
	begin(labels, false);
	spell_position(labels, point);
	return finish(labels, (struct label){ .uncertain = is_uncertain(point) });
}

uint32_t psym_report_label_srcfile(struct labels *labels, const struct code_point *point)
{
	return psym_report_label_text(labels, point->level.file ? file_name(labels, point) : "");
}

uint32_t psym_report_label_position(struct labels *labels, const struct code_point *point,
				    bool by_address)
{
	if (!point->level.function)
		return psym_report_label_symbol(labels, point);
	struct psym_buf *key = begin(labels, false);
	buf_string(key, point->level.function->name);
	buf_char(key, ' ');
	spell_position(labels, point);
	if (by_address)
		add_number(key, point->frame->place.offset);
	return finish_function(labels, point);
}

int psym_report_labels_compare(const struct labels *labels, uint32_t a, uint32_t b)
{
	if (a == b)
		return 0;
	struct psym_span left = labels->keys.items.data[a], right = labels->keys.items.data[b];
	int order = memcmp(left.data, right.data, min_u64(left.size, right.size));
	return order ? order : compare_u64(left.size, right.size);
}
