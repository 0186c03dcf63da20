#include "output/report/table.h"

#include "base/sort.h"
#include "output/report/order.h"

#define NO_ROW PSYM_NO_ID

// A node of the call tree between the root and the path that the walk is at.
struct open_node {
	uint32_t row;
	uint32_t first; // of the paths under it
	uint32_t outer; // the depth plus one of the next node up with the same row, or 0
	uint32_t reach; // the length of the longest path under it
	struct weight taken; // with callees first: the samples whose chains start elsewhere
};

// Where a row is among the open nodes, as depths plus one.
struct presence {
	uint32_t innermost; // 0 if it is absent
	uint32_t outermost;
	bool wants_graph;
};

struct known_row {
	uint32_t context, row;
};

// Visits each node of an event's call tree once, and hands each row the strands that count for it.
//
// As in perf, a sample counts once for each row on its stack. For the row of its own address its
// chain is the whole stack; for another row the chain starts where that row is first met.
struct walk {
	struct table *table;
	struct tier *tier;
	struct known_row *by_site;
	VECTOR(struct presence) presence; // by row
	bool failed;

	const struct paths *paths;
	size_t member;
	bool seeding; // the weights are known, and the strands are kept for graphs
	struct open_node *open;
	uint32_t depth;
};

static uint32_t find_row(struct walk *walk, const struct context *context, const struct site *site)
{
	struct tier *tier = walk->tier;
	const enum report_key *keys = walk->table->sites->plan->keys;
	uint32_t labels[KEY_COUNT];
	for (unsigned int i = 0; i < tier->key_count; i++)
		labels[i] = key_is_of_frame(keys[i]) ? site->labels[keys[i] - KEY_DSO] :
						       context->labels[keys[i]];
	uint32_t id = psym_intern(&tier->tuples, labels, tier->key_count * sizeof(*labels));
	if (id != tier->rows.count)
		return id;
	struct row row = {
		.labels = (const void *)tier->tuples.items.data[id].data,
		.shares = psym_arena_array(&tier->tuples.arena, walk->table->member_count,
					   sizeof(*row.shares)),
	};
	bool added = row.shares && vector_push(&walk->presence, (struct presence){ 0 }) &&
		     vector_push(&tier->rows, row);
	return added ? id : NO_ROW;
}

static uint32_t row_of(struct walk *walk, uint32_t context, uint32_t site_id)
{
	struct known_row *known = &walk->by_site[site_id];
	if (likely(known->context == context))
		return known->row;
	const struct sites *sites = walk->table->sites;
	const struct site *site = &sites->items.data[site_id];
	*known = (struct known_row){ context, NO_ROW };
	if (!site->filtered_out && !walk->failed) {
		known->row = find_row(walk, &sites->contexts.data[context], site);
		walk->failed = known->row == NO_ROW;
		walk->table->has_nameless |= site->nameless;
	}
	return known->row;
}

// The strand's key is its row.
static void hand_over(struct walk *walk, struct strand strand, uint32_t chain_length)
{
	struct row *row = &walk->tier->rows.data[strand.key];
	if (!walk->seeding) {
		struct shares *shares = &row->shares[walk->member];
		shares->children = weight_plus(shares->children, strand.weight);
		if (!walk->member && chain_length > row->longest_chain)
			row->longest_chain = chain_length;
	} else if (walk->presence.data[strand.key].wants_graph) {
		walk->failed |= !vector_push(&walk->table->seeds, strand);
	}
}

static bool callers_first(const struct walk *walk)
{
	return walk->table->sites->plan->graph.callers_first;
}

static void open_node(struct walk *walk, const struct path *path, uint32_t index)
{
	uint32_t row = row_of(walk, path->context, path->sites[walk->depth]);
	struct open_node *node = &walk->open[walk->depth++];
	*node = (struct open_node){ .row = row, .first = index, .reach = path->length };
	if (row == NO_ROW)
		return;
	struct presence *presence = &walk->presence.data[row];
	node->outer = presence->innermost;
	presence->innermost = walk->depth;
	if (!node->outer)
		presence->outermost = walk->depth;
}

static void close_node(struct walk *walk, uint32_t end)
{
	uint32_t depth = --walk->depth;
	const struct open_node *node = &walk->open[depth];
	if (depth && node->reach > walk->open[depth - 1].reach)
		walk->open[depth - 1].reach = node->reach;
	if (node->row == NO_ROW)
		return;
	walk->presence.data[node->row].innermost = node->outer;

	struct weight weight = paths_weight(walk->paths, node->first, end);
	if (callers_first(walk)) {
		if (!node->outer)
			hand_over(walk,
				  (struct strand){ node->row, node->first, end, depth, weight },
				  node->reach - depth);
		return;
	}
	if (node->outer) {
		struct open_node *outer = &walk->open[node->outer - 1];
		outer->taken = weight_plus(outer->taken, weight);
	}
	weight = weight_minus(weight, node->taken);
	if (weight.samples)
		hand_over(walk,
			  (struct strand){ node->row, node->first, node->first + 1, depth + 1,
					   weight },
			  depth + 1);
}

