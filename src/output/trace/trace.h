// Prints the payloads of tracepoints, by the formats that came with the recording.
//
// This does not use libtraceevent: it trusts formats and payloads as it would a running kernel, is
// not thread-safe, and evaluates some valid formats wrongly.
#pragma once

#include "pipeline/pipeline.h"

struct psym_trace_printer;

// `header` must outlive it. NULL without memory.
struct psym_trace_printer *psym_trace_printer_create(const struct psym_header *header);
void psym_trace_printer_destroy(struct psym_trace_printer *printer);

// Escapes what it prints. Thread-safe.
void psym_print_trace(struct psym_buf *out, const struct psym_trace_printer *printer,
		      const struct psym_resolved *resolved);
