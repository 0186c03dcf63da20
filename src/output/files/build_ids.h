// The build ids of a recording, of the running kernel and of the cache, in perf's formats.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

struct psym_build_id_options {
	bool with_hits; // only objects that a sample or its call chain is in, with or without an id
	const char *missing_from; // only the ids that this cache lacks; or NULL
	const char *checked_cache; // warn of each id that this cache lacks; or NULL
};

// Uses up the session.
struct psym_error *psym_view_build_ids(struct psym_session *session,
				       const struct psym_build_id_options *options,
				       const struct psym_sink *sink);

// The kernel and each module of a session on the running system, with their addresses.
struct psym_error *psym_view_kernel_build_ids(struct psym_session *session,
					      const struct psym_sink *sink);

struct psym_error *psym_view_cache(const char *cache, const struct psym_sink *sink);
