// `perf record --tail-synthesize` describes the kernel after the samples. In a file, that
// description is fetched first, so that it counts for all of them.
#pragma once

#include "machine/machine.h"
#include "perfdata/read/reader.h"

// Call it before any record is applied.
struct psym_error *psym_machine_fetch_late_kernel(struct psym_machine *machine,
						  struct psym_reader *reader);
