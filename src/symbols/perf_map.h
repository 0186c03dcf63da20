// Perf maps: lines of "START SIZE NAME", with the numbers in hexadecimal.
#pragma once

#include "base/error.h"
#include "symbols/jit_table.h"

// Fills and indexes an empty table, which is to be freed also on failure. Names are copied.
// Lines of another shape are passed over with one warning that names `path`.
struct psym_error *psym_perf_map_read(struct psym_jit_table *table, struct psym_span bytes,
				      const char *path, const struct psym_diag *diag);
