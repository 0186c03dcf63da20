#include "symbols/jit_table.h"

#include "base/sort.h"

// An entry joins at most two nodes on each level of the tree.
enum { MAX_NODES_PER_ENTRY = 128 };

// These bound the length of an address's list of names, and the work of making it.
enum { MAX_NAMES = 32, MAX_ENTRIES_SEEN = 4096 };

static size_t leaf_count(const struct psym_jit_table *table)
{
	return table->bound_count - 1;
}

static bool is_inside(const struct psym_jit_table *table, uint64_t addr)
{
	return table->bound_count && addr >= table->bounds[0] &&
	       addr < table->bounds[leaf_count(table)];
}

// The leaf whose range starts at or before `addr`, which must not lie before the first bound.
static size_t leaf_at(const struct psym_jit_table *table, uint64_t addr)
{
	return leaf_count(table) - 1 +
	       count_keys_up_to(table->bounds, table->bound_count, sizeof(uint64_t), addr);
}

// Also gives the place among the bounds of each entry's start, and after it of its end.
static bool collect_bounds(struct psym_jit_table *table, uint32_t *places)
{
	size_t count = 2 * table->entries.count;
	AUTO_FREE struct {
		uint64_t addr, origin;
	} *edges = reallocarray(NULL, count, sizeof(*edges));
	table->bounds = reallocarray(NULL, count, sizeof(*table->bounds));
	if (!edges || !table->bounds)
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct psym_jit_entry *entry = &table->entries.data[i / 2];
		edges[i].addr = i % 2 ? entry->end : entry->start;
		edges[i].origin = i;
	}
	if (!psym_sort_by_key(edges, count, sizeof(*edges)))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!i || edges[i].addr != edges[i - 1].addr)
			table->bounds[table->bound_count++] = edges[i].addr;
		places[edges[i].origin] = (uint32_t)(table->bound_count - 1);
	}
	return true;
}

// The fewest nodes whose ranges make up the entry's.
static size_t nodes_of(const struct psym_jit_table *table, const uint32_t *places, size_t entry,
		       size_t nodes[MAX_NODES_PER_ENTRY])
{
	size_t count = 0, low = leaf_count(table) + places[2 * entry];
	for (size_t high = leaf_count(table) + places[2 * entry + 1]; low < high;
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

static bool fill_nodes(struct psym_jit_table *table, const uint32_t *places)
{
	size_t node_count = 2 * leaf_count(table), nodes[MAX_NODES_PER_ENTRY];
	uint32_t *firsts = table->firsts = calloc(node_count + 1, sizeof(*firsts));
	table->mixed = calloc(node_count + 1, sizeof(*table->mixed));
	if (!firsts || !table->mixed)
		return false;
	for (size_t entry = 0; entry < table->entries.count; entry++)
		for (size_t i = nodes_of(table, places, entry, nodes); i--;)
			firsts[nodes[i]]++;
	// Each count becomes its node's end, and moves back to the start as the node is filled.
	for (size_t node = 1; node <= node_count; node++)
		if (__builtin_add_overflow(firsts[node], firsts[node - 1], &firsts[node]))
			return false;
	table->members = calloc((size_t)firsts[node_count] + 1, sizeof(*table->members));
	if (!table->members)
		return false;
	for (size_t entry = table->entries.count; entry--;)
		for (size_t i = nodes_of(table, places, entry, nodes); i--;)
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
	size_t count = table->entries.count;
	AUTO_FREE uint32_t *places =
		count && count <= INT32_MAX ? calloc(2 * count, sizeof(*places)) : NULL;
	if (!count || (places && collect_bounds(table, places) && fill_nodes(table, places)))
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
	if (!is_inside(table, addr))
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

// The entries of one node that have not been taken yet.
struct member_range {
	const uint32_t *first, *end;
};

// Takes the last entry of all the ranges, or gives PSYM_NO_ENTRY.
static uint32_t take_last(struct member_range *ranges, size_t count)
{
	struct member_range *last = NULL;
	for (struct member_range *range = ranges; range < ranges + count; range++)
		if (range->first < range->end && (!last || range->end[-1] > last->end[-1]))
			last = range;
	return last ? *--last->end : PSYM_NO_ENTRY;
}

void psym_jit_table_names(const struct psym_jit_table *table, uint64_t addr, struct psym_buf *out)
{
	struct member_range ranges[MAX_NODES_PER_ENTRY];
	size_t range_count = 0;
	for (size_t node = is_inside(table, addr) ? leaf_at(table, addr) : 0; node; node /= 2) {
		struct member_range range = { table->members + table->firsts[node],
					      table->members + table->firsts[node + 1] };
		if (range.first == range.end)
			continue;
		if (!table->mixed[node])
			range.first = range.end - 1;
		ranges[range_count++] = range;
	}
	uint32_t named[MAX_NAMES], entry;
	size_t count = 0;
	for (size_t seen = 0; (entry = take_last(ranges, range_count)) != PSYM_NO_ENTRY; seen++) {
		bool is_new = table->entries.data[entry].name;
		for (size_t i = 0; i < count && is_new; i++)
			is_new = !same_name(table, entry, named[i]);
		if (seen == MAX_ENTRIES_SEEN || (is_new && count == MAX_NAMES)) {
			buf_string(out, "...|");
			break;
		}
		if (is_new)
			named[count++] = entry;
	}
	while (count--) {
		buf_string(out, table->entries.data[named[count]].name);
		buf_string(out, count ? "|" : "");
	}
}
