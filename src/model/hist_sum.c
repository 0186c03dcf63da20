// Gives each row of a histogram its Self and Children, in one walk over the call tree. A second
// walk collects where the graphs of the heavy rows start.
//
// As in perf, a sample counts once for each row on its stack. For the row of its own address its
// chain is the whole stack; for another row the chain starts where that row is first met.
#include "model/hist_sum.h"

#include "base/sort.h"

#define NO_ROW PSYM_NO_ID

// A node of the call tree between the root and the path that the walk is at.
struct open_node {
	uint32_t row;
	uint32_t first; // of the paths under it
	uint32_t outer; // the depth plus one of the next node up with the same row, or 0
	uint32_t reach; // the length of the longest path under it
	struct psym_weight taken; // with callees first: the samples whose chains start elsewhere
};

// All that the walk touches of a row at each node, in half a cache line.
struct row_state {
	struct psym_weight children;
	uint32_t longest_chain;
	uint32_t innermost, outermost; // its open nodes, as depths plus one; 0 if there is none
};

// The row that a key last had.
struct known_row {
	uint32_t group; // plus one
	uint32_t row;
};

struct walk {
	struct psym_hist *hist;
	struct psym_hierarchy_level *level;
	struct known_row *by_key;
	VECTOR(struct row_state) states; // by row
	bool callers_first;
	bool failed;

	const struct psym_paths *paths;
	size_t member;
	bool seeding; // the weights are known, and only rows that get a graph are seen
	struct open_node *open;
	uint32_t depth;
};

static uint32_t find_row(struct walk *walk, const struct psym_group_labels *group,
			 const struct psym_site_labels *site)
{
	struct psym_hierarchy_level *level = walk->level;
	const enum psym_key *keys = walk->hist->columns->options.keys.items;
	uint32_t labels[PSYM_KEY_COUNT];
	for (unsigned int i = 0; i < level->key_count; i++)
		labels[i] = key_is_of_frame(keys[i]) ? site->labels[keys[i] - PSYM_KEY_DSO] :
						       group->labels[keys[i]];
	uint32_t id = psym_intern(&level->tuples, labels, level->key_count * sizeof(*labels));
	if (id != level->rows.count)
		return id;
	struct psym_hist_row row = {
		.labels = (const void *)level->tuples.items.data[id].data,
		.shares = psym_arena_array(&level->tuples.arena, walk->hist->members.count,
					   sizeof(*row.shares)),
	};
	bool added = row.shares && vector_push(&walk->states, (struct row_state){ 0 }) &&
		     vector_push(&level->rows, row);
	return added ? id : NO_ROW;
}

static bool gets_graph(const struct psym_hist *hist, const struct psym_hist_row *row)
{
	return row->shares->children.period >= hist->graph_threshold && hist_shows_row(hist, row);
}

static NOINLINE uint32_t look_up_row(struct walk *walk, uint32_t group, uint32_t key)
{
	const struct psym_columns *columns = walk->hist->columns;
	const struct psym_site_labels *site = &columns->key_labels.data[key];
	if (site->filtered_out || walk->failed)
		return NO_ROW;
	uint32_t row = find_row(walk, &columns->groups.data[group], site);
	walk->failed = row == NO_ROW;
	walk->hist->has_nameless |= site->nameless;
	if (walk->seeding && row != NO_ROW && !gets_graph(walk->hist, &walk->level->rows.data[row]))
		return NO_ROW;
	return row;
}

static inline uint32_t row_of(struct walk *walk, uint32_t group, uint32_t key)
{
	struct known_row *known = &walk->by_key[key];
	if (unlikely(known->group != group + 1))
		*known = (struct known_row){ group + 1, look_up_row(walk, group, key) };
	return known->row;
}

// The range's key is its row.
static inline void credit(struct walk *walk, struct psym_path_range range, uint32_t chain_length)
{
	if (walk->seeding) {
		walk->failed |= !vector_push(&walk->hist->seeds, range);
		return;
	}
	struct row_state *state = &walk->states.data[range.key];
	state->children = weight_plus(state->children, range.weight);
	state->longest_chain = (uint32_t)max_u64(state->longest_chain, chain_length);
}

static inline void open_node(struct walk *walk, const struct psym_path *path, uint32_t index)
{
	uint32_t row = row_of(walk, path->group, path_key(walk->paths, path, walk->depth));
	struct open_node *node = &walk->open[walk->depth++];
	*node = (struct open_node){ .row = row, .first = index, .reach = path->length };
	if (row == NO_ROW)
		return;
	struct row_state *state = &walk->states.data[row];
	node->outer = state->innermost;
	state->innermost = walk->depth;
	state->outermost = node->outer ? state->outermost : walk->depth;
}

