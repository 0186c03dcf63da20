// Tracepoint payloads, through libtraceevent. It is not thread-safe, so a lock covers every call.
#include <event-parse.h>
#include <pthread.h>

#include "base/escape.h"
#include "perfdata/tracing.h"
#include "views/script/details.h"
#include "views/script/trace_check.h"

// The largest payload, and zeros that the library may run into.
enum { COPY_SIZE = UINT16_MAX + PSYM_TRACE_SLACK };

struct psym_trace_printer {
	pthread_mutex_t lock;
	struct tep_handle *tep;
	struct tep_event **formats; // by event; NULL if it has no usable one
	struct trace_seq text;
	uint8_t *copy;
	struct psym_resolver *resolver; // of the sample that is being printed
};

void psym_trace_printer_destroy(struct psym_trace_printer *printer)
{
	if (!printer)
		return;
	trace_seq_destroy(&printer->text);
	tep_free(printer->tep);
	free(printer->formats);
	free(printer->copy);
	pthread_mutex_destroy(&printer->lock);
	free(printer);
}

// For %ps and %pS. The library wants the function's start in `addr`.
static char *name_function(void *context, unsigned long long *addr, char **module)
{
	const struct psym_trace_printer *printer = context;
	const struct psym_frame *frame = psym_resolve_kernel(printer->resolver, *addr);
	*module = NULL;
	if (!frame->function)
		return NULL;
	*addr -= frame->place.offset - frame->function->start;
	return (char *)frame->function->name;
}

// Lines of `0xADDRESS : "text"`, for events that store a pointer to a constant string.
static bool add_strings(struct tep_handle *tep, struct psym_text strings)
{
	for (struct psym_text line; text_line(&strings, &line);) {
		uint64_t addr;
		if (!text_to_hex(text_field(&line), &addr) || !text_equals(text_field(&line), ":"))
			continue;
		AUTO_FREE char *text = strndup(line.pos, text_length(line));
		// The library looks at the last few characters without asking how many there are.
		if (!text || (strlen(text) >= strlen("\"ab\"") &&
			      tep_register_print_string(tep, text, addr)))
			return false;
	}
	return true;
}

// An event whose print format cannot be used is marked as failed.
static struct tep_event *parse_format(struct tep_handle *tep,
				      const struct psym_trace_format *format)
{
	struct tep_event *event = tep_find_event(tep, (int)format->id);
	struct psym_text fields = psym_trace_checked_fields(format->text);
	if (event || !text_length(fields))
		return event;
	bool printable = psym_trace_check_print_format(format->text, fields, format->system);
	AUTO_BUF text = { 0 };
	buf_bytes(&text, fields.pos, text_length(printable ? format->text : fields));
	buf_string(&text, printable ? "" : "print fmt: \"\"\n");
	if (text.failed)
		return NULL;
	tep_parse_event(tep, text.data, text.size, format->system);
	event = tep_find_event(tep, (int)format->id);
	// bprint takes its format and arguments from the payload, where they cannot be checked.
	if (event && (!printable || event->flags & TEP_EVENT_FL_ISBPRINT))
		event->flags |= (int)TEP_EVENT_FL_FAILED;
	return event;
}

