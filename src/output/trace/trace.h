// Prints the payloads of tracepoints, by the formats that came with the recording.
//
// This does not use libtraceevent: it trusts formats and payloads as it would a running kernel, is
// not thread-safe, and evaluates some valid formats wrongly.
#pragma once

#include "perfdata/format/event_fields.h"
#include "pipeline/pipeline.h"

struct psym_trace_printer;

// `header` must outlive it. NULL without memory.
struct psym_trace_printer *psym_trace_printer_create(const struct psym_header *header);
void psym_trace_printer_destroy(struct psym_trace_printer *printer);

// Escapes what it prints. Thread-safe.
void psym_print_trace(struct psym_buf *out, const struct psym_trace_printer *printer,
		      const struct psym_resolved *resolved);

// Prints nothing if the sample has no such field. Text is not escaped. A number is shown as the
// payload's text shows it, such as a symbol or flags, unless `raw` is set.
void psym_print_trace_field(struct psym_buf *out, const struct psym_trace_printer *printer,
			    const struct psym_resolved *resolved, struct psym_field_name name,
			    bool raw);

// The member "fields" of a sample's JSON object, if its payload is intact.
void psym_trace_fields_json(struct psym_buf *out, const struct psym_trace_printer *printer,
			    const struct psym_sample *sample);