static inline void close_node(struct walk *walk, uint32_t end)
{
	uint32_t depth = --walk->depth;
	struct open_node *node = &walk->open[depth];
	if (depth)
		node[-1].reach = (uint32_t)max_u64(node[-1].reach, node->reach);
	if (node->row == NO_ROW)
		return;
	walk->states.data[node->row].innermost = node->outer;

	struct psym_path_range range = { node->row, node->first, end, depth,
					 paths_weight(walk->paths, node->first, end) };
	if (walk->callers_first) {
		if (!node->outer)
			credit(walk, range, node->reach - depth);
		return;
	}
	if (node->outer) {
		struct open_node *outer = &walk->open[node->outer - 1];
		outer->taken = weight_plus(outer->taken, range.weight);
	}
	range.end = range.first + 1;
	range.depth++;
	range.weight = weight_minus(range.weight, node->taken);
	if (range.weight.samples)
		credit(walk, range, range.depth);
}

// Gives a path to the row of its own address, in place of what the open nodes would give that row.
static void credit_own(struct walk *walk, const struct psym_path *path, uint32_t index)
{
	uint32_t row = row_of(walk, path->group, path->leaf);
	if (row == NO_ROW)
		return;
	if (!walk->seeding) {
		struct psym_shares *shares = &walk->level->rows.data[row].shares[walk->member];
		shares->self = weight_plus(shares->self, path->weight);
		if (walk->hist->columns->key_labels.data[path->leaf].in_kernel)
			shares->kernel_period += path->weight.period;
	}
	const struct row_state *state = &walk->states.data[row];
	if (walk->callers_first && state->innermost) {
		if (state->outermost == 1)
			return;
		struct psym_weight less = weight_minus((struct psym_weight){ 0 }, path->weight);
		credit(walk,
		       (struct psym_path_range){ row, index, index + 1, state->outermost - 1,
						 less },
		       0);
	} else if (state->innermost) {
		struct open_node *node = &walk->open[state->innermost - 1];
		node->taken = weight_plus(node->taken, path->weight);
	}
	uint32_t depth = walk->callers_first ? 0 : path->length;
	credit(walk, (struct psym_path_range){ row, index, index + 1, depth, path->weight },
	       path->length);
}

static bool walk_paths(struct walk *walk, size_t member)
{
	const struct psym_paths *paths = &walk->hist->members.data[member].paths;
	AUTO_FREE struct open_node *open = calloc((size_t)paths->longest + 1, sizeof(*open));
	if (!open)
		return false;
	walk->paths = paths;
	walk->member = member;
	walk->open = open;
	bool children = walk->hist->options.children;
	uint32_t count = (uint32_t)paths->items.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct psym_path *path = &paths->items.data[i];
		paths_prefetch(paths, path);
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

static bool sum_member(struct walk *walk, size_t member)
{
	if (!walk_paths(walk, member))
		return false;
	for (size_t i = 0; i < walk->states.count; i++) {
		struct psym_hist_row *row = &walk->level->rows.data[i];
		row->shares[member].children = walk->states.data[i].children;
		if (!member)
			row->longest_chain = walk->states.data[i].longest_chain;
		walk->states.data[i] = (struct row_state){ 0 };
	}
	return true;
}

static bool seed_graphs(struct walk *walk)
{
	struct psym_hist *hist = walk->hist;
	memset(walk->by_key, 0, hist->columns->key_labels.count * sizeof(*walk->by_key));
	walk->seeding = true;
	if (!walk_paths(walk, 0) || hist->seeds.count > UINT32_MAX ||
	    !psym_sort_by_key(hist->seeds.data, hist->seeds.count, sizeof(*hist->seeds.data)))
		return false;
	for (uint32_t i = (uint32_t)hist->seeds.count; i--;) {
		struct psym_hist_row *row = &walk->level->rows.data[hist->seeds.data[i].key];
		row->first_seed = i;
		row->seed_count++;
	}
	return true;
}

bool psym_hist_sum_level(struct psym_hist *hist, struct psym_hierarchy_level *level, bool seed)
{
	size_t key_count = hist->columns->key_labels.count;
	AUTO_FREE struct known_row *by_key = calloc(key_count + 1, sizeof(*by_key));
	struct walk walk = { hist, level, by_key, .callers_first = hist->options.callers_first };
	bool ok = by_key && vector_reserve(&walk.states, key_count + 1);
	for (size_t member = 0; ok && member < hist->members.count; member++)
		ok = sum_member(&walk, member);
	if (ok && seed)
		ok = seed_graphs(&walk);
	vector_free(&walk.states);
	return ok;
}
