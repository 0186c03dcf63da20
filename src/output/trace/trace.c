// Chooses how each payload is printed: by its print format, or else as a list of its fields.
#include "output/trace/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/json.h"
#include "base/sort.h"
#include "output/trace/printk.h"
#include "perfdata/format/tracing.h"

struct constant_string {
	uint64_t addr;
	struct psym_span text;
};

struct psym_trace_printer {
	struct psym_event_fields tracepoints;
	VECTOR(const struct psym_expr *) formats; // by event; NULL if one cannot be followed
	VECTOR(struct constant_string) strings; // sorted
	struct psym_arena arena;
};

void psym_trace_printer_destroy(struct psym_trace_printer *printer)
{
	if (!printer)
		return;
	psym_event_fields_free(&printer->tracepoints);
	vector_free(&printer->formats);
	vector_free(&printer->strings);
	psym_arena_free(&printer->arena);
	free(printer);
}

// Lines of `0xADDRESS : "text"`, for events that store a pointer to a constant string.
static bool add_strings(struct psym_trace_printer *printer, struct psym_text strings)
{
	for (struct psym_text line; text_line(&strings, &line);) {
		struct constant_string string;
		if (!text_to_hex(text_field(&line), &string.addr) || !trace_take(&line, ": \"") ||
		    !text_length(line))
			continue;
		line.end--;
		if (text_length(line) >= 2 && memcmp(line.end - 2, "\\n", 2) == 0)
			line.end -= 2;
		string.text = (struct psym_span){ (const uint8_t *)line.pos, text_length(line) };
		if (!vector_push(&printer->strings, string))
			return false;
	}
	return psym_sort_by_key(printer->strings.data, printer->strings.count,
				sizeof(*printer->strings.data));
}

static bool add_format(struct psym_trace_printer *printer, const struct psym_event *event)
{
	const struct psym_trace_fields *fields = &printer->tracepoints.by_event.data[event->index];
	if (!vector_push(&printer->formats, NULL))
		return false;
	// bprint's true format and arguments are packed into its payload.
	return !fields->items.count || ends_with(event->name, ":bprint") ||
	       psym_expr_parse(fields, &printer->arena, vector_last(&printer->formats));
}

struct psym_trace_printer *psym_trace_printer_create(const struct psym_header *header)
{
	struct psym_trace_printer *printer = calloc(1, sizeof(*printer));
	AUTO_TRACING tracing = { 0 };
	bool ok = printer && psym_event_fields_init(&printer->tracepoints, header) &&
		  psym_tracing_parse(header->tracing_data, &tracing) &&
		  add_strings(printer, tracing.strings);
	for (size_t i = 0; ok && i < header->events.count; i++)
		ok = add_format(printer, header->events.data[i]);
	if (ok)
		return printer;
	psym_trace_printer_destroy(printer);
	return NULL;
}

struct lookup {
	const struct psym_trace_printer *printer;
	struct psym_resolver *resolver;
};

static struct psym_span string_at(void *context, uint64_t addr)
{
	const struct psym_trace_printer *printer = ((struct lookup *)context)->printer;
	const struct constant_string *strings = printer->strings.data;
	size_t count = count_keys_up_to(strings, printer->strings.count, sizeof(*strings), addr);
	return count && strings[count - 1].addr == addr ? strings[count - 1].text :
							  (struct psym_span){ 0 };
}

static const char *function_at(void *context, uint64_t addr, uint64_t *offset)
{
	const struct psym_frame *frame =
		psym_resolve_kernel(((struct lookup *)context)->resolver, addr);
	if (!frame->function)
		return NULL;
	*offset = frame->place.offset - frame->function->start;
	return frame->function->name;
}

// For any field but text.
static void print_stored(struct psym_buf *out, const struct psym_trace_fields *fields,
			 const struct psym_trace_field *field, struct psym_span bytes)
{
	if (field->kind != PSYM_FIELD_NUMBER) {
		buf_string(out, "ARRAY[");
		for (size_t i = 0; i < bytes.size; i++)
			psym_buf_printf(out, i ? ", %02x" : "%02x", bytes.data[i]);
		buf_char(out, ']');
	} else {
		psym_buf_printf(out,
				field->type.is_signed ? "%" PRId64 :
				field->is_address     ? "0x%" PRIx64 :
							"%" PRIu64,
				psym_trace_read(fields, bytes.data, field->type));
	}
}

static size_t text_size(struct psym_span bytes)
{
	return strnlen((const char *)bytes.data, bytes.size);
}

static void list_field(struct psym_buf *out, const struct psym_trace_fields *fields,
		       const struct psym_trace_field *field, struct psym_span payload)
{
	struct psym_span bytes = psym_trace_field_bytes(fields, field, payload);
	buf_char(out, ' ');
	buf_bytes(out, field->name.pos, text_length(field->name));
	buf_char(out, '=');
	if (field->is_text)
		psym_escape_bytes(out, bytes.data, text_size(bytes));
	else
		print_stored(out, fields, field, bytes);
}

// Each payload starts with the number of its tracepoint.
static bool is_intact(const struct psym_trace_fields *fields, const struct psym_sample *sample)
{
	vector_for_each(field, &fields->items)
		if (!psym_trace_field_bytes(fields, field, sample->raw).data)
			return false;
	return sample->raw.size >= 2 &&
	       psym_trace_read(fields, sample->raw.data, (struct psym_trace_type){ 2 }) ==
		       sample->event->config;
}

