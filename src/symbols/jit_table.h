// The pieces of code that a JIT announced, in order. Any may overlap earlier ones, so a question
// is "which of the entries from i to j cover this address?":
//
//	entry 0   [ a          ]
//	entry 1          [ b       ]
//	entry 2     [ c ]
//	                   ^ of the first two: b is current, and the names are "a|b"
//
// All zeros is an empty one. Threads may share it while nothing is added.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vector.h"

#define PSYM_NO_ENTRY UINT32_MAX

enum { PSYM_MAX_JIT_ENTRIES = 1 << 28, PSYM_MAX_JIT_NAMES = 32 };

struct psym_jit_entry {
	uint64_t start, end;
	const char *name; // NULL if the code there has moved away
};

struct psym_jit_table {
	VECTOR(struct psym_jit_entry) entries;
	struct psym_arena names; // for the table's maker to use
	VECTOR(struct psym_jit_index) indexes; // private
};

// Makes the entries that were added since the last call count. False without memory.
MUST_CHECK bool psym_jit_table_index(struct psym_jit_table *table);
void psym_jit_table_free(struct psym_jit_table *table);

// Indices of entries that cover one address, or PSYM_NO_ENTRY.
struct psym_jit_cover {
	uint32_t current; // the last that was known
	uint32_t next; // the first that was not
	bool ambiguous; // known or not, they differ in name
};

// What covers `addr` when the first `known` entries are known.
struct psym_jit_cover psym_jit_table_find(const struct psym_jit_table *table, uint64_t addr,
					  size_t known);

// The entries that cover one address: the last of each name, from the last backwards.
struct psym_jit_candidates {
	uint32_t entries[PSYM_MAX_JIT_NAMES];
	uint32_t count;
	bool more; // there are too many to list
};

// Among the entries from `first` up to `end`.
struct psym_jit_candidates psym_jit_table_candidates(const struct psym_jit_table *table,
						     uint64_t addr, size_t first, size_t end);

// Appends their names in the order of the entries: "a|b", or "...|a|b" if there are more.
void psym_jit_table_print(const struct psym_jit_table *table,
			  const struct psym_jit_candidates *candidates, struct psym_buf *out);
