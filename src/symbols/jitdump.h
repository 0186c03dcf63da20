// Jitdump files: the code that a JIT generated, with its bytes, its lines and its times.
// Once read, threads may share one. All zeros is an empty one.
#pragma once

#include "base/error.h"
#include "base/once.h"
#include "symbols/jit_table.h"

// One function, as it was compiled.
struct psym_jit_load {
	uint64_t offset; // of its code in the file, which tells it from others at the same address
	uint64_t addr; // where it was first put
	struct psym_span code;
	const char *name;
	struct psym_span line_entries;
};

// A load or move. `table` has an entry of the same index for each.
struct psym_jit_event {
	uint64_t time; // in the dump's own clock
	uint64_t start;
	uint32_t load; // its index
	bool leaves; // the code moved away from `start`
};

struct psym_jit_line {
	uint64_t offset; // as in psym_jit_load
	const char *file;
	uint32_t line, column;
};

struct psym_jitdump {
	uint16_t machine;
	bool big_endian;
	bool counts_cycles; // its clock is a hardware counter, else CLOCK_MONOTONIC
	VECTOR(struct psym_jit_load) loads;
	VECTOR(struct psym_jit_event) events; // by time
	struct psym_jit_table table;

	// Private.
	const struct psym_diag *diag;
	bool from_v8;
	struct psym_once lines_once;
	VECTOR(struct psym_jit_line) lines;
};

// Fills an empty dump, which is to be freed also on failure. `bytes` and `diag` must outlive it.
// The intact records of a damaged file are kept, with a warning that names `path`.
struct psym_error *psym_jitdump_read(struct psym_jitdump *dump, struct psym_span bytes,
				     const char *path, const struct psym_diag *diag);

// Builds `table`. Unless the times are of use, it forgets that code ever left an address.
struct psym_error *psym_jitdump_index(struct psym_jitdump *dump, bool timed);
void psym_jitdump_free(struct psym_jitdump *dump);

// What holds the byte at `offset` in the file. Each may be NULL.
const struct psym_jit_load *psym_jitdump_load_at(const struct psym_jitdump *dump, uint64_t offset);
const struct psym_jit_line *psym_jitdump_line_at(struct psym_jitdump *dump, uint64_t offset);
