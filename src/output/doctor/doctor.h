// How far to trust a profile, and how to mend what it lacks.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

struct psym_doctor_options {
	bool json;
	bool every_path; // in the text; JSON always has them all
};

// Runs the session, which must find lines.
struct psym_error *psym_view_doctor(struct psym_session *session,
				    const struct psym_doctor_options *options,
				    const struct psym_sink *sink);