// Escapes the text from `start`, without its last newlines. Little of it ever needs that.
static void escape_in_place(struct psym_buf *out, size_t start)
{
	while (out->size > start && out->data[out->size - 1] == '\n')
		out->size--;
	while (start < out->size && out->data[start] >= ' ' && out->data[start] <= '~')
		start++;
	if (start == out->size)
		return;
	AUTO_BUF rest = { 0 };
	buf_bytes(&rest, out->data + start, out->size - start);
	out->size = start;
	psym_escape_bytes(out, rest.data, rest.size);
	out->failed |= rest.failed;
}

static const struct psym_trace_fields *fields_of(const struct psym_trace_printer *printer,
						 const struct psym_sample *sample)
{
	return &printer->tracepoints.by_event.data[sample->event->index];
}

void psym_print_trace(struct psym_buf *out, const struct psym_trace_printer *printer,
		      const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	const struct psym_expr *format = printer->formats.data[sample->event->index];
	const struct psym_trace_fields *fields = fields_of(printer, sample);
	if (!fields->items.count)
		return;
	if (!is_intact(fields, sample)) {
		buf_string(out, "[damaged payload]");
		return;
	}
	size_t start = out->size;
	struct psym_eval eval = { fields, sample->raw, .failed = !format };
	struct lookup lookup = { printer, resolved->resolver };
	if (format)
		psym_printk(out, &eval, format,
			    &(struct psym_printk_kernel){ string_at, function_at, &lookup });
	if (!eval.failed) {
		escape_in_place(out, start);
		return;
	}
	out->size = start;
	buf_string(out, "[FAILED TO PARSE]");
	for (size_t i = fields->common_count; i < fields->items.count; i++)
		list_field(out, fields, &fields->items.data[i], sample->raw);
}

// What follows "NAME=" up to the next space. No text unless just one word starts so, since a
// string in the payload could pose as another.
static struct psym_text shown_value(struct psym_text text, struct psym_text name)
{
	struct psym_text found = { 0 };
	while (text_length(text)) {
		struct psym_text word = text_field(&text);
		if (text_length(word) <= text_length(name) ||
		    memcmp(word.pos, name.pos, text_length(name)) != 0 ||
		    word.pos[text_length(name)] != '=')
			continue;
		if (found.pos)
			return (struct psym_text){ 0 };
		found = (struct psym_text){ word.pos + text_length(name) + 1, word.end };
	}
	return found;
}

void psym_print_trace_field(struct psym_buf *out, const struct psym_trace_printer *printer,
			    const struct psym_resolved *resolved, struct psym_field_name name,
			    bool raw)
{
	const struct psym_sample *sample = &resolved->sample;
	const struct psym_trace_fields *fields = fields_of(printer, sample);
	const struct psym_trace_field *field =
		psym_event_fields_find(&printer->tracepoints, sample->event, name);
	if (!field || !is_intact(fields, sample))
		return;
	struct psym_span bytes = psym_trace_field_bytes(fields, field, sample->raw);
	if (field->is_text) {
		buf_bytes(out, bytes.data, text_size(bytes));
		return;
	}
	size_t start = out->size;
	if (!raw)
		psym_print_trace(out, printer, resolved);
	struct psym_text shown = { 0 };
	if (out->size > start)
		shown = shown_value((struct psym_text){ out->data + start, out->data + out->size },
				    field->name);
	out->size = start + text_length(shown);
	if (text_length(shown))
		memmove(out->data + start, shown.pos, text_length(shown));
	else
		print_stored(out, fields, field, bytes);
}

static void put_json_number(struct psym_buf *out, const char *name,
			    const struct psym_trace_fields *fields,
			    const struct psym_trace_field *field, const uint8_t *bytes)
{
	struct psym_trace_type type = field->type.size ? field->type :
							 (struct psym_trace_type){ 1 };
	uint64_t value = psym_trace_read(fields, bytes, type);
	if (type.is_signed)
		json_signed(out, name, (int64_t)value);
	else if (field->is_pointer)
		json_address(out, name, value);
	else
		json_unsigned(out, name, value);
}

void psym_trace_fields_json(struct psym_buf *out, const struct psym_trace_printer *printer,
			    const struct psym_sample *sample)
{
	const struct psym_trace_fields *fields = fields_of(printer, sample);
	if (!fields->items.count || !is_intact(fields, sample))
		return;
	json_open(out, "fields", '{');
	AUTO_BUF text = { 0 };
	for (size_t i = fields->common_count; i < fields->items.count; i++) {
		const struct psym_trace_field *field = &fields->items.data[i];
		struct psym_span bytes = psym_trace_field_bytes(fields, field, sample->raw);
		char name[64]; // a C identifier, so it needs no escaping
		snprintf(name, sizeof(name), "%.*s", (int)text_length(field->name),
			 field->name.pos);
		if (field->is_text) {
			text.size = 0;
			buf_bytes(&text, bytes.data, text_size(bytes));
			json_string(out, name, psym_buf_text(&text));
		} else if (field->kind == PSYM_FIELD_NUMBER) {
			put_json_number(out, name, fields, field, bytes.data);
		} else {
			size_t step = max_u64(field->type.size, 1);
			json_open(out, name, '[');
			for (size_t at = 0; at + step <= bytes.size; at += step)
				put_json_number(out, NULL, fields, field, bytes.data + at);
			json_close(out, ']');
		}
	}
	json_close(out, '}');
	out->failed |= text.failed;
}
