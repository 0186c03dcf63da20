// `perfsym list`: the events that -e takes on this machine.
#pragma once

#include "base/sink.h"

struct psym_list_options {
	// Kinds, such as "hw", or patterns of names. None lists all.
	char *const *words;
	size_t word_count;
	bool verbose; // with descriptions, terms and the fields of tracepoints
	bool only_names; // with a space after each
	bool json, json_of_perf; // the second chooses perf's layout for it
};

struct psym_error *psym_list_events(const struct psym_list_options *options,
				    const struct psym_diag *diag, const struct psym_sink *out);
