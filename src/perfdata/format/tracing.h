// Takes apart the tracing data of a recording: the formats of its tracepoints.
#pragma once

#include "base/text.h"
#include "base/vector.h"

// The `format` file of one tracepoint.
struct psym_trace_format {
	uint64_t id; // an event's `config`
	const char *system;
	struct psym_text name, text;
};

// Everything points into the tracing data.
struct psym_tracing {
	bool big_endian;
	unsigned int long_size;
	VECTOR(struct psym_trace_format) formats; // sorted by id
	struct psym_text strings; // the kernel's printk_formats
};

// Damaged data gives what comes before the damage. False without memory.
MUST_CHECK bool psym_tracing_parse(struct psym_span data, struct psym_tracing *ret);
void psym_tracing_free(struct psym_tracing *tracing);
#define AUTO_TRACING CLEANUP(psym_tracing_free) struct psym_tracing

// NULL if there is none.
const struct psym_trace_format *psym_tracing_find(const struct psym_tracing *tracing, uint64_t id);
