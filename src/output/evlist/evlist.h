// `evlist`: a recording's events, one on each line, as perf lists them.
#pragma once

#include "base/sink.h"
#include "perfdata/format/header.h"

struct psym_evlist_options {
	bool attributes, frequency, trace_fields;
	bool groups; // a line for each group, with only its members' names
};

struct psym_error *psym_view_evlist(const struct psym_header *header,
				    const struct psym_evlist_options *options,
				    const struct psym_sink *sink);
