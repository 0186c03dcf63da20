// The call graph under one row of a report: a tree of the stacks that count for it.
#pragma once

#include "output/report/paths.h"

// Samples that go on from the same point of the call tree. With callers first they are a range of
// paths, whose next site is at `depth`. With callees first they all run up one path, and `depth`
// sites are left. A strand of one path has a weight of its own, which may be negative.
struct strand {
	uint64_t key; // whatever its holder sorts it by
	uint32_t first, end, depth;
	struct weight weight;
};

// A run of calls that no stack leaves or ends in before its last.
struct graph_node {
	uint32_t parent;
	uint32_t first_link, link_count;
	uint32_t first_child, child_count; // heaviest first
	struct weight total;
	struct weight below; // the part that goes on, be it to children under the threshold
};

// It can be built again and again. All zeros is an empty one.
struct graph {
	VECTOR(struct graph_node) nodes; // the first is the root, which has no links
	VECTOR(uint32_t) links; // labels
	struct graph_builder *builder;
};

// Nothing is built of what weighs less than `least`, or in fractal mode less than the plan's share
// of its parent. False without memory.
MUST_CHECK bool psym_report_graph_build(struct graph *graph, const struct sites *sites,
					const struct paths *paths, const struct strand *seeds,
					size_t seed_count, uint64_t least);
void psym_report_graph_free(struct graph *graph);
