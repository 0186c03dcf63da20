// The text that a report's profile keeps of each sample, for the keys that take their parts of it.
#pragma once

#include "output/report/plan.h"
#include "output/trace/trace.h"

struct psym_sample_text {
	const struct report_plan *plan;
	struct psym_session *session;
	struct psym_trace_printer *printer; // NULL unless payloads are shown
	struct psym_words sockets; // by CPU: its core and then its socket, of 32 bits each
};

// Whether the plan has such keys.
bool psym_sample_text_is_needed(const struct report_plan *plan);

// False without memory. It must be freed in either case.
MUST_CHECK bool psym_sample_text_init(struct psym_sample_text *self, const struct report_plan *plan,
				      struct psym_session *session);
void psym_sample_text_free(struct psym_sample_text *self);

// For psym_profile_text. Thread-safe.
void psym_sample_text_write(void *context, const struct psym_resolved *resolved,
			    struct psym_buf *out);
