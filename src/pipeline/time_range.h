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

// An end that was written with "+" counts from the recording's first sample.
struct psym_time_range {
	struct psym_range range;
	bool first_is_relative, last_is_relative;
};

struct psym_time_ranges {
	VECTOR(struct psym_time_range) items;
};

static inline struct psym_range time_range_from(const struct psym_time_range *time, uint64_t origin)
{
	return (struct psym_range){
		add_saturated(time->range.first, time->first_is_relative ? origin : 0),
		add_saturated(time->range.last, time->last_is_relative ? origin : 0),
	};
}

// "SECONDS[.FRACTION]" to nanoseconds.
bool psym_parse_time(struct psym_text text, uint64_t *ret);

// Either "START,STOP" pairs parted by spaces, where each end may be left out; or shares of the
// recording parted by commas: "10%", "10%/2" (the second tenth) or "10%-20%".
struct psym_error *psym_time_ranges_parse(const char *text, const struct psym_header *header,
					  struct psym_time_ranges *ranges);
