// Records as they are stored, for views that show the file itself.
//
// On request the reader announces each record, perf's own too, with one of type PSYM_RECORD_STORED.
// That comes at the record's turn, and before anything that is made of it: the record itself if it
// is the kernel's, or the samples of each member of a group. So that the later stages need not know
// of all this, the scan copies each record behind its announcement, as a run of its own:
//
//	psym_stored_record | header of type PSYM_RECORD_STORED | the record
//	                     ^ the run ---------------------------------- ^ or up to the record
#pragma once

#include "perfdata/format/record.h"

enum { PSYM_RECORD_STORED = 0 }; // no recording has this type

struct psym_stored_record {
	struct psym_record record; // without an event if it is perf's own, or an unusable sample
	const char *file; // its name, as in messages
	uint64_t offset; // of the record, or of the compressed one that holds its end
	bool is_own; // perf wrote it, and not the kernel
};

// It lasts as long as the announcement.
static inline const struct psym_stored_record *stored_record_of(
	const struct psym_record *announcement)
{
	return (const struct psym_stored_record *)announcement->data - 1;
}

struct psym_scanner;
struct psym_scanned_chunk;

// For the scan: adds the run of a record whose size is sound. False without memory.
MUST_CHECK bool psym_stored_add(struct psym_scanner *scanner, struct psym_scanned_chunk *chunk,
				struct psym_span bytes, const char *file, uint64_t offset);
