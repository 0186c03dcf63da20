// --weight: a numeric field of a tracepoint in place of each sample's period.
#pragma once

#include "base/error.h"
#include "perfdata/format/event_fields.h"
#include "perfdata/format/sample.h"

// All zeros leaves periods alone.
struct psym_field_weight {
	struct psym_event_fields tracepoints;
	const struct psym_trace_field **fields; // by event; each may be NULL
};

// It must be freed also after a failure.
struct psym_error *psym_field_weight_init(struct psym_field_weight *weight, const char *name,
					  const struct psym_header *header);
void psym_field_weight_free(struct psym_field_weight *weight);

// Sets the sample's period; a negative value weighs nothing. False if it has no such field.
bool psym_field_weight_apply(const struct psym_field_weight *weight, struct psym_sample *sample);
