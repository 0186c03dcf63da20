// A histogram: the rows that some keys make of a selection, each with its Self and Children, in
// the order in which they are shown. Each row has a call graph, which is built when it is asked
// for.
#pragma once

#include "model/columns.h"
#include "model/graph.h"

enum psym_hist_order { PSYM_BY_CHILDREN, PSYM_BY_SELF, PSYM_BY_SAMPLES };

struct psym_hist_options {
	bool children; // needs a profile with stacks
	bool hierarchy; // a level of rows for each key
	enum psym_hist_order order;
	size_t ordering_member; // whose weight that is
	unsigned int leading_keys; // this many of the keys order the rows before their weight does
	double percent_limit; // lighter rows get no graph

	// Of the graphs, which the columns must have links for.
	bool no_graphs; // the rows get none, but stand in the order that they would have with them
	bool callers_first;
	double graph_percent; // the least weight of a node
	bool relative; // that is a share of the node's parent, and not of the total
};

// One of the selections that stand side by side, such as the events of a group.
struct psym_hist_member {
	uint32_t event;
	struct psym_weight total; // what percentages are of: with the samples that filters rejected
	struct psym_paths paths;
};

struct psym_shares {
	struct psym_weight self;
	uint64_t kernel_period; // the part of `self` that is of the kernel's code
	struct psym_weight children; // the same as `self` in a histogram without Children
};

struct psym_hist_row {
	const uint32_t *labels; // for its level's keys
	struct psym_shares *shares; // for each member
	uint32_t longest_chain; // of its graph
	uint32_t first_seed, seed_count; // it has a graph if it has seeds
	uint32_t first_child, child_count; // in the next level's order
};

// The rows for the first `key_count` keys. A hierarchy has a level for each key, and any other
// histogram just one.
struct psym_hierarchy_level {
	unsigned int key_count;
	VECTOR(struct psym_hist_row) rows; // by the ids of `tuples`
	uint32_t *order;
	struct psym_intern tuples;
};

struct psym_hist {
	struct psym_columns *columns;
	struct psym_hist_options options;
	// The first decides on limits, and has the graphs.
	VECTOR(struct psym_hist_member) members;
	struct psym_hierarchy_level levels[PSYM_KEY_COUNT];
	unsigned int level_count;
	bool has_nameless;

	uint64_t graph_threshold; // the least period of a node
	struct psym_graph graph; // the one that was last asked for
	VECTOR(struct psym_path_range) seeds;
};

// There is a member for each selection. `columns` must outlive the histogram, which must not move.
// It must be freed also after a failure, which means no memory.
MUST_CHECK bool psym_hist_init(struct psym_hist *hist, struct psym_columns *columns,
			       const struct psym_hist_options *options,
			       const struct psym_selection *selections, size_t count);
void psym_hist_free(struct psym_hist *hist);
#define AUTO_HIST CLEANUP(psym_hist_free) struct psym_hist

// What the `total` of a member for this selection would be.
struct psym_weight psym_hist_total(const struct psym_columns *columns,
				   const struct psym_selection *selection);

// Whether it reaches `percent_limit`.
static inline bool hist_shows_row(const struct psym_hist *hist, const struct psym_hist_row *row)
{
	return percent_of(row->shares->children.period, hist->members.data->total.period) >=
	       hist->options.percent_limit;
}

static inline const struct psym_hist_row *level_row(const struct psym_hierarchy_level *level,
						    size_t position)
{
	return &level->rows.data[level->order[position]];
}

static inline const struct psym_label *hist_label(const struct psym_hist *hist, uint32_t id)
{
	return &hist->columns->labels.items.data[id];
}

// Makes `hist->graph` that of a row that has seeds. Its links are labels. False without memory.
static inline bool hist_build_graph(struct psym_hist *hist, const struct psym_hist_row *row)
{
	return psym_graph_build(&hist->graph, hist->seeds.data + row->first_seed, row->seed_count);
}
