// Compares two recordings by function. `profile` has the old one as its first input, and the new
// one as its second.
#pragma once

#include "base/sink.h"
#include "model/profile.h"

struct psym_diff_options {
	bool children; // the table is of total weights rather than own ones
	double percent_limit; // leaves out functions below this share on both sides
	double fail_above; // a percentage of the old total; negative for no gate
	bool json, color;
};

// An error if no event can be compared, else a warning for each that cannot.
struct psym_error *psym_diff_check(const struct psym_profile *profile,
				   const struct psym_diag *diag);

// A table for each event, or JSON. Each growth that fails the gate gets a warning, and sets
// `ret_failed`.
struct psym_error *psym_diff_print(const struct psym_profile *profile,
				   const struct psym_diff_options *options,
				   const struct psym_sink *sink, const struct psym_diag *diag,
				   bool *ret_failed);

// A differential flame graph. `title` may be NULL.
struct psym_error *psym_diff_page(const struct psym_profile *profile, const char *title,
				  const struct psym_sink *sink);
