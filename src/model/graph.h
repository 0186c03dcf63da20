// A call graph: the part of the call tree that leads on from some of its nodes, towards callees or
// towards callers, without what weighs little.
#pragma once

#include "model/paths.h"

// Samples that go on from one node of the call tree. With callers first they are a range of
// paths, whose next key is at `depth`. With callees first they all run up the first path, of which
// `depth` keys are left. A range of one path has a weight of its own, which may be negative.
struct psym_path_range {
	uint64_t key; // whatever its holder sorts it by
	uint32_t first, end, depth;
	struct psym_weight weight;
};

struct psym_graph_options {
	bool callers_first; // needs sorted paths, and psym_paths_sum()

	// A graph may be coarser than its paths: `links` then gives the link for each key.
	// Otherwise it is NULL, and the keys are the links.
	const uint32_t *links;
	uint32_t link_count;

	uint64_t least_period; // of a node
	double least_percent; // of what goes on from the node's parent

	// Orders links of equal weight. If it is NULL, their numbers do.
	int (*compare)(uint32_t a, uint32_t b, const void *context);
	const void *context;
};

// A run of calls that no stack leaves or ends in before its last.
struct psym_graph_node {
	uint32_t parent;
	uint32_t first_link, link_count;
	uint32_t first_child, child_count; // heaviest first
	struct psym_weight total;
	struct psym_weight below; // the part that goes on, be it to children that were left out
};

// It can be built again and again, which reuses its memory.
struct psym_graph {
	VECTOR(struct psym_graph_node) nodes; // the first is the root, which has no links
	VECTOR(uint32_t) links;
	struct psym_graph_builder *builder;
};

// `paths` must outlive the graph. It must be freed also after a failure, which means no memory.
MUST_CHECK bool psym_graph_init(struct psym_graph *graph, const struct psym_paths *paths,
				const struct psym_graph_options *options);
void psym_graph_free(struct psym_graph *graph);
#define AUTO_GRAPH CLEANUP(psym_graph_free) struct psym_graph

// Each of these replaces the graph's nodes. False without memory.
MUST_CHECK bool psym_graph_build(struct psym_graph *graph, const struct psym_path_range *seeds,
				 size_t seed_count);

// All that one link calls, or all that calls it: the root's only child starts with the link. A
// stack counts once, from its outermost such call towards callees and its innermost towards
// callers. For PSYM_NO_ID it is the whole tree, from the stacks' roots or from their leaves.
MUST_CHECK bool psym_graph_build_from(struct psym_graph *graph, uint32_t link);
