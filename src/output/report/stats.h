// `report --stats`: how many records of each type a recording has, and how many samples of each
// event.
#pragma once

#include "base/sink.h"
#include "pipeline/session.h"

// In place of a run. It opens no file but the recording.
struct psym_error *psym_view_stats(struct psym_session *session, const struct psym_sink *sink);