// Gives a path to the row of its own address, in place of what the open nodes would give that row.
static void credit_own(struct walk *walk, const struct path *path, uint32_t index)
{
	uint32_t row = row_of(walk, path->context, path->own);
	if (row == NO_ROW)
		return;
	if (!walk->seeding) {
		struct shares *shares = &walk->tier->rows.data[row].shares[walk->member];
		shares->self = weight_plus(shares->self, path->weight);
	}
	struct presence presence = walk->presence.data[row];
	struct strand strand = { row, index, index + 1, 0, path->weight };
	if (callers_first(walk) && presence.innermost) {
		if (presence.outermost == 1)
			return;
		struct strand undo = { row, index, index + 1, presence.outermost - 1,
				       weight_minus((struct weight){ 0 }, path->weight) };
		hand_over(walk, undo, 0);
	} else if (presence.innermost) {
		struct open_node *node = &walk->open[presence.innermost - 1];
		node->taken = weight_plus(node->taken, path->weight);
	}
	strand.depth = callers_first(walk) ? 0 : path->length;
	hand_over(walk, strand, path->length);
}

static bool walk_paths(struct walk *walk, size_t member)
{
	const struct paths *paths = walk->table->members[member].paths;
	AUTO_FREE struct open_node *open = calloc((size_t)paths->longest + 1, sizeof(*open));
	if (!open)
		return false;
	walk->paths = paths;
	walk->member = member;
	walk->open = open;
	bool children = walk->table->sites->plan->children;
	uint32_t count = (uint32_t)paths->items.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct path *path = &paths->items.data[i];
		while (walk->depth > path->shared)
			close_node(walk, i);
		while (children && walk->depth < path->length)
			open_node(walk, path, i);
		credit_own(walk, path, i);
	}
	while (walk->depth)
		close_node(walk, count);
	return !walk->failed;
}

static bool seed_graphs(struct walk *walk)
{
	struct table *table = walk->table;
	for (size_t i = 0; i < walk->tier->rows.count; i++) {
		const struct row *row = &walk->tier->rows.data[i];
		walk->presence.data[i].wants_graph = row->shares->children.period >=
							     table->graph_threshold &&
						     row_is_shown(table, row);
	}
	walk->seeding = true;
	if (!walk_paths(walk, 0) || table->seeds.count > UINT32_MAX ||
	    !psym_sort_by_key(table->seeds.data, table->seeds.count, sizeof(struct strand)))
		return false;
	for (uint32_t i = (uint32_t)table->seeds.count; i--;) {
		struct row *row = &walk->tier->rows.data[table->seeds.data[i].key];
		row->first_seed = i;
		row->seed_count++;
	}
	return true;
}

static bool fill_tier(struct table *table, struct tier *tier)
{
	const struct report_plan *plan = table->sites->plan;
	AUTO_FREE struct known_row *by_site = calloc(table->sites->items.count, sizeof(*by_site));
	struct walk walk = { table, tier, .by_site = by_site };
	bool ok = by_site && vector_reserve(&walk.presence, table->sites->items.count);
	for (size_t member = 0; ok && member < table->member_count; member++)
		ok = walk_paths(&walk, member);
	if (ok && plan->graph.mode != GRAPH_NONE && tier->key_count == plan->key_count)
		ok = seed_graphs(&walk);
	vector_free(&walk.presence);
	return ok;
}

bool psym_report_table_build(struct table *table, const struct sites *sites,
			     const struct member *members, size_t member_count)
{
	const struct report_plan *plan = sites->plan;
	*table = (struct table){ sites, members, .member_count = member_count };
	uint64_t total = members->paths->total.period;
	double least = (double)total * (plan->graph.threshold / 100);
	if (plan->graph.mode != GRAPH_FRACTAL)
		table->graph_threshold = least < (double)total ? (uint64_t)least : total;

	for (unsigned int keys = plan->options.hierarchy ? 1 : plan->key_count;
	     keys <= plan->key_count; keys++) {
		struct tier *tier = &table->tiers[table->tier_count++];
		tier->key_count = keys;
		if (!fill_tier(table, tier) || !psym_report_order_tier(table, tier))
			return false;
	}
	return true;
}

void psym_report_table_free(struct table *table)
{
	for (struct tier *tier = table->tiers; tier < table->tiers + table->tier_count; tier++) {
		vector_free(&tier->rows);
		free(tier->order);
		psym_intern_free(&tier->tuples);
	}
	vector_free(&table->seeds);
	psym_report_graph_free(&table->graph);
}
