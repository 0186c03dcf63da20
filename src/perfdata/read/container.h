// Opens a recording's file, pipe or folder, and reads what lies outside the records.
//
//	file     header | ids | attributes | records | features
//	pipe     short header | records, with those for attributes and features first
//	folder   data, which is a file | data.0, data.1 ..., with only records | kcore_dir/
#pragma once

#include "perfdata/read/scan.h"

// One file or pipe of a recording.
struct psym_part {
	const char *name;
	struct psym_file file;
	struct psym_input records; // unused, for further scans of a file
	struct psym_part_scan scan;
};

struct psym_container {
	VECTOR(struct psym_part *) parts; // the header's, then those of `record --threads`
	int fd; // of the first part, or -1
	struct psym_pipe pipe;
	const struct psym_byte_source *source; // of the first part; NULL for a file
	uint64_t size; // of all records; 0 for a pipe
};

// Adds the events and features to the scanner's header builder, which also owns the parts. The
// container must be closed after a failure too.
struct psym_error *psym_container_open(struct psym_container *container,
				       const struct psym_input_location *location,
				       struct psym_scanner *scanner);
void psym_container_close(struct psym_container *container, struct psym_blocks *blocks);
