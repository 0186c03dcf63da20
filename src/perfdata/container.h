// Opens a recording's file, pipe or directory, and reads what lies outside the records.
#pragma once

#include "perfdata/scan.h"

// One file or pipe of a recording.
struct psym_part {
	struct psym_file file;
	struct psym_source source;
};

// All zeros is a closed one.
struct psym_container {
	VECTOR(struct psym_part *)
	parts; // the one with the header, then those of `record --threads`
	bool owns_pipe; // the descriptor of the first part
	uint64_t size; // of all records; 0 for a pipe
};

// Adds the events and features to the scanner's preamble, which also owns the parts. The container
// must be closed after a failure too.
struct psym_error *psym_container_open(struct psym_container *container, const char *path,
				       struct psym_scanner *scanner);
void psym_container_close(struct psym_container *container, struct psym_blocks *blocks);
