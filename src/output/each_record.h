// For views that look at a recording's records, and need neither its machine nor any name.
#pragma once

#include "perfdata/read/reader.h"

// Reads to the end. A record lasts only until `visit` returns.
struct psym_error *psym_each_record(struct psym_reader *reader,
				    void (*visit)(void *context, const struct psym_header *header,
						  const struct psym_record *record),
				    void *context);
