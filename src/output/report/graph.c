#include "output/report/graph.h"

// The strands that go on to one link.
struct branch {
	uint32_t link;
	uint32_t strand_count;
	size_t next_place; // in `waiting`, while its strands are being moved there
	struct weight weight;
};

// A node whose first link is known. Its strands are the last ones of `waiting`.
struct task {
	uint32_t node, link, strand_count;
};

struct graph_builder {
	const struct sites *sites;
	const struct paths *paths;
	uint64_t least;
	VECTOR(struct strand) waiting;
	VECTOR(struct strand) advanced; // keyed by their links
	VECTOR(struct branch) branches;
	VECTOR(struct task) tasks;
	uint32_t branch_of_link[]; // the index plus one; zero between steps
};

static bool add_advanced(struct graph_builder *builder, uint32_t site, struct strand strand)
{
	uint32_t link = builder->sites->items.data[site].link;
	if (!builder->branch_of_link[link]) {
		if (!vector_push(&builder->branches, (struct branch){ .link = link }))
			return false;
		builder->branch_of_link[link] = (uint32_t)builder->branches.count;
	}
	struct branch *branch = &builder->branches.data[builder->branch_of_link[link] - 1];
	branch->strand_count++;
	branch->weight = weight_plus(branch->weight, strand.weight);
	strand.key = link;
	return vector_push(&builder->advanced, strand);
}

// Site 0 stands for the end of a path.
static uint32_t site_at(const struct path *path, uint32_t depth)
{
	return depth < path->length ? path->sites[depth] : 0;
}

// The end of the run of paths from `first` that have its site at `depth`.
static uint32_t end_of_run(const struct path *paths, uint32_t first, uint32_t end, uint32_t depth)
{
	uint32_t site = site_at(&paths[first], depth);
	if (site_at(&paths[end - 1], depth) == site)
		return end;
	for (uint32_t step = 1; first + 1 < end; step += step < end - first ? step : 0) {
		uint32_t probe = first + (uint32_t)min_u64(step, (end - first) / 2);
		if (site_at(&paths[probe], depth) == site)
			first = probe;
		else
			end = probe;
	}
	return end;
}

static bool advance_to_callees(struct graph_builder *builder, struct strand strand)
{
	const struct path *paths = builder->paths->items.data;
	for (uint32_t first = strand.first, end; first < strand.end; first = end) {
		end = end_of_run(paths, first, strand.end, strand.depth);
		struct strand part = { 0, first, end, strand.depth + 1, strand.weight };
		if (end - first != strand.end - strand.first)
			part.weight = paths_weight(builder->paths, first, end);
		uint32_t site = site_at(&paths[first], strand.depth);
		if (site && !add_advanced(builder, site, part))
			return false;
	}
	return true;
}

static bool advance_to_caller(struct graph_builder *builder, struct strand strand)
{
	if (!strand.depth--)
		return true;
	return add_advanced(builder, builder->paths->items.data[strand.first].sites[strand.depth],
			    strand);
}

// Moves strands on by one site, into `advanced` and `branches`.
static bool advance(struct graph_builder *builder, const struct strand *strands, size_t count)
{
	bool callers_first = builder->sites->plan->graph.callers_first;
	builder->advanced.count = builder->branches.count = 0;
	for (size_t i = 0; i < count; i++)
		if (!(callers_first ? advance_to_callees : advance_to_caller)(builder, strands[i]))
			return false;
	return true;
}

static uint64_t least_period(const struct graph_builder *builder, uint64_t of_parent)
{
	const struct graph_plan *plan = &builder->sites->plan->graph;
	if (plan->mode != GRAPH_FRACTAL)
		return builder->least;
	double share = (double)of_parent * (plan->threshold / 100);
	if (share >= (double)of_parent)
		return of_parent;
	return (uint64_t)share + ((double)(uint64_t)share < share);
}

static int compare_branches(const void *left, const void *right, void *labels)
{
	const struct branch *a = left, *b = right;
	int order = compare_u64(b->weight.period, a->weight.period);
	return order ? order : psym_report_labels_compare(labels, a->link, b->link);
}

