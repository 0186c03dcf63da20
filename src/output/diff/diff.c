#include "output/diff/diff.h"

#include "base/escape.h"
#include "output/diff/comparison.h"
#include "output/flamegraph/flamegraph.h"
#include "output/merged/events.h"
#include "output/merged/paths.h"

struct psym_error *psym_diff_check(const struct psym_merged *merged, const struct psym_diag *diag)
{
	bool comparable = false;
	for (size_t id = 0; id < merged->events.count; id++) {
		const struct psym_merged_event *event = &merged->events.data[id];
		if (merged_compares(merged, id))
			comparable = true;
		else if (event->total.samples)
			psym_warn(diag, "only %s has the event %s, so it is not compared",
				  merged->inputs.data[event->last_input], event->name);
	}
	return comparable ? NULL :
			    psym_errorf(PSYM_ERROR_NOT_FOUND,
					"%s and %s have no samples of an event that both recorded",
					merged->inputs.data[0], merged->inputs.data[1]);
}

static void add_sides(struct psym_weight sums[2], const struct psym_path *path)
{
	weight_add(&sums[0], path->sides[0]);
	weight_add(&sums[1], path->sides[1]);
}

// Leaves a function for each label.
static bool add_up(struct psym_comparison *comparison, const struct psym_merged *merged,
		   const struct psym_path_options *options)
{
	size_t count = merged_label_count(merged);
	AUTO_PATHS paths = { 0 };
	AUTO_FREE const struct psym_path **last_seen = calloc(count, sizeof(*last_seen));
	if (!last_seen || !psym_merged_paths_build(&paths, merged, options) ||
	    !vector_reserve(&comparison->functions, count))
		return false;
	struct psym_compared_function *functions = comparison->functions.data;
	for (size_t id = 0; id < count; id++)
		functions[id] =
			(struct psym_compared_function){ .label = merged_label(merged, id) };
	comparison->functions.count = count;
	vector_for_each(path, &paths.items) {
		add_sides(comparison->whole, path);
		add_sides(functions[path->keys[path->length - 1]].self, path);
		for (const uint32_t *key = path->keys; key < path->keys + path->length; key++) {
			if (last_seen[*key] != path)
				add_sides(functions[*key].total, path);
			last_seen[*key] = path;
		}
	}
	return true;
}

static bool is_listed(const struct psym_compared_function *function,
		      const struct psym_comparison *comparison,
		      const struct psym_diff_options *options)
{
	// JSON has both weights, so it keeps the functions that only call others.
	const struct psym_weight *shown = shown_weights(function, options),
				 *present = options->json ? function->total : shown;
	return (present[0].samples || present[1].samples) &&
	       (percent_of(shown[0].period, comparison->whole[0].period) >=
			options->percent_limit ||
		percent_of(shown[1].period, comparison->whole[1].period) >= options->percent_limit);
}

static int compare_changes(const void *left, const void *right, void *options)
{
	const struct psym_compared_function *a = left, *b = right;
	const struct psym_weight *x = shown_weights(a, options), *y = shown_weights(b, options);
	int order = compare_u64(size_of_change(y), size_of_change(x));
	if (!order)
		order = compare_u64(y[1].period, x[1].period);
	if (!order)
		order = strcmp(a->label->name, b->label->name);
	return order ? order : strcmp(a->label->object, b->label->object);
}

static bool compare(struct psym_comparison *comparison, const struct psym_merged *merged,
		    uint32_t event, const struct psym_counterparts *counterparts,
		    const struct psym_diff_options *options)
{
	struct psym_path_options by_function = { .event = event,
						 .label_keys = counterparts->labels,
						 .two_sides = true };
	if (!add_up(comparison, merged, &by_function))
		return false;
	struct psym_compared_function *functions = comparison->functions.data;
	size_t kept = 0;
	for (size_t id = 0; id < comparison->functions.count; id++) {
		functions[id].old_object = counterparts->old_objects[id];
		if (is_listed(&functions[id], comparison, options))
			functions[kept++] = functions[id];
	}
	comparison->functions.count = kept;
	qsort_r(functions, kept, sizeof(*functions), compare_changes, (void *)options);
	return true;
}

static void free_comparison(struct psym_comparison *comparison)
{
	vector_free(&comparison->functions);
}

static void open_json(struct psym_buf *out, const struct psym_merged *merged)
{
	buf_string(out, "{\"version\": 1, \"old\": ");
	psym_escape_json(out, merged->inputs.data[0]);
	buf_string(out, ", \"new\": ");
	psym_escape_json(out, merged->inputs.data[1]);
	buf_string(out, ", \"events\": [\n");
}

struct psym_error *psym_diff_print(const struct psym_merged *merged,
				   const struct psym_diff_options *options,
				   const struct psym_sink *sink)
{
	AUTO_COUNTERPARTS counterparts = { 0 };
	if (!psym_counterparts_find(&counterparts, merged))
		return psym_out_of_memory();
	AUTO_BUF out = { 0 };
	if (options->json)
		open_json(&out, merged);
	const char *separator = "";
	for (uint32_t id = 0; id < merged->events.count; id++) {
		if (!merged_compares(merged, id))
			continue;
		CLEANUP(free_comparison)
		struct psym_comparison comparison = { .event = &merged->events.data[id] };
		if (!compare(&comparison, merged, id, &counterparts, options))
			return psym_out_of_memory();
		buf_string(&out, separator);
		separator = options->json ? ",\n" : "\n";
		if (options->json)
			psym_comparison_json(&out, &comparison);
		else
			psym_comparison_table(&out, &comparison, merged, options);
	}
	if (options->json)
		buf_string(&out, "\n]}\n");
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_diff_page(const struct psym_merged *merged, const char *title,
				  const struct psym_sink *sink)
{
	AUTO_COUNTERPARTS counterparts = { 0 };
	if (!psym_counterparts_find(&counterparts, merged))
		return psym_out_of_memory();
	return psym_flamegraph_page(&(struct psym_flamegraph){ merged, title, counterparts.labels },
				    sink);
}
