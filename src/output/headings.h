// The parts that perf's headings over a table or a listing share.
#pragma once

#include "base/buf.h"
#include "model/profile.h"

// "318 " or "12K".
void psym_print_rough_count(struct psym_buf *out, uint64_t count);

// The events that stand side by side: "a", "a, b", or for a recorded group "anon group { a, b }".
void psym_print_event_names(struct psym_buf *out, const struct psym_profile *profile,
			    const uint32_t *ids, size_t count);
