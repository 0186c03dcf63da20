// Chooses which of a recording's files to scan next.
//
// The files of `record --threads` have no marks for rounds. So each is first scanned for its
// floors: the earliest time that follows each step. The one with the lowest floor is always scanned
// next, and no record before that floor can come any more.
//
//	data.0   steps: 5 9 | 7 12 | 20     floors: 5 7 20
//	data.1   steps: 6 8 | 15            floors: 6 15        order: 0 1 0 1 0
#pragma once

#include "perfdata/read/container.h"

struct psym_part_scheduler {
	struct psym_container *container;
	struct psym_scanner *scanner;
	struct psym_part_floors *parts; // once they are made
};

void psym_part_scheduler_init(struct psym_part_scheduler *scheduler,
			      struct psym_container *container, struct psym_scanner *scanner);

// Fills an empty chunk. It must not be called after the last one.
void psym_part_scheduler_scan(struct psym_part_scheduler *scheduler,
			      struct psym_scanned_chunk *chunk);
void psym_part_scheduler_free(struct psym_part_scheduler *scheduler);
