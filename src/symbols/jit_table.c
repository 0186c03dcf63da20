// Indexes a JIT's entries by address with segment trees.
//
// A tree cannot grow, so each covers a run of entries, and a new run swallows those before it that
// are not twice its size. That leaves O(log n) trees, and a file that is read at once has one.
#include "symbols/jit_table.h"

#include "base/sort.h"

// An entry joins at most two nodes on each level of a tree.
enum { MAX_LEVELS = 32, MAX_NODES_PER_ENTRY = 2 * MAX_LEVELS };

// Bounds the work of listing an address's names.
enum { MAX_ENTRIES_SEEN = 4096 };

// The leaves are the ranges between `bounds`. Node N has the children 2N and 2N + 1, and lists the
// entries that cover all of it: members[firsts[N]] up to members[firsts[N + 1]], in order.
struct psym_jit_index {
	size_t first_entry, entry_count;
	uint64_t *bounds;
	size_t bound_count;
	uint32_t *firsts, *members;
	bool *mixed; // the node's entries differ in name
};

static size_t leaf_count(const struct psym_jit_index *index)
{
	return index->bound_count - 1;
}

// The leaf that holds `addr`, or 0.
static size_t leaf_at(const struct psym_jit_index *index, uint64_t addr)
{
	size_t count = count_keys_up_to(index->bounds, index->bound_count, sizeof(uint64_t), addr);
	return count && count < index->bound_count ? leaf_count(index) + count - 1 : 0;
}

// Also gives the place among the bounds of each entry's start, and after it of its end.
static bool collect_bounds(struct psym_jit_index *index, const struct psym_jit_entry *entries,
			   uint32_t *places)
{
	size_t count = 2 * index->entry_count;
	AUTO_FREE struct {
		uint64_t addr, origin;
	} *edges = reallocarray(NULL, count, sizeof(*edges));
	index->bounds = reallocarray(NULL, count, sizeof(*index->bounds));
	if (!edges || !index->bounds)
		return false;
	for (size_t i = 0; i < count; i++) {
		edges[i].addr = i % 2 ? entries[i / 2].end : entries[i / 2].start;
		edges[i].origin = i;
	}
	if (!psym_sort_by_key(edges, count, sizeof(*edges)))
		return false;
	for (size_t i = 0; i < count; i++) {
		if (!i || edges[i].addr != edges[i - 1].addr)
			index->bounds[index->bound_count++] = edges[i].addr;
		places[edges[i].origin] = (uint32_t)(index->bound_count - 1);
	}
	return true;
}

