// Lists an address space: each range with its object, build id and source of symbols.
#pragma once

#include "base/sink.h"
#include "output/lookup/moment.h"

// The process's if the options name one, else the kernel's.
struct psym_error *psym_view_maps(struct psym_session *session,
				  const struct psym_moment_options *options,
				  const struct psym_sink *sink);
