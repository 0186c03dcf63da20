#include "symbols/jit_table.h"

#include "base/sort.h"

// An entry joins at most two nodes on each level of the tree.
enum { MAX_NODES_PER_ENTRY = 128 };

static size_t leaf_count(const struct psym_jit_table *table)
{
	return table->bound_count - 1;
}

// The leaf whose range starts at or before `addr`, which must not lie before the first bound.
static size_t leaf_at(const struct psym_jit_table *table, uint64_t addr)
{
	return leaf_count(table) - 1 +
	       count_keys_up_to(table->bounds, table->bound_count, sizeof(uint64_t), addr);
}

static bool collect_bounds(struct psym_jit_table *table)
{
	size_t count = 0;
	uint64_t *bounds = table->bounds =
		reallocarray(NULL, table->entries.count, 2 * sizeof(*bounds));
	if (!bounds)
		return false;
	vector_for_each(entry, &table->entries) {
		bounds[count++] = entry->start;
		bounds[count++] = entry->end;
	}
	if (!psym_sort_by_key(bounds, count, sizeof(*bounds)))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!i || bounds[i] != bounds[table->bound_count - 1])
			bounds[table->bound_count++] = bounds[i];
	return true;
}

// The fewest nodes whose ranges make up the entry's.
static size_t nodes_of(const struct psym_jit_table *table, const struct psym_jit_entry *entry,
		       size_t nodes[MAX_NODES_PER_ENTRY])
{
	size_t count = 0, low = leaf_at(table, entry->start);
	bool one_leaf = entry->end > entry->start &&
			table->bounds[low - leaf_count(table) + 1] == entry->end;
	for (size_t high = one_leaf ? low + 1 : leaf_at(table, entry->end); low < high;
	     low /= 2, high /= 2) {
		if (low & 1)
			nodes[count++] = low++;
		if (high & 1)
			nodes[count++] = --high;
	}
	return count;
}

static bool same_name(const struct psym_jit_table *table, uint32_t a, uint32_t b)
{
	const char *one = table->entries.data[a].name, *other = table->entries.data[b].name;
	return one == other || (one && other && strcmp(one, other) == 0);
}

static bool fill_nodes(struct psym_jit_table *table)
{
	size_t node_count = 2 * leaf_count(table), nodes[MAX_NODES_PER_ENTRY];
	uint32_t *firsts = table->firsts = calloc(node_count + 1, sizeof(*firsts));
	table->mixed = calloc(node_count + 1, sizeof(*table->mixed));
	if (!firsts || !table->mixed)
		return false;
	vector_for_each(entry, &table->entries)
		for (size_t i = nodes_of(table, entry, nodes); i--;)
			firsts[nodes[i]]++;
	// Each count becomes its node's end, and moves back to the start as the node is filled.
	for (size_t node = 1; node <= node_count; node++)
		if (__builtin_add_overflow(firsts[node], firsts[node - 1], &firsts[node]))
			return false;
	table->members = calloc((size_t)firsts[node_count] + 1, sizeof(*table->members));
	if (!table->members)
		return false;
	for (size_t entry = table->entries.count; entry--;)
		for (size_t i = nodes_of(table, &table->entries.data[entry], nodes); i--;)
			table->members[--firsts[nodes[i]]] = (uint32_t)entry;
	for (size_t node = 1; node < node_count; node++)
		for (uint32_t i = firsts[node] + 1; i < firsts[node + 1] && !table->mixed[node];
		     i++)
			table->mixed[node] =
				!same_name(table, table->members[i - 1], table->members[i]);
	return true;
}

bool psym_jit_table_index(struct psym_jit_table *table)
{
	if (!table->entries.count ||
	    (table->entries.count < PSYM_NO_ENTRY && collect_bounds(table) && fill_nodes(table)))
		return true;
	table->bound_count = 0;
	return false;
}

void psym_jit_table_free(struct psym_jit_table *table)
{
	vector_free(&table->entries);
	psym_arena_free(&table->names);
	free(table->bounds);
	free(table->firsts);
	free(table->members);
	free(table->mixed);
	*table = (struct psym_jit_table){ 0 };
}

static size_t count_below(const uint32_t *members, size_t count, size_t limit)
{
	size_t low = 0;
	for (size_t high = count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (members[middle] < limit)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct psym_jit_cover psym_jit_table_find(const struct psym_jit_table *table, uint64_t addr,
					  size_t known)
{
	struct psym_jit_cover cover = { PSYM_NO_ENTRY, PSYM_NO_ENTRY };
	if (!table->bound_count || addr < table->bounds[0] ||
	    addr >= table->bounds[leaf_count(table)])
		return cover;
	uint32_t seen = PSYM_NO_ENTRY;
	for (size_t node = leaf_at(table, addr); node; node /= 2) {
		const uint32_t *members = table->members + table->firsts[node];
		size_t count = table->firsts[node + 1] - table->firsts[node];
		if (!count)
			continue;
		size_t below = count_below(members, count, known);
		if (below && (cover.current == PSYM_NO_ENTRY || members[below - 1] > cover.current))
			cover.current = members[below - 1];
		if (below < count && members[below] < cover.next)
			cover.next = members[below];
		cover.ambiguous |= table->mixed[node] ||
				   (seen != PSYM_NO_ENTRY && !same_name(table, seen, members[0]));
		seen = members[0];
	}
	return cover;
}
