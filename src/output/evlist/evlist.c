// Prints each event's name, and the details that were asked for.
#include "output/evlist/evlist.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/header/header.h"
#include "perfdata/format/event_fields.h"

static void print_trace_fields(struct psym_buf *out, const struct psym_event *event,
			       const struct psym_trace_fields *fields)
{
	if (event->type != PERF_TYPE_TRACEPOINT) {
		buf_string(out, ", (not a tracepoint)");
		return;
	}
	if (fields->items.count <= fields->common_count)
		buf_string(out, ", (no trace field)");
	for (size_t i = fields->common_count; i < fields->items.count; i++) {
		struct psym_text name = fields->items.data[i].name;
		buf_string(out, i == fields->common_count ? ", trace_fields: " : ",");
		psym_escape_bytes(out, name.pos, text_length(name));
	}
}

static void print_event(struct psym_buf *out, const struct psym_event_fields *tracepoints,
			const struct psym_tracing *tracing,
			const struct psym_evlist_options *options, const struct psym_event *event)
{
	psym_escape_text(out, event->name);
	size_t details = out->size;
	if (options->attributes)
		psym_print_attr(out, tracepoints->header, tracing, event->attr, ": ");
	else if (options->frequency)
		psym_buf_printf(out, ", sample_%s=%" PRIu64, event->freq ? "freq" : "period",
				event->sample_period);
	if (options->trace_fields)
		print_trace_fields(out, event, &tracepoints->by_event.data[event->index]);
	// Each detail starts with a comma, and the first with a colon in its place.
	if (out->size > details)
		out->data[details] = ':';
	buf_char(out, '\n');
}

// The members of a group follow each other.
static void print_member(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_event *event)
{
	bool leads = event->leader == event->index;
	bool ends = event->index + 1 == header->events.count ||
		    header->events.data[event->index + 1]->leader != event->leader;
	if (leads && !ends) {
		const char *name = event->group_name;
		psym_escape_text(out, name && strcmp(name, "{anon_group}") != 0 ? name : "");
		buf_char(out, '{');
	}
	psym_escape_text(out, event->name);
	buf_string(out, !ends ? "," : leads ? "\n" : "}\n");
}

struct psym_error *psym_view_evlist(const struct psym_header *header,
				    const struct psym_evlist_options *options,
				    const struct psym_sink *sink)
{
	AUTO_EVENT_FIELDS tracepoints;
	AUTO_TRACING tracing = { 0 };
	if (!psym_event_fields_init(&tracepoints, header) ||
	    !psym_tracing_parse(header->tracing_data, &tracing))
		return psym_out_of_memory();
	AUTO_BUF out = { 0 };
	bool has_tracepoints = false, has_groups = false;
	vector_for_each(event, &header->events) {
		if (options->groups)
			print_member(&out, header, *event);
		else
			print_event(&out, &tracepoints, &tracing, options, *event);
		has_tracepoints |= (*event)->type == PERF_TYPE_TRACEPOINT;
		has_groups |= (*event)->leader != (*event)->index;
	}
	// Scripts that read perf's list expect these lines, and drop them by their text.
	if (has_tracepoints && !options->trace_fields)
		buf_string(
			&out,
			"# Tip: use 'perf evlist --trace-fields' to show fields for tracepoint events\n");
	if (has_groups && !options->groups)
		buf_string(&out, "# Tip: use 'perf evlist -g' to show group information\n");
	return psym_sink_flush(sink, &out);
}