// Drops the light branches, and orders the rest. Returns the weight of all.
static struct weight prune_branches(struct graph_builder *builder)
{
	struct weight sum = { 0 };
	vector_for_each(branch, &builder->branches) {
		sum = weight_plus(sum, branch->weight);
		builder->branch_of_link[branch->link] = 0;
	}
	uint64_t least = least_period(builder, sum.period);
	size_t kept = 0;
	vector_for_each(branch, &builder->branches)
		if (branch->weight.samples && branch->weight.period >= least)
			builder->branches.data[kept++] = *branch;
	builder->branches.count = kept;
	if (kept > 1)
		qsort_r(builder->branches.data, kept, sizeof(struct branch), compare_branches,
			(void *)&builder->sites->labels);
	return sum;
}

// Appends the strands of each branch in turn to `waiting`.
static bool queue_strands(struct graph_builder *builder)
{
	if (!vector_reserve(&builder->waiting, builder->advanced.count))
		return false;
	vector_for_each(branch, &builder->branches) {
		builder->branch_of_link[branch->link] =
			(uint32_t)(branch - builder->branches.data) + 1;
		branch->next_place = builder->waiting.count;
		builder->waiting.count += branch->strand_count;
	}
	vector_for_each(strand, &builder->advanced) {
		uint32_t number = builder->branch_of_link[strand->key];
		if (number)
			builder->waiting.data[builder->branches.data[number - 1].next_place++] =
				*strand;
	}
	vector_for_each(branch, &builder->branches)
		builder->branch_of_link[branch->link] = 0;
	return true;
}

static bool add_children(struct graph *graph, uint32_t parent)
{
	struct graph_builder *builder = graph->builder;
	graph->nodes.data[parent].first_child = (uint32_t)graph->nodes.count;
	graph->nodes.data[parent].child_count = (uint32_t)builder->branches.count;
	vector_for_each(branch, &builder->branches) {
		struct task task = { (uint32_t)graph->nodes.count, branch->link,
				     branch->strand_count };
		struct graph_node child = { .parent = parent, .total = branch->weight };
		if (!vector_push(&builder->tasks, task) || !vector_push(&graph->nodes, child))
			return false;
	}
	return true;
}

// Gives a node its links for as long as all its samples stay together, and then its children.
static bool grow_node(struct graph *graph, struct task task)
{
	struct graph_builder *builder = graph->builder;
	struct graph_node *node = &graph->nodes.data[task.node];
	node->first_link = (uint32_t)graph->links.count;
	for (;;) {
		node->link_count++;
		builder->waiting.count -= task.strand_count;
		if (graph->links.count == UINT32_MAX || !vector_push(&graph->links, task.link) ||
		    !advance(builder, builder->waiting.data + builder->waiting.count,
			     task.strand_count))
			return false;
		node->below = prune_branches(builder);
		if (!queue_strands(builder))
			return false;
		const struct branch *only = builder->branches.data;
		if (builder->branches.count != 1 || only->weight.samples != node->total.samples)
			return add_children(graph, task.node);
		task.link = only->link;
		task.strand_count = only->strand_count;
	}
}

bool psym_report_graph_build(struct graph *graph, const struct sites *sites,
			     const struct paths *paths, const struct strand *seeds,
			     size_t seed_count, uint64_t least)
{
	if (!graph->builder)
		graph->builder = calloc(1, sizeof(*graph->builder) +
						   sites->labels.items.count * sizeof(uint32_t));
	struct graph_builder *builder = graph->builder;
	if (!builder)
		return false;
	builder->sites = sites;
	builder->paths = paths;
	builder->least = least;
	graph->nodes.count = graph->links.count = 0;

	if (!advance(builder, seeds, seed_count))
		return false;
	struct weight total = prune_branches(builder);
	bool ok =
		vector_push(&graph->nodes, (struct graph_node){ .total = total, .below = total }) &&
		queue_strands(builder) && add_children(graph, 0);
	while (ok && builder->tasks.count)
		ok = grow_node(graph, builder->tasks.data[--builder->tasks.count]);
	return ok;
}

void psym_report_graph_free(struct graph *graph)
{
	struct graph_builder *builder = graph->builder;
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
