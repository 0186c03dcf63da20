// Chooses which of a recording's files to scan next.
//
// The files of `record --threads` have no marks for rounds. They are surveyed once for the earliest
// time that follows each step of their scan, and then the one that lags is always scanned next.
#pragma once

#include "perfdata/read/container.h"

// Set `container` and `scanner`; the rest starts as zeros.
struct psym_part_scheduler {
	struct psym_container *container;
	struct psym_scanner *scanner;
	struct psym_part_survey *parts; // once they are made
};

// Fills an empty stretch. It must not be called after the last one.
void psym_part_scheduler_scan(struct psym_part_scheduler *survey,
			      struct psym_scanned_chunk *stretch);
void psym_part_scheduler_free(struct psym_part_scheduler *survey);
