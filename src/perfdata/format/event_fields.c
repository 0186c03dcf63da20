// Finds each event's format in the tracing data, and fields by their names.
#include "perfdata/format/event_fields.h"

#include "perfdata/format/tracing.h"

bool psym_event_fields_init(struct psym_event_fields *tracepoints, const struct psym_header *header)
{
	*tracepoints = (struct psym_event_fields){ header };
	AUTO_TRACING tracing = { 0 };
	if (!psym_tracing_parse(header->tracing_data, &tracing))
		return false;
	vector_for_each(event, &header->events) {
		if (!vector_push(&tracepoints->by_event, (struct psym_trace_fields){ 0 }))
			return false;
		const struct psym_trace_format *format =
			psym_tracing_find(&tracing, (*event)->config);
		if (format && (*event)->type == PERF_TYPE_TRACEPOINT &&
		    !psym_trace_fields_parse(format->text, tracing.big_endian, tracing.long_size,
					     vector_last(&tracepoints->by_event)))
			return false;
	}
	return true;
}

void psym_event_fields_free(struct psym_event_fields *tracepoints)
{
	vector_for_each(fields, &tracepoints->by_event)
		vector_free(&fields->items);
	vector_free(&tracepoints->by_event);
}

struct psym_field_name psym_field_name_parse(struct psym_text text)
{
	const char *dot = memrchr(text.pos, '.', text_length(text));
	return (struct psym_field_name){ { text.pos, dot ? dot : text.pos },
					 { dot ? dot + 1 : text.pos, text.end } };
}

bool psym_field_name_fits(struct psym_field_name name, const struct psym_event *event)
{
	uint64_t number;
	if (trace_take(&name.event, "%"))
		return text_to_decimal(name.event, &number) && number == (uint64_t)event->index + 1;
	const char *colon = strchr(event->name, ':');
	return !text_length(name.event) || text_equals(name.event, event->name) ||
	       (colon && text_equals(name.event, colon + 1));
}

const struct psym_trace_field *psym_event_fields_find(const struct psym_event_fields *tracepoints,
						      const struct psym_event *event,
						      struct psym_field_name name)
{
	return psym_field_name_fits(name, event) ?
		       psym_trace_fields_find(&tracepoints->by_event.data[event->index],
					      name.field) :
		       NULL;
}
