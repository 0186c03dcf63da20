// What is left of old records: the fewest that tell a reader of the threads and maps that are still
// alive, and of the kernel. Its size follows what is alive, not what has passed.
#pragma once

#include "base/buf.h"
#include "base/table.h"

// All zeros is an empty one.
struct psym_baseline {
	struct psym_table processes; // by pid; -1 is the kernel and all else
};

// Takes a whole record in the host's byte order. False without memory.
MUST_CHECK bool psym_baseline_apply(struct psym_baseline *baseline, struct psym_span record);

// Appends the records, and the ends of rounds that let a reader sort them before what follows.
void psym_baseline_write(const struct psym_baseline *baseline, struct psym_buf *out);

void psym_baseline_free(struct psym_baseline *baseline);
