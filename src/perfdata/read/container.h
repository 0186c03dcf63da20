// Opens a recording's file, pipe or directory, and reads what lies outside the records.
#pragma once

#include "perfdata/read/scan.h"

// One file or pipe of a recording.
struct psym_part {
	struct psym_file file;
	struct psym_source source;
};

struct psym_container {
	VECTOR(struct psym_part *)
	parts; // the one with the header, then those of `record --threads`
	int fd; // of the first part, or -1
	uint64_t size; // of all records; 0 for a pipe
};

// Adds the events and features to the scanner's preamble, which also owns the parts. The container
// must be closed after a failure too.
struct psym_error *psym_container_open(struct psym_container *container,
				       const struct psym_input_location *location,
				       struct psym_scanner *scanner);
void psym_container_close(struct psym_container *container, struct psym_blocks *blocks);
