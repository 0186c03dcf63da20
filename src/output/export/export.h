// Profiles in the formats of other tools. docs/export.md describes them.
#pragma once

#include "model/profile.h"

struct psym_folded_options {
	uint32_t event;
	bool count_samples; // rather than add up their periods
	bool annotate; // with the suffixes by which flamegraph.pl chooses colours
};

// A line for each stack, sorted by its names.
struct psym_error *psym_export_folded(const struct psym_profile *profile,
				      const struct psym_folded_options *options,
				      const struct psym_sink *sink);

// A gzipped profile.proto. `profile` must have threads, and PSYM_GRAIN_ADDRESS.
struct psym_error *psym_export_pprof(const struct psym_profile *profile,
				     const struct psym_sink *sink);
