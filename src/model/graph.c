// Grows a graph one call at a time: the ranges at a node each move on by a key, and are then
// parted by the link that they have come to.
#include "model/graph.h"

// The ranges that go on to one link.
struct branch {
	uint32_t link;
	uint32_t range_count;
	size_t next_place; // in `waiting`, while its ranges are being moved there
	struct psym_weight weight;
};

// A node whose first link is known. Its ranges are the last ones of `waiting`.
struct task {
	uint32_t node, link, range_count;
};

struct psym_graph_builder {
	const struct psym_paths *paths;
	struct psym_graph_options options;
	VECTOR(struct psym_path_range) waiting;
	VECTOR(struct psym_path_range) advanced; // keyed by their links
	VECTOR(struct branch) branches;
	VECTOR(struct task) tasks;
	uint32_t branch_of_link[]; // the index plus one; zero between steps
};

bool psym_graph_init(struct psym_graph *graph, const struct psym_paths *paths,
		     const struct psym_graph_options *options)
{
	struct psym_graph_builder *builder = calloc(
		1, sizeof(*builder) + options->link_count * sizeof(*builder->branch_of_link));
	*graph = (struct psym_graph){ .builder = builder };
	if (builder) {
		builder->paths = paths;
		builder->options = *options;
	}
	return builder;
}

void psym_graph_free(struct psym_graph *graph)
{
	struct psym_graph_builder *builder = take_ptr(graph->builder);
	if (builder) {
		vector_free(&builder->waiting);
		vector_free(&builder->advanced);
		vector_free(&builder->branches);
		vector_free(&builder->tasks);
		free(builder);
	}
	vector_free(&graph->nodes);
	vector_free(&graph->links);
}

static uint32_t link_of(const struct psym_graph_builder *builder, uint32_t key)
{
	return builder->options.links ? builder->options.links[key] : key;
}

static bool add_advanced(struct psym_graph_builder *builder, uint32_t key,
			 struct psym_path_range range)
{
	uint32_t link = link_of(builder, key);
	if (!builder->branch_of_link[link]) {
		if (!vector_push(&builder->branches, (struct branch){ .link = link }))
			return false;
		builder->branch_of_link[link] = (uint32_t)builder->branches.count;
	}
	struct branch *branch = &builder->branches.data[builder->branch_of_link[link] - 1];
	branch->range_count++;
	branch->weight = weight_plus(branch->weight, range.weight);
	range.key = link;
	return vector_push(&builder->advanced, range);
}

// PSYM_NO_ID past the path's end.
static uint32_t key_at(const struct psym_paths *paths, uint32_t index, uint32_t depth)
{
	const struct psym_path *path = &paths->items.data[index];
	return depth < path->length ? path_key(paths, path, depth) : PSYM_NO_ID;
}

// The end of the run of paths from `first` that have its key at `depth`, by a galloping search.
static uint32_t end_of_run(const struct psym_paths *paths, uint32_t first, uint32_t end,
			   uint32_t depth)
{
	uint32_t key = key_at(paths, first, depth);
	if (key_at(paths, end - 1, depth) == key)
		return end;
	for (uint32_t step = 1; first + 1 < end; step += step < end - first ? step : 0) {
		uint32_t probe = first + (uint32_t)min_u64(step, (end - first) / 2);
		if (key_at(paths, probe, depth) == key)
			first = probe;
		else
			end = probe;
	}
	return end;
}

static bool advance_to_callees(struct psym_graph_builder *builder, struct psym_path_range range)
{
	const struct psym_paths *paths = builder->paths;
	for (uint32_t first = range.first, end; first < range.end; first = end) {
		end = end_of_run(paths, first, range.end, range.depth);
		struct psym_path_range part = { 0, first, end, range.depth + 1, range.weight };
		if (end - first != range.end - range.first)
			part.weight = paths_weight(paths, first, end);
		uint32_t key = key_at(paths, first, range.depth);
		if (key != PSYM_NO_ID && !add_advanced(builder, key, part))
			return false;
	}
	return true;
}

static bool advance_to_caller(struct psym_graph_builder *builder, struct psym_path_range range)
{
	if (!range.depth--)
		return true;
	return add_advanced(builder, key_at(builder->paths, range.first, range.depth), range);
}

// Moves ranges on by one key, into `advanced` and `branches`.
static bool advance(struct psym_graph_builder *builder, const struct psym_path_range *ranges,
		    size_t count)
{
	bool callers_first = builder->options.callers_first;
	builder->advanced.count = builder->branches.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!(callers_first ? advance_to_callees : advance_to_caller)(builder, ranges[i]))
			return false;
	return true;
}

static uint64_t least_period(const struct psym_graph_options *options, uint64_t of_parent)
{
	double share = (double)of_parent * (options->least_percent / 100);
	uint64_t rounded_up = share >= (double)of_parent ?
				      of_parent :
				      (uint64_t)share + ((double)(uint64_t)share < share);
	return max_u64(rounded_up, options->least_period);
}

static int compare_branches(const void *left, const void *right, void *context)
{
	const struct psym_graph_options *options = context;
	const struct branch *a = left, *b = right;
	if (a->weight.period != b->weight.period)
		return compare_u64(b->weight.period, a->weight.period);
	return options->compare ? options->compare(a->link, b->link, options->context) :
				  compare_u64(a->link, b->link);
}