// The fewest nodes whose ranges make up the entry's.
static size_t nodes_of(const struct psym_jit_index *index, const uint32_t *places, size_t entry,
		       size_t nodes[MAX_NODES_PER_ENTRY])
{
	size_t count = 0, low = leaf_count(index) + places[2 * entry];
	for (size_t high = leaf_count(index) + places[2 * entry + 1]; low < high;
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

static bool fill_nodes(struct psym_jit_index *index, const struct psym_jit_table *table,
		       const uint32_t *places)
{
	size_t node_count = 2 * leaf_count(index), nodes[MAX_NODES_PER_ENTRY];
	uint32_t *firsts = index->firsts = calloc(node_count + 1, sizeof(*firsts));
	index->mixed = calloc(node_count + 1, sizeof(*index->mixed));
	if (!firsts || !index->mixed)
		return false;
	for (size_t entry = 0; entry < index->entry_count; entry++)
		for (size_t i = nodes_of(index, places, entry, nodes); i--;)
			firsts[nodes[i]]++;
	// Each count becomes its node's end, and moves back to the start as the node is filled.
	for (size_t node = 1; node <= node_count; node++)
		if (__builtin_add_overflow(firsts[node], firsts[node - 1], &firsts[node]))
			return false;
	index->members = calloc((size_t)firsts[node_count] + 1, sizeof(*index->members));
	if (!index->members)
		return false;
	for (size_t entry = index->entry_count; entry--;)
		for (size_t i = nodes_of(index, places, entry, nodes); i--;)
			index->members[--firsts[nodes[i]]] = (uint32_t)(index->first_entry + entry);
	for (size_t node = 1; node < node_count; node++)
		for (uint32_t i = firsts[node] + 1; i < firsts[node + 1] && !index->mixed[node];
		     i++)
			index->mixed[node] =
				!same_name(table, index->members[i - 1], index->members[i]);
	return true;
}

static void free_index(struct psym_jit_index *index)
{
	free(index->bounds);
	free(index->firsts);
	free(index->members);
	free(index->mixed);
}

bool psym_jit_table_index(struct psym_jit_table *table)
{
	size_t first = 0, end = table->entries.count;
	vector_for_each(index, &table->indexes)
		first += index->entry_count;
	if (first == end)
		return true;
	while (table->indexes.data && table->indexes.count &&
	       vector_last(&table->indexes)->entry_count < 2 * (end - first)) {
		first = vector_last(&table->indexes)->first_entry;
		free_index(&table->indexes.data[--table->indexes.count]);
	}
	struct psym_jit_index index = { first, end - first };
	AUTO_FREE uint32_t *places = calloc(2 * index.entry_count, sizeof(*places));
	if (places && collect_bounds(&index, table->entries.data + first, places) &&
	    fill_nodes(&index, table, places) && vector_push(&table->indexes, index))
		return true;
	free_index(&index);
	return false;
}

void psym_jit_table_free(struct psym_jit_table *table)
{
	vector_for_each(index, &table->indexes)
		free_index(index);
	vector_free(&table->indexes);
	vector_free(&table->entries);
	psym_arena_free(&table->names);
}

// Some of one node's entries.
struct member_range {
	const uint32_t *first, *end;
};

static struct member_range members_of(const struct psym_jit_index *index, size_t node)
{
	return (struct member_range){ index->members + index->firsts[node],
				      index->members + index->firsts[node + 1] };
}

// The first that is not below `limit`.
static const uint32_t *lower_bound(struct member_range range, size_t limit)
{
	while (range.first < range.end) {
		const uint32_t *middle = range.first + (range.end - range.first) / 2;
		if (*middle < limit)
			range.first = middle + 1;
		else
			range.end = middle;
	}
	return range.first;
}

struct psym_jit_cover psym_jit_table_find(const struct psym_jit_table *table, uint64_t addr,
					  size_t known)
{
	struct psym_jit_cover cover = { PSYM_NO_ENTRY, PSYM_NO_ENTRY };
	uint32_t seen = PSYM_NO_ENTRY;
	vector_for_each(index, &table->indexes) {
		for (size_t node = leaf_at(index, addr); node; node /= 2) {
			struct member_range range = members_of(index, node);
			if (range.first == range.end)
				continue;
			const uint32_t *next = lower_bound(range, known);
			if (next > range.first &&
			    (cover.current == PSYM_NO_ENTRY || next[-1] > cover.current))
				cover.current = next[-1];
			if (next < range.end && *next < cover.next)
				cover.next = *next;
			cover.ambiguous |=
				index->mixed[node] ||
				(seen != PSYM_NO_ENTRY && !same_name(table, seen, *range.first));
			seen = *range.first;
		}
	}
	return cover;
}

// Takes the last entry of all the ranges, or gives PSYM_NO_ENTRY.
static uint32_t take_last(struct member_range *ranges, size_t count)
{
	struct member_range *last = NULL;
	for (struct member_range *range = ranges; range < ranges + count; range++)
		if (range->first < range->end && (!last || range->end[-1] > last->end[-1]))
			last = range;
	return last ? *--last->end : PSYM_NO_ENTRY;
}

static void add_candidates(struct psym_jit_candidates *candidates,
			   const struct psym_jit_table *table, struct member_range *ranges,
			   size_t range_count)
{
	uint32_t entry;
	for (size_t seen = 0;
	     !candidates->more && (entry = take_last(ranges, range_count)) != PSYM_NO_ENTRY;
	     seen++) {
		bool is_new = table->entries.data[entry].name;
		for (size_t i = 0; i < candidates->count && is_new; i++)
			is_new = !same_name(table, entry, candidates->entries[i]);
		if (seen == MAX_ENTRIES_SEEN || (is_new && candidates->count == PSYM_MAX_JIT_NAMES))
			candidates->more = true;
		else if (is_new)
			candidates->entries[candidates->count++] = entry;
	}
}

struct psym_jit_candidates psym_jit_table_candidates(const struct psym_jit_table *table,
						     uint64_t addr, size_t first, size_t end)
{
	struct psym_jit_candidates candidates = { .count = 0 };
	for (size_t i = table->indexes.count; i--;) {
		const struct psym_jit_index *index = &table->indexes.data[i];
		struct member_range ranges[MAX_LEVELS];
		size_t count = 0;
		for (size_t node = leaf_at(index, addr); node; node /= 2) {
			struct member_range all = members_of(index, node);
			struct member_range range = { lower_bound(all, first),
						      lower_bound(all, end) };
			if (range.first >= range.end)
				continue;
			if (!index->mixed[node])
				range.first = range.end - 1;
			ranges[count++] = range;
		}
		add_candidates(&candidates, table, ranges, count);
	}
	return candidates;
}

void psym_jit_table_print(const struct psym_jit_table *table,
			  const struct psym_jit_candidates *candidates, struct psym_buf *out)
{
	buf_string(out, candidates->more ? "...|" : "");
	for (size_t i = candidates->count; i--;) {
		buf_string(out, table->entries.data[candidates->entries[i]].name);
		buf_string(out, i ? "|" : "");
	}
}
