#include "output/report/order.h"

#include "base/sort.h"

// Most rows tie with thousands of others, so what breaks ties is kept at hand.
struct ranked {
	uint64_t key;
	uint64_t self;
	const uint32_t *labels;
	uint32_t row;
	uint32_t depth; // lower for a caller than for its callees
};

struct ordering {
	const struct table *table;
	const struct tier *tier;
};

// For rows that weigh the same in the first column.
static int compare_ties(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct ranked *a = left, *b = right;
	const struct row *rows = ordering->tier->rows.data;
	int order = 0;
	for (size_t i = 1; !order && i < ordering->table->member_count; i++)
		order = compare_u64(rows[b->row].shares[i].children.period,
				    rows[a->row].shares[i].children.period);
	if (!order)
		order = a->depth != b->depth ? compare_u64(a->depth, b->depth) :
					       compare_u64(b->self, a->self);
	for (unsigned int i = 0; !order && i < ordering->tier->key_count; i++)
		order = psym_report_labels_compare(&ordering->table->sites->labels, a->labels[i],
						   b->labels[i]);
	return order;
}

static uint32_t depth_of(const struct report_plan *plan, const struct row *row)
{
	if (!plan->children || plan->graph.mode == GRAPH_NONE)
		return 0;
	return plan->graph.callers_first ? ~row->longest_chain : row->longest_chain;
}

static bool sort_by_weight(const struct table *table, const struct tier *tier,
			   struct ranked *ranked)
{
	size_t count = tier->rows.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct row *row = &tier->rows.data[i];
		ranked[i] = (struct ranked){ ~row->shares->children.period,
					     row->shares->self.period, row->labels, i,
					     depth_of(table->sites->plan, row) };
	}
	if (!psym_sort_by_key(ranked, count, sizeof(*ranked)))
		return false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && ranked[end].key == ranked[first].key)
			end++;
		qsort_r(ranked + first, end - first, sizeof(*ranked), compare_ties,
			&(struct ordering){ table, tier });
	}
	return true;
}

// Brings the children of each row of `above` together, in the order that they have.
static bool gather_children(struct tier *above, struct ranked *ranked, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ranked[i].key = psym_intern_find(&above->tuples, ranked[i].labels,
						 above->key_count * sizeof(uint32_t));
	if (!psym_sort_by_key(ranked, count, sizeof(*ranked)))
		return false;
	for (uint32_t i = (uint32_t)count; i--;) {
		struct row *parent = &above->rows.data[ranked[i].key];
		parent->first_child = i;
		parent->child_count++;
	}
	return true;
}

bool psym_report_order_tier(struct table *table, struct tier *tier)
{
	size_t count = tier->rows.count;
	AUTO_FREE struct ranked *ranked = calloc(count + 1, sizeof(*ranked));
	tier->order = calloc(count + 1, sizeof(*tier->order));
	if (!ranked || !tier->order || !sort_by_weight(table, tier, ranked) ||
	    (tier > table->tiers && !gather_children(tier - 1, ranked, count)))
		return false;
	for (size_t i = 0; i < count; i++)
		tier->order[i] = ranked[i].row;
	return true;
}
