// A pass of its own over a recording's main file, for what must be known before the records are
// delivered in order.
#pragma once

#include "perfdata/read/container.h"

// Calls `visit` for each of the kernel's records in the order of the file, until that returns
// false. A record lasts for the call. A pipe can be read only once, so it shows none.
struct psym_error *psym_skim(const struct psym_container *container,
			     struct psym_header_builder *preamble,
			     bool (*visit)(void *context, const struct psym_record *record),
			     void *context);
