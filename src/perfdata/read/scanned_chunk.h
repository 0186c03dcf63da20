// What one step of the scan has found. It is all that passes from the thread that scans to the one
// that takes records.
#pragma once

#include "perfdata/read/preview.h"
#include "perfdata/read/queue.h"

// All zeros is an empty one.
struct psym_scanned_chunk {
	struct psym_scanned_chunk *next;
	VECTOR(struct psym_run) runs; // each holds its block
	uint64_t latest; // the greatest time in them
	uint64_t stored_size; // how much of the recording it took
	struct psym_preview preview;

	bool ends_round;
	uint64_t floor; // no later stretch has a record before this time; 0 if that is unknown
	bool last;
	struct psym_error *err; // which makes it the last
};

// Lets go of the runs that it still has, and keeps its memory for another use.
void psym_scanned_chunk_clear(struct psym_scanned_chunk *stretch, struct psym_blocks *blocks);
void psym_scanned_chunk_free(struct psym_scanned_chunk *stretch, struct psym_blocks *blocks);
