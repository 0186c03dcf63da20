// `report --stats` and `report -D`: how many records of each type a recording has.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

// Reads the session's records to their end. With `show_empty`, counts of zero are printed too.
struct psym_error *psym_view_stats(struct psym_session *session, bool show_empty,
				   const struct psym_sink *sink);

// The same, after a dump of each record. The session must announce its records.
struct psym_error *psym_view_dump(struct psym_session *session, bool show_empty,
				  const struct psym_sink *sink);
