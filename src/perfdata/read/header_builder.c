// Takes in events, features and perf's own records, and completes the header from them.
#include "perfdata/read/header_builder.h"

#include "perfdata/format/attr.h"
#include "perfdata/format/features.h"
#include "perfdata/format/tracing.h"

enum { EVENT_LIMIT = 1 << 16, UPDATE_NAME = 2 };

void psym_header_builder_free(struct psym_header_builder *builder)
{
	vector_free(&builder->header.events);
	vector_free(&builder->header.build_ids);
	vector_free(&builder->header.bpf_images);
	vector_free(&builder->header.command_line);
	psym_table_free(&builder->events_by_id);
	psym_arena_free(&builder->arena);
}

struct psym_error *psym_header_builder_add_event(struct psym_header_builder *builder,
						 struct psym_span attr, struct psym_span ids)
{
	struct psym_header *header = &builder->header;
	if (header->events.count == EVENT_LIMIT)
		return psym_errorf(PSYM_ERROR_LIMIT, "%s: more than %d events", header->path,
				   EVENT_LIMIT);
	struct psym_event *event = arena_new(&builder->arena, struct psym_event);
	if (!event || !vector_push(&header->events, event))
		return psym_out_of_memory();
	event->index = event->leader = (uint32_t)header->events.count - 1;
	event->attr = attr;
	event->ids = ids;
	psym_attr_parse(header, event);
	for (struct psym_cursor cur = cursor_of(ids, header->swap); cursor_left(&cur) >= 8;) {
		uint64_t id = cursor_u64(&cur);
		if (id && !psym_table_set_pointer(&builder->events_by_id, id, event))
			return psym_out_of_memory();
	}
	return NULL;
}

void psym_header_builder_set_feature(struct psym_header_builder *builder, uint64_t feature,
				     struct psym_span bytes)
{
	if (feature < PERF_FEATURE_COUNT) {
		builder->header.feature_mask |= 1ULL << feature;
		builder->header.features[feature] = bytes;
	}
}

static struct psym_error *read_attr(struct psym_header_builder *builder, struct psym_cursor *body)
{
	struct psym_span rest = { body->pos, cursor_left(body) };
	uint64_t size = psym_attr_member(&builder->header, rest, PERF_ATTR_SIZE, 4);
	struct psym_span attr = cursor_span(body, size ? size : PERF_ATTR_FIRST_SIZE);
	if (attr.size < PERF_ATTR_FIRST_SIZE)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: the description of an event is damaged",
				   builder->header.path);
	return psym_header_builder_add_event(builder, attr, cursor_span(body, cursor_left(body)));
}

static void read_event_update(struct psym_header_builder *builder, struct psym_cursor *body)
{
	uint64_t kind = cursor_u64(body);
	struct psym_event *event = table_pointer(&builder->events_by_id, cursor_u64(body));
	const char *name = cursor_string(body);
	if (event && kind == UPDATE_NAME && *name)
		event->name = name;
}

static void read_time_conversion(struct psym_time_conversion *conversion, struct psym_cursor *body)
{
	conversion->shift = cursor_u64(body);
	conversion->multiplier = cursor_u64(body);
	conversion->zero = cursor_u64(body);
	conversion->known = !body->failed && conversion->shift < 64;
	// The rest came with Linux 5.10.
	conversion->cycles = cursor_u64(body);
	conversion->mask = cursor_u64(body);
	cursor_skip(body, 1);
	conversion->wraps = cursor_u8(body);
}

struct psym_error *psym_header_builder_add_record(struct psym_header_builder *builder,
						  uint32_t type, struct psym_span record)
{
	struct psym_header *header = &builder->header;
	record.data = psym_arena_copy(&builder->arena, record.data, record.size);
	if (!record.data)
		return psym_out_of_memory();
	struct psym_cursor body = cursor_at(record, PERF_RECORD_HEADER_SIZE, header->swap);
	switch (type) {
	case PERF_RECORD_ATTR:
		return header->streamed ? read_attr(builder, &body) : NULL;
	case PERF_RECORD_BUILD_ID:
		return psym_features_add_build_ids(header, record) ? NULL : psym_out_of_memory();
	case PERF_RECORD_EVENT_UPDATE:
		read_event_update(builder, &body);
		return NULL;
	case PERF_RECORD_TIME_CONV:
		read_time_conversion(&header->time_conversion, &body);
		return NULL;
	case PERF_RECORD_FEATURE: {
		uint64_t feature = cursor_u64(&body);
		// Ours say in their flags how much padding they have.
		size_t padding =
			min_u64(load_u16(record.data + 4, header->swap) & 7, cursor_left(&body));
		// An empty one that is unknown to its writer ends the list.
		if (cursor_left(&body) || feature <= PERF_FEATURE_STAT)
			psym_header_builder_set_feature(
				builder, feature, cursor_span(&body, cursor_left(&body) - padding));
		return NULL;
	}
	default:
		return NULL;
	}
}

static bool name_event(struct psym_header_builder *builder, const struct psym_tracing *tracing,
		       struct psym_event *event)
{
	AUTO_BUF name = { 0 };
	const struct psym_trace_format *format = event->type == PERF_TYPE_TRACEPOINT ?
							 psym_tracing_find(tracing, event->config) :
							 NULL;
	if (format)
		psym_buf_printf(&name, "%.255s:%.*s", format->system,
				(int)min_u64(text_length(format->name), 255), format->name.pos);
	else
		psym_attr_invent_name(&builder->header, event, &name);
	event->name = psym_arena_string(&builder->arena, psym_buf_text(&name));
	return event->name && !name.failed;
}

static bool is_off_cpu(const struct psym_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == PERF_SOFTWARE_BPF_OUTPUT &&
	       (event->sample_type & PERF_SAMPLE_RAW) && strcmp(event->name, "offcpu-time") == 0;
}

struct psym_error *psym_header_builder_finish(struct psym_header_builder *builder)
{
	struct psym_header *header = &builder->header;
	if (!header->events.count)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: the recording describes no events",
				   header->path);
	AUTO_TRACING tracing = { 0 };
	if (!psym_features_apply(header) || !psym_tracing_parse(header->tracing_data, &tracing))
		return psym_out_of_memory();
	for (size_t i = 0; i < header->events.count; i++) {
		struct psym_event *event = header->events.data[i];
		if (!event->name && !name_event(builder, &tracing, event))
			return psym_out_of_memory();
		event->off_cpu = is_off_cpu(event);
		if (event->off_cpu)
			event->sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID |
					      PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN;
		header->any_sample_type |= event->sample_type;
	}
	return NULL;
}
