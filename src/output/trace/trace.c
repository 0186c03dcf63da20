// Chooses how each payload is printed: by its print format, or else as a list of its fields.
#include "output/trace/trace.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/sort.h"
#include "output/trace/printk.h"
#include "perfdata/format/tracing.h"

struct tracepoint {
	struct psym_trace_fields fields; // none if the event has no usable format
	const struct psym_expr *format; // NULL if it cannot be followed
};

struct constant_string {
	uint64_t addr;
	struct psym_span text;
};

struct psym_trace_printer {
	VECTOR(struct tracepoint) tracepoints; // by event
	VECTOR(struct constant_string) strings; // sorted
	struct psym_arena arena;
};

void psym_trace_printer_destroy(struct psym_trace_printer *printer)
{
	if (!printer)
		return;
	vector_for_each(tracepoint, &printer->tracepoints)
		vector_free(&tracepoint->fields.items);
	vector_free(&printer->tracepoints);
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

static bool add_tracepoint(struct psym_trace_printer *printer, const struct psym_tracing *tracing,
			   const struct psym_event *event)
{
	if (!vector_push(&printer->tracepoints, (struct tracepoint){ 0 }))
		return false;
	struct tracepoint *tracepoint = vector_last(&printer->tracepoints);
	const struct psym_trace_format *format = psym_tracing_find(tracing, event->config);
	if (!format || event->type != PERF_TYPE_TRACEPOINT)
		return true;
	if (!psym_trace_fields_parse(format->text, tracing->big_endian, tracing->long_size,
				     &tracepoint->fields))
		return false;
	// bprint's true format and arguments are packed into its payload.
	return text_equals(format->name, "bprint") ||
	       psym_expr_parse(&tracepoint->fields, &printer->arena, &tracepoint->format);
}

struct psym_trace_printer *psym_trace_printer_create(const struct psym_header *header)
{
	struct psym_trace_printer *printer = calloc(1, sizeof(*printer));
	AUTO_TRACING tracing = { 0 };
	bool ok = printer && psym_tracing_parse(header->tracing_data, &tracing) &&
		  add_strings(printer, tracing.strings);
	for (size_t i = 0; ok && i < header->events.count; i++)
		ok = add_tracepoint(printer, &tracing, header->events.data[i]);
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

static void list_field(struct psym_buf *out, const struct psym_trace_fields *fields,
		       const struct psym_trace_field *field, struct psym_span payload)
{
	struct psym_span bytes = psym_trace_field_bytes(fields, field, payload);
	buf_char(out, ' ');
	buf_bytes(out, field->name.pos, text_length(field->name));
	buf_char(out, '=');
	if (field->is_text) {
		psym_escape_bytes(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
	} else if (field->kind != PSYM_FIELD_NUMBER) {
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

void psym_print_trace(struct psym_buf *out, const struct psym_trace_printer *printer,
		      const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	const struct tracepoint *tracepoint = &printer->tracepoints.data[sample->event->index];
	const struct psym_trace_fields *fields = &tracepoint->fields;
	if (!fields->items.count)
		return;
	if (!is_intact(fields, sample)) {
		buf_string(out, "[damaged payload]");
		return;
	}
	size_t start = out->size;
	struct psym_eval eval = { fields, sample->raw, .failed = !tracepoint->format };
	struct lookup lookup = { printer, resolved->resolver };
	if (tracepoint->format)
		psym_printk(out, &eval, tracepoint->format,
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
