// The fields of each of a recording's events, and how a user names one of them.
#pragma once

#include "perfdata/format/header.h"
#include "perfdata/format/trace_fields.h"

struct psym_event_fields {
	const struct psym_header *header;
	VECTOR(struct psym_trace_fields) by_event; // without items if it is no usable tracepoint
};

// `header` must outlive it. False without memory. It must be freed in either case.
MUST_CHECK bool psym_event_fields_init(struct psym_event_fields *tracepoints,
				       const struct psym_header *header);
void psym_event_fields_free(struct psym_event_fields *tracepoints);
#define AUTO_EVENT_FIELDS CLEANUP(psym_event_fields_free) struct psym_event_fields

// "FIELD" is that field of any event. In "EVENT.FIELD", EVENT is "sched:sched_switch",
// "sched_switch", or "%1" for the first.
struct psym_field_name {
	struct psym_text event; // may be empty
	struct psym_text field;
};

struct psym_field_name psym_field_name_parse(struct psym_text text);
bool psym_field_name_fits(struct psym_field_name name, const struct psym_event *event);

// NULL if this event has no such field.
const struct psym_trace_field *psym_event_fields_find(const struct psym_event_fields *tracepoints,
						      const struct psym_event *event,
						      struct psym_field_name name);
