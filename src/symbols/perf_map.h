// Perf maps: lines of "START SIZE NAME", with the numbers in hexadecimal.
//
// A map has no times, but whoever watched it grow can say what it held when. Such marks settle most
// addresses that were used twice:
//
//	entries   a   |   |   b   |       a and b have one address
//	marks         1   2       3
//	name       a    a    a|b    b     for a sample at that time
#pragma once

#include "base/error.h"
#include "symbols/jit_table.h"

// Our recorder's copy of a map has its marks as lines "0 0 perfsym-time NANOSECONDS".
#define PSYM_PERF_MAP_TIME "perfsym-time"

// All zeros is an empty one. Threads may share it while nothing is added.
struct psym_perf_map {
	struct psym_jit_table table;
	bool has_times; // its own lines have set marks

	// Private.
	VECTOR(struct psym_perf_map_mark) marks;
	uint64_t size; // of the text so far
	size_t bad_lines;
	uint64_t first_bad_offset;
	bool warned;
};

// Reads the next lines of a map. Names are copied. False without memory.
MUST_CHECK bool psym_perf_map_add(struct psym_perf_map *map, struct psym_span lines);

// Says that at `time` the map held just the lines so far. False without memory.
MUST_CHECK bool psym_perf_map_mark(struct psym_perf_map *map, uint64_t time);

// Makes the lines so far count. Those of another shape cost one warning, which names `path`.
struct psym_error *psym_perf_map_index(struct psym_perf_map *map, const char *path,
				       const struct psym_diag *diag);
void psym_perf_map_free(struct psym_perf_map *map);

struct psym_perf_map_match {
	struct psym_jit_candidates candidates; // none if no entry covers the address
	uint64_t from, until; // they are the same for from <= time <= until
};

// The entries that may have been at `addr` at `time`.
struct psym_perf_map_match psym_perf_map_find(const struct psym_perf_map *map, uint64_t addr,
					      uint64_t time);
