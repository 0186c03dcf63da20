// One file that holds a recording and all that its frames need.
#pragma once

#include "pipeline/session.h"
#include "store/archive/pack.h"

struct psym_archive_options {
	bool sources; // of the functions that samples were taken in
	const char *source_dir; // may be NULL
};

// Runs the session, which must find inlines and lines, and whose recording must not be a stream.
struct psym_error *psym_view_archive(struct psym_session *session,
				     const struct psym_archive_options *options,
				     const struct psym_sink *out, struct psym_pack_totals *ret);
