// Builds a histogram: the paths of each member, and then each level's rows and their order.
#include "model/hist.h"

#include "base/sort.h"
#include "model/hist_sum.h"

static bool has_graphs(const struct psym_hist *hist)
{
	return hist->columns->options.links != PSYM_LINK_NONE;
}

static bool counts_in_total(const struct psym_columns *columns, const struct psym_profile_row *row)
{
	const struct psym_profile *profile = columns->profile;
	return !columns->options.hide_unnamed ||
	       function_has_name(site_function(profile, real_site(profile, row->own)));
}

struct psym_weight psym_hist_total(const struct psym_columns *columns,
				   const struct psym_selection *selection)
{
	const struct psym_profile *profile = columns->profile;
	struct psym_weight total = { 0 };
	selection_for_each(row, profile, selection)
	{
		bool is_sample = !profile->options.branches ||
				 row_context(profile, row)->branch.starts_sample;
		if (counts_in_total(columns, row))
			weight_add(&total,
				   (struct psym_weight){
					   is_sample ? row->weight.samples : 0,
					   selection_weight(profile, selection, row).period });
	}
	return total;
}

// A path's leaf is the key that gets its Self.
static bool tag_path(void *context, const struct psym_profile_row *row, struct psym_path *path)
{
	struct psym_hist *hist = context;
	const struct psym_profile_context *sampled = row_context(hist->columns->profile, row);
	// A sample that fell outside the selected code still counts for its selected callers.
	if (sampled->filter_result == PSYM_OTHER_SAMPLE ||
	    (sampled->filter_result == PSYM_OTHER_CODE && !hist->options.children) ||
	    !counts_in_total(hist->columns, row))
		return false;
	path->group = psym_columns_group(hist->columns, row);
	if (path->group == PSYM_SKIP)
		return false;
	path->leaf = psym_columns_own_key(hist->columns, row);
	if (!sampled->has_stack || !(hist->options.children || has_graphs(hist)))
		path->length = 0;
	return true;
}

static bool add_member(struct psym_hist *hist, const struct psym_selection *selection)
{
	struct psym_columns *columns = hist->columns;
	struct psym_hist_member added = { selection->event, psym_hist_total(columns, selection) };
	if (!vector_push(&hist->members, added))
		return false;
	// Without Children, each path counts for one row, and no node is shared.
	struct psym_path_query query = { selection, columns->site_keys.data, tag_path, hist,
					 .unsorted = !hist->options.children };
	struct psym_paths *paths = &vector_last(&hist->members)->paths;
	return psym_paths_init(paths, columns->profile, &query) && !columns->labels.failed &&
	       (query.unsorted || psym_paths_sum(paths));
}

static int compare_links(uint32_t a, uint32_t b, const void *labels)
{
	return psym_labels_compare(labels, a, b);
}

static bool prepare_graphs(struct psym_hist *hist)
{
	const struct psym_hist_member *member = hist->members.data;
	uint64_t total = member->total.period;
	double least = (double)total * (hist->options.graph_percent / 100);
	if (!hist->options.relative)
		hist->graph_threshold = least < (double)total ? (uint64_t)least : total;
	struct psym_graph_options options = {
		.callers_first = hist->options.callers_first,
		.links = hist->columns->key_links.data,
		.link_count = (uint32_t)hist->columns->labels.items.count,
		.least_period = hist->graph_threshold,
		.least_percent = hist->options.relative ? hist->options.graph_percent : 0,
		.compare = compare_links,
		.context = &hist->columns->labels,
	};
	return psym_graph_init(&hist->graph, &member->paths, &options);
}

// Most rows tie with thousands of others, so what breaks ties is kept at hand.
struct ranked {
	uint64_t key;
	uint64_t self;
	const uint32_t *labels;
	uint32_t row;
	uint32_t depth; // lower for a caller than for its callees
};

struct ordering {
	const struct psym_hist *hist;
	const struct psym_hierarchy_level *level;
};

// For rows that weigh the same in the first column.
static int compare_ties(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct ranked *a = left, *b = right;
	const struct psym_hist_row *rows = ordering->level->rows.data;
	int order = 0;
	for (size_t i = 1; !order && i < ordering->hist->members.count; i++)
		order = compare_u64(rows[b->row].shares[i].children.period,
				    rows[a->row].shares[i].children.period);
	if (!order)
		order = a->depth != b->depth ? compare_u64(a->depth, b->depth) :
					       compare_u64(b->self, a->self);
	for (unsigned int i = 0; !order && i < ordering->level->key_count; i++)
		order = psym_labels_compare(&ordering->hist->columns->labels, a->labels[i],
					    b->labels[i]);
	return order;
}

static uint32_t depth_of(const struct psym_hist *hist, const struct psym_hist_row *row)
{
	if (!hist->options.children || !has_graphs(hist))
		return 0;
	return hist->options.callers_first ? ~row->longest_chain : row->longest_chain;
}

