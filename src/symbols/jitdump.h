// Jitdump files: the code that a JIT generated, with its bytes, its lines and its times.
//
// A dump is a header and a series of records, and can be read piece by piece as it grows. All zeros
// is an empty one. Threads may share it while nothing is added.
#pragma once

#include "base/error.h"
#include "base/once.h"
#include "base/table.h"
#include "symbols/jit_table.h"

struct psym_jit_line {
	uint64_t offset; // in the function
	const char *file;
	uint32_t line, column;
};

// One function, as it was compiled. It never moves in memory.
struct psym_jit_load {
	uint64_t addr; // where it was first put
	uint64_t size;
	struct psym_span code; // empty if the runtime left it out
	struct psym_span eh_frame; // may be empty; it counts as lying after the code, aligned to 8
	const char *name;

	// Private.
	struct psym_span line_entries;
	struct psym_once lines_once;
	VECTOR(struct psym_jit_line) lines;
	char *own_file;
};

// A load or move. `table` has an entry of the same index for each.
struct psym_jit_event {
	uint64_t time;
	uint64_t start;
	uint32_t load; // its index
	bool leaves; // the code moved away from `start`
};

struct psym_jitdump {
	bool has_header;
	uint16_t machine;
	bool big_endian;
	bool counts_cycles; // its clock is a hardware counter, else CLOCK_MONOTONIC
	VECTOR(struct psym_jit_load *) loads;
	VECTOR(struct psym_jit_event) events; // by time, as far as they are indexed
	struct psym_jit_table table;

	// Private.
	const struct psym_diag *diag;
	uint64_t size; // read so far
	bool from_v8, warned;
	bool has_early_line, has_biased_line; // see line_bias()
	struct psym_table load_numbers; // from the JIT's own number to the index, plus one
	struct psym_table line_records; // from an address to the lines of its next load
	struct psym_span next_eh_frame; // for the next load
};

// How many bytes at the start of `bytes`, which continue the dump, are whole records.
size_t psym_jitdump_whole_size(const struct psym_jitdump *dump, struct psym_span bytes);

// Reads the next part of a dump, which is to be freed also on failure. `bytes` and `diag` must
// outlive it. The intact records of a damaged file are kept, with a warning that names `path`.
struct psym_error *psym_jitdump_add(struct psym_jitdump *dump, struct psym_span bytes,
				    const char *path, const struct psym_diag *diag);

// Adds the new events to `table`; the caller may convert their times first. Unless the times are of
// use, it forgets that code ever left an address. False without memory.
MUST_CHECK bool psym_jitdump_index(struct psym_jitdump *dump, bool timed);
void psym_jitdump_free(struct psym_jitdump *dump);

// The line of the byte at `offset` in a function, or NULL.
const struct psym_jit_line *psym_jitdump_line_at(const struct psym_jitdump *dump,
						 struct psym_jit_load *load, uint64_t offset);