static bool parse_formats(struct psym_trace_printer *printer, const struct psym_header *header)
{
	tep_set_loglevel(TEP_LOG_NONE);
	printer->tep = tep_alloc();
	printer->formats = calloc(header->events.count, sizeof(struct tep_event *));
	printer->copy = calloc(1, COPY_SIZE);
	AUTO_TRACING tracing = { 0 };
	if (!printer->tep || !printer->formats || !printer->copy ||
	    !psym_tracing_parse(header->tracing_data, &tracing))
		return false;
	tep_set_file_bigendian(printer->tep,
			       tracing.big_endian ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
	tep_set_long_size(printer->tep, tracing.long_size == 4 ? 4 : 8);
	for (size_t i = 0; i < header->events.count; i++) {
		const struct psym_event *event = header->events.data[i];
		const struct psym_trace_format *format = psym_tracing_find(&tracing, event->config);
		if (format && event->type == PERF_TYPE_TRACEPOINT)
			printer->formats[i] = parse_format(printer->tep, format);
	}
	return tep_set_function_resolver(printer->tep, name_function, printer) == 0 &&
	       add_strings(printer->tep, tracing.strings);
}

struct psym_trace_printer *psym_trace_printer_create(const struct psym_header *header)
{
	struct psym_trace_printer *printer = calloc(1, sizeof(*printer));
	if (!printer)
		return NULL;
	pthread_mutex_init(&printer->lock, NULL);
	trace_seq_init(&printer->text);
	if (parse_formats(printer, header))
		return printer;
	psym_trace_printer_destroy(printer);
	return NULL;
}

static void list_field(struct psym_buf *out, const struct tep_format_field *field,
		       struct psym_span payload)
{
	struct psym_span bytes = psym_trace_field_bytes(field, payload);
	buf_char(out, ' ');
	psym_escape_text(out, field->name);
	buf_char(out, '=');
	if (field->flags & TEP_FIELD_IS_STRING && bytes.size) {
		psym_escape_bytes(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
	} else if (field->flags & TEP_FIELD_IS_ARRAY || !bytes.size || bytes.size > 8) {
		buf_string(out, "ARRAY[");
		for (size_t i = 0; i < bytes.size; i++)
			psym_buf_printf(out, i ? ", %02x" : "%02x", bytes.data[i]);
		buf_char(out, ']');
	} else {
		unsigned long long value =
			tep_read_number(field->event->tep, bytes.data, field->size);
		size_t unused = 64 - 8 * bytes.size;
		if (field->flags & TEP_FIELD_IS_SIGNED)
			psym_buf_signed(out, (int64_t)(value << unused) >> unused, 0);
		else
			psym_buf_printf(out,
					field->flags & (TEP_FIELD_IS_POINTER | TEP_FIELD_IS_LONG) ?
						"0x%llx" :
						"%llu",
					value);
	}
}

// The library has such a list too, but makes it with the very print format that has failed.
static void list_fields(struct psym_buf *out, const struct tep_event *format,
			struct psym_span payload)
{
	buf_string(out, "[FAILED TO PARSE]");
	for (const struct tep_format_field *field = format->format.fields; field;
	     field = field->next)
		list_field(out, field, payload);
}

static void follow_format(struct psym_buf *out, struct psym_trace_printer *printer,
			  struct tep_event *format, const struct psym_sample *sample)
{
	memcpy(printer->copy, sample->raw.data, sample->raw.size);
	struct tep_record record = { .data = printer->copy,
				     .size = (int)sample->raw.size,
				     .cpu = sample->cpu };
	int flags = format->flags;
	trace_seq_reset(&printer->text);
	tep_print_event(printer->tep, &printer->text, &record, "%s", TEP_PRINT_INFO);
	// No sample may change how a later one is printed: which is later depends on the threads.
	format->flags = flags;
	memset(printer->copy, 0, sample->raw.size);

	size_t length = printer->text.buffer ? printer->text.len : 0;
	while (length && printer->text.buffer[length - 1] == '\n')
		length--;
	psym_escape_bytes(out, printer->text.buffer, length);
}

static void print_payload(struct psym_buf *out, struct psym_trace_printer *printer,
			  struct tep_event *format, const struct psym_sample *sample)
{
	if (sample->raw.size > UINT16_MAX || !psym_trace_check_payload(format, sample->raw))
		buf_string(out, "[damaged payload]");
	else if (format->flags & TEP_EVENT_FL_FAILED ||
		 !psym_trace_check_arguments(format, sample->raw.data))
		list_fields(out, format, sample->raw);
	else
		follow_format(out, printer, format, sample);
}

void psym_print_trace(struct psym_buf *out, struct psym_trace_printer *printer,
		      const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	if (sample->event->type != PERF_TYPE_TRACEPOINT || !printer->formats[sample->event->index])
		return;
	pthread_mutex_lock(&printer->lock);
	printer->resolver = resolved->resolver;
	print_payload(out, printer, printer->formats[sample->event->index], sample);
	pthread_mutex_unlock(&printer->lock);
}