static uint64_t ordering_weight(const struct psym_hist *hist, const struct psym_hist_row *row)
{
	const struct psym_shares *shares = &row->shares[hist->options.ordering_member];
	switch (hist->options.order) {
	case PSYM_BY_SELF:
		return shares->self.period;
	case PSYM_BY_SAMPLES:
		return shares->self.samples;
	default:
		return shares->children.period;
	}
}

static bool sort_by_weight(const struct psym_hist *hist, const struct psym_hierarchy_level *level,
			   struct ranked *ranked)
{
	size_t count = level->rows.count;
	for (uint32_t i = 0; i < count; i++) {
		const struct psym_hist_row *row = &level->rows.data[i];
		ranked[i] = (struct ranked){ ~ordering_weight(hist, row), row->shares->self.period,
					     row->labels, i, depth_of(hist, row) };
	}
	if (!psym_sort_by_key(ranked, count, sizeof(*ranked)))
		return false;
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && ranked[end].key == ranked[first].key)
			end++;
		qsort_r(ranked + first, end - first, sizeof(*ranked), compare_ties,
			&(struct ordering){ hist, level });
	}
	return true;
}

// Numbers in the labels count by their value, so that times are in order.
static int compare_leading_keys(const void *left, const void *right, void *context)
{
	const struct ordering *ordering = context;
	const struct psym_hist *hist = ordering->hist;
	const struct ranked *a = left, *b = right;
	int order = 0;
	for (unsigned int i = 0;
	     !order && i < hist->options.leading_keys && i < ordering->level->key_count; i++)
		order = strverscmp(hist_label(hist, a->labels[i])->text,
				   hist_label(hist, b->labels[i])->text);
	return order ? order : compare_u64(a->key, b->key);
}

static void sort_by_leading_keys(const struct psym_hist *hist,
				 const struct psym_hierarchy_level *level, struct ranked *ranked)
{
	for (size_t i = 0; i < level->rows.count; i++)
		ranked[i].key = i;
	qsort_r(ranked, level->rows.count, sizeof(*ranked), compare_leading_keys,
		&(struct ordering){ hist, level });
}

// Brings the children of each row of `above` together, in the order that they have.
static bool gather_children(struct psym_hierarchy_level *above, struct ranked *ranked, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ranked[i].key = psym_intern_find(&above->tuples, ranked[i].labels,
						 above->key_count * sizeof(uint32_t));
	if (!psym_sort_by_key(ranked, count, sizeof(*ranked)))
		return false;
	for (uint32_t i = (uint32_t)count; i--;) {
		struct psym_hist_row *parent = &above->rows.data[ranked[i].key];
		parent->first_child = i;
		parent->child_count++;
	}
	return true;
}

// By weight, then callers above their callees, then by name. It also links the level above.
static bool order_level(struct psym_hist *hist, struct psym_hierarchy_level *level)
{
	size_t count = level->rows.count;
	AUTO_FREE struct ranked *ranked = calloc(count + 1, sizeof(*ranked));
	level->order = calloc(count + 1, sizeof(*level->order));
	if (!ranked || !level->order || !sort_by_weight(hist, level, ranked))
		return false;
	if (hist->options.leading_keys)
		sort_by_leading_keys(hist, level, ranked);
	if (level > hist->levels && !gather_children(level - 1, ranked, count))
		return false;
	for (size_t i = 0; i < count; i++)
		level->order[i] = ranked[i].row;
	return true;
}

bool psym_hist_init(struct psym_hist *hist, struct psym_columns *columns,
		    const struct psym_hist_options *options,
		    const struct psym_selection *selections, size_t count)
{
	*hist = (struct psym_hist){ columns, *options };
	if (!psym_columns_update(columns))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!add_member(hist, &selections[i]))
			return false;
	bool seeds = has_graphs(hist) && !options->no_graphs;
	if (seeds && !prepare_graphs(hist))
		return false;
	unsigned int all_keys = columns->options.keys.count;
	for (unsigned int keys = options->hierarchy ? 1 : all_keys; keys <= all_keys; keys++) {
		struct psym_hierarchy_level *level = &hist->levels[hist->level_count++];
		level->key_count = keys;
		if (!psym_hist_sum_level(hist, level, seeds && keys == all_keys) ||
		    !order_level(hist, level))
			return false;
	}
	return true;
}

void psym_hist_free(struct psym_hist *hist)
{
	for (unsigned int i = 0; i < hist->level_count; i++) {
		vector_free(&hist->levels[i].rows);
		free(hist->levels[i].order);
		psym_intern_free(&hist->levels[i].tuples);
	}
	vector_for_each(member, &hist->members)
		psym_paths_free(&member->paths);
	vector_free(&hist->members);
	vector_free(&hist->seeds);
	psym_graph_free(&hist->graph);
	*hist = (struct psym_hist){ 0 };
}
