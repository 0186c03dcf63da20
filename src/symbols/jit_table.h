// The pieces of code that a JIT announced, in order. Any may overlap earlier ones.
// Once indexed, threads may share it. All zeros is an empty one.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/vector.h"

#define PSYM_NO_ENTRY UINT32_MAX

struct psym_jit_entry {
	uint64_t start, end;
	const char *name; // NULL if the code there has moved away
};

struct psym_jit_table {
	VECTOR(struct psym_jit_entry) entries;
	struct psym_arena names; // for the table's maker to use

	// Private: a segment tree over the ranges between `bounds`. Node N lists the entries
	// members[firsts[N]] up to members[firsts[N + 1]], in order.
	uint64_t *bounds;
	size_t bound_count;
	uint32_t *firsts, *members;
	bool *mixed; // the node's entries differ in name
};

// Call it once, after the last entry. False without memory, and then nothing is found.
MUST_CHECK bool psym_jit_table_index(struct psym_jit_table *table);
void psym_jit_table_free(struct psym_jit_table *table);

// Indices of entries that cover one address, or PSYM_NO_ENTRY.
struct psym_jit_cover {
	uint32_t current; // the last that was known
	uint32_t next; // the first that was not
	bool ambiguous; // known or not, they differ in name
};

// What covers `addr` when the first `known` entries are known. It takes O(log² n) steps.
struct psym_jit_cover psym_jit_table_find(const struct psym_jit_table *table, uint64_t addr,
					  size_t known);

// Appends the distinct names of all entries that cover `addr`, in order, as "a|b". Of very many it
// gives the last, after "...|".
void psym_jit_table_names(const struct psym_jit_table *table, uint64_t addr, struct psym_buf *out);
