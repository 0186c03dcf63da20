// The ranges of --time.
#pragma once

#include "base/error.h"
#include "base/text.h"
#include "perfdata/format/header.h"

struct psym_range {
	uint64_t first, last; // both included
};

struct psym_ranges {
	VECTOR(struct psym_range) items;
};

// "SECONDS[.FRACTION]" to nanoseconds.
bool psym_parse_time(struct psym_text text, uint64_t *ret);

// Either "START,STOP" pairs parted by spaces, where each end may be left out; or shares of the
// recording parted by commas: "10%", "10%/2" (the second tenth) or "10%-20%".
struct psym_error *psym_time_ranges_parse(const char *text, const struct psym_header *header,
					  struct psym_ranges *ranges);
