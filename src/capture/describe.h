// The header of a capture: its events, and the machine that it runs on.
#pragma once

#include "capture/counters.h"

// Appends it in perf's pipe format.
struct psym_error *psym_describe_capture(const struct psym_event_list *list,
					 const struct psym_counters *counters,
					 const struct psym_capture_options *options,
					 struct psym_buf *out);
