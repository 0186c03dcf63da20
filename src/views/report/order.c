#include "views/report/order.h"

#include "base/sort.h"

struct ranked {
	uint64_t key;
	uint32_t row;
};

struct ordering {
	const struct table *table;
	const struct tier *tier;
};

static int compare_weights(const struct table *table, const struct row *a, const struct row *b)
{
	const struct report_plan *plan = table->sites->plan;
	int order = 0;
	for (size_t i = 1; !order && i < table->member_count; i++)
		order = compare_u64(b->shares[i].children.period, a->shares[i].children.period);
	if (!order && plan->children && plan->graph.mode != GRAPH_NONE)
		order = plan->graph.callers_first ?
				compare_u64(b->longest_chain, a->longest_chain) :
				compare_u64(a->longest_chain, b->longest_chain);
	for (size_t i = 0; !order && i < table->member_count; i++)
		order = compare_u64(b->shares[i].self.period, a->shares[i].self.period);
	return order;
}

// For rows that weigh the same in the first column.
static int compare_ties(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct tier *tier = ordering->tier;
	const struct row *a = &tier->rows.data[((const struct ranked *)left)->row];
	const struct row *b = &tier->rows.data[((const struct ranked *)right)->row];
	int order = compare_weights(ordering->table, a, b);
	for (unsigned int i = 0; !order && i < tier->key_count; i++)
		order = psym_report_labels_compare(&ordering->table->sites->labels, a->labels[i],
						   b->labels[i]);
	return order;
}

static bool sort_by_weight(const struct table *table, const struct tier *tier,
			   struct ranked *ranked)
{
	size_t count = tier->rows.count;
	for (uint32_t i = 0; i < count; i++)
		ranked[i] = (struct ranked){ ~tier->rows.data[i].shares->children.period, i };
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
static bool gather_children(struct tier *above, const struct tier *tier, struct ranked *ranked)
{
	size_t count = tier->rows.count;
	for (size_t i = 0; i < count; i++)
		ranked[i].key = psym_intern_find(&above->tuples,
						 tier->rows.data[ranked[i].row].labels,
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
	    (tier > table->tiers && !gather_children(tier - 1, tier, ranked)))
		return false;
	for (size_t i = 0; i < count; i++)
		tier->order[i] = ranked[i].row;
	return true;
}