// Drops the light branches, and orders the rest. Returns the weight of all.
static struct psym_weight prune_branches(struct psym_graph_builder *builder)
{
	struct psym_weight sum = { 0 };
	vector_for_each(branch, &builder->branches) {
		sum = weight_plus(sum, branch->weight);
		builder->branch_of_link[branch->link] = 0;
	}
	uint64_t least = least_period(&builder->options, sum.period);
	size_t kept = 0;
	vector_for_each(branch, &builder->branches)
		if (branch->weight.samples && branch->weight.period >= least)
			builder->branches.data[kept++] = *branch;
	builder->branches.count = kept;
	if (kept > 1)
		qsort_r(builder->branches.data, kept, sizeof(struct branch), compare_branches,
			&builder->options);
	return sum;
}

// Appends the ranges of each branch in turn to `waiting`.
static bool queue_ranges(struct psym_graph_builder *builder)
{
	if (!vector_reserve(&builder->waiting, builder->advanced.count))
		return false;
	vector_for_each(branch, &builder->branches) {
		builder->branch_of_link[branch->link] =
			(uint32_t)(branch - builder->branches.data) + 1;
		branch->next_place = builder->waiting.count;
		builder->waiting.count += branch->range_count;
	}
	vector_for_each(range, &builder->advanced) {
		uint32_t number = builder->branch_of_link[range->key];
		if (number)
			builder->waiting.data[builder->branches.data[number - 1].next_place++] =
				*range;
	}
	vector_for_each(branch, &builder->branches)
		builder->branch_of_link[branch->link] = 0;
	return true;
}

static bool add_children(struct psym_graph *graph, uint32_t parent)
{
	struct psym_graph_builder *builder = graph->builder;
	graph->nodes.data[parent].first_child = (uint32_t)graph->nodes.count;
	graph->nodes.data[parent].child_count = (uint32_t)builder->branches.count;
	vector_for_each(branch, &builder->branches) {
		struct task task = { (uint32_t)graph->nodes.count, branch->link,
				     branch->range_count };
		struct psym_graph_node child = { .parent = parent, .total = branch->weight };
		if (!vector_push(&builder->tasks, task) || !vector_push(&graph->nodes, child))
			return false;
	}
	return true;
}

// Gives a node its links for as long as all its samples stay together, and then its children.
static bool grow_node(struct psym_graph *graph, struct task task)
{
	struct psym_graph_builder *builder = graph->builder;
	struct psym_graph_node *node = &graph->nodes.data[task.node];
	node->first_link = (uint32_t)graph->links.count;
	for (;;) {
		node->link_count++;
		builder->waiting.count -= task.range_count;
		if (graph->links.count == UINT32_MAX || !vector_push(&graph->links, task.link) ||
		    !advance(builder, builder->waiting.data + builder->waiting.count,
			     task.range_count))
			return false;
		node->below = prune_branches(builder);
		if (!queue_ranges(builder))
			return false;
		const struct branch *only = builder->branches.data;
		if (builder->branches.count != 1 || only->weight.samples != node->total.samples)
			return add_children(graph, task.node);
		task.link = only->link;
		task.range_count = only->range_count;
	}
}

bool psym_graph_build(struct psym_graph *graph, const struct psym_path_range *seeds,
		      size_t seed_count)
{
	struct psym_graph_builder *builder = graph->builder;
	graph->nodes.count = graph->links.count = 0;
	if (!advance(builder, seeds, seed_count))
		return false;
	struct psym_weight total = prune_branches(builder);
	struct psym_graph_node root = { .total = total, .below = total };
	bool ok = vector_push(&graph->nodes, root) && queue_ranges(builder) &&
		  add_children(graph, 0);
	while (ok && builder->tasks.count)
		ok = grow_node(graph, builder->tasks.data[--builder->tasks.count]);
	return ok;
}

// The `depth` of a range that starts at the link in this path, or PSYM_NO_ID.
static uint32_t seed_depth(const struct psym_graph_builder *builder, const struct psym_path *path,
			   uint32_t link)
{
	bool callers_first = builder->options.callers_first;
	for (uint32_t i = 0; i < path->length; i++) {
		uint32_t depth = callers_first ? i : path->length - 1 - i;
		if (link == PSYM_NO_ID ||
		    link_of(builder, path_key(builder->paths, path, depth)) == link)
			return depth + !callers_first;
	}
	return PSYM_NO_ID;
}

bool psym_graph_build_from(struct psym_graph *graph, uint32_t link)
{
	const struct psym_graph_builder *builder = graph->builder;
	AUTO_VECTOR(struct psym_path_range) seeds = { 0 };
	for (uint32_t i = 0; i < builder->paths->items.count; i++) {
		const struct psym_path *path = &builder->paths->items.data[i];
		uint32_t depth = seed_depth(builder, path, link);
		if (depth == PSYM_NO_ID)
			continue;
		// Paths that reach the link through the same calls make one range.
		struct psym_path_range *last = seeds.count ? vector_last(&seeds) : NULL;
		if (last && last->end == i && last->depth == depth &&
		    path->shared >= depth + builder->options.callers_first) {
			last->end++;
			last->weight = weight_plus(last->weight, path->weight);
		} else if (!vector_push(&seeds, (struct psym_path_range){ 0, i, i + 1, depth,
									  path->weight })) {
			return false;
		}
	}
	return psym_graph_build(graph, seeds.data, seeds.count);
}
