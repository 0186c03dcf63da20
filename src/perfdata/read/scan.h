// The first pass over the records: checks their sizes, counts them, acts on perf's own, and finds
// the sorted runs among the kernel's.
#pragma once

#include "perfdata/read/input.h"
#include "perfdata/read/reader.h"
#include "perfdata/read/scanned_chunk.h"

// An input, and how its scan stands.
struct psym_scan_state {
	struct psym_input input;
	bool searching; // for the records after some damage
	bool drained; // no bytes will be added
};

// One file or pipe of records. Set `stored.input`, and the reason if there is one.
struct psym_source {
	struct psym_scan_state stored, inflated;
	const char *unfinished; // why it is known to end early, or NULL
	bool inflating; // the last of the stored records was compressed, and is not used up
	bool hungry; // the next step needs more bytes
	bool ended;
};

// What the sources of a recording share.
struct psym_scanner {
	struct psym_header_builder *preamble;
	struct psym_blocks *blocks;
	struct psym_reader_stats *stats;
	const struct psym_diag *diag; // may be NULL
	bool header_closed; // records no longer add to the preamble
	bool warned_of_damage, warned_of_aux;
	uint32_t since_glimpse; // in bytes of samples
};

// Scans at most a block into an empty stretch, and stops after the end of a round. On a file the
// steps are always the same.
struct psym_error *psym_scan_step(struct psym_scanner *scanner, struct psym_source *source,
				  struct psym_scanned_chunk *stretch);

void psym_source_close(struct psym_source *source, struct psym_blocks *blocks);
