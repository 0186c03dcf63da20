// `report --tasks` and `--mmaps`: the tree of a recording's threads, and what they last had mapped.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

// Reads the session's records to their end.
struct psym_error *psym_view_tasks(struct psym_session *session, bool with_maps,
				   const struct psym_sink *sink);
