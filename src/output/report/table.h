// The rows of one table of a report, with their weights, in the order in which they are shown.
#pragma once

#include "output/percent.h"
#include "output/report/graph.h"

// An event, as a table shows it. Only --group puts several side by side.
struct member {
	const struct psym_event *event;
	const struct paths *paths;
};

struct shares {
	struct weight self;
	struct weight children; // the same as `self` in a report without Children
};

struct row {
	const uint32_t *labels; // for the tier's keys
	struct shares *shares; // for each member
	uint32_t longest_chain; // of its graph
	uint32_t first_seed, seed_count;
	uint32_t first_child, child_count; // in the next tier's order
};

// The rows for the first `key_count` keys. A hierarchy has a tier for each key, and any other
// table just one.
struct tier {
	unsigned int key_count;
	VECTOR(struct row) rows; // by the ids of `tuples`
	uint32_t *order;
	struct psym_intern tuples;
};

struct table {
	const struct sites *sites;
	const struct member *members; // the first decides on order and limits, and has the graphs
	size_t member_count;
	struct tier tiers[KEY_COUNT];
	unsigned int tier_count;
	bool has_nameless;

	VECTOR(struct strand) seeds;
	uint64_t graph_threshold;
	struct graph graph; // the one that was last asked for
};

// The arguments must outlive it. It must be freed also after a failure, which means no memory.
MUST_CHECK bool psym_report_table_build(struct table *table, const struct sites *sites,
					const struct member *members, size_t member_count);
void psym_report_table_free(struct table *table);

// Whether it reaches --percent-limit.
static inline bool row_is_shown(const struct table *table, const struct row *row)
{
	return percent_of(row->shares->children.period, table->members->paths->total.period) >=
	       table->sites->plan->percent_limit;
}

static inline const struct row *tier_row(const struct tier *tier, size_t position)
{
	return &tier->rows.data[tier->order[position]];
}

// Makes `table->graph` that of a row that has seeds. False without memory.
static inline bool table_build_graph(struct table *table, const struct row *row)
{
	return psym_report_graph_build(&table->graph, table->sites, table->members->paths,
				       table->seeds.data + row->first_seed, row->seed_count,
				       table->graph_threshold);
}
