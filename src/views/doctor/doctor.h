// How far to trust a profile, and how to mend what it lacks.
#pragma once

#include "base/sink.h"
#include "profile/session.h"

struct psym_doctor_options {
	bool json;
	bool every_path; // in the text; JSON always has them all
};

// The SIZE to suggest for --call-graph dwarf,SIZE where copies ran out; 0 if there is no larger.
uint64_t psym_better_copy_size(const struct psym_run_stats *stats);

// Runs the session, which must find lines.
struct psym_error *psym_view_doctor(struct psym_session *session,
				    const struct psym_doctor_options *options,
				    const struct psym_sink *sink);
