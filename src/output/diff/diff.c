// Adds up the functions of two recordings, and orders them by how much they changed.
#include "output/diff/diff.h"

#include "base/json.h"
#include "output/diff/comparison.h"
#include "output/diff/noise.h"
#include "output/flamegraph/flamegraph.h"

struct psym_error *psym_diff_check(const struct psym_profile *profile, const struct psym_diag *diag)
{
	bool comparable = false;
	for (size_t id = 0; id < profile->events.count; id++) {
		const struct psym_profile_event *event = &profile->events.data[id];
		if (event_is_compared(event))
			comparable = true;
		else if (event->total.samples)
			psym_warn(diag, "only %s has the event %s, so it is not compared",
				  profile->inputs.data[event->last_input].path, event->name);
	}
	return comparable ? NULL :
			    psym_errorf(PSYM_ERROR_NOT_FOUND,
					"%s and %s have no samples of an event that both recorded",
					profile->inputs.data[0].path, profile->inputs.data[1].path);
}

static uint32_t function_at(const struct psym_counterparts *counterparts,
			    const struct psym_profile_site *site)
{
	return counterparts->stand_ins[counterparts->functions.by_function[site->function]];
}

// Leaves an entry for each of the counterparts' functions.
static bool add_up(struct psym_comparison *comparison, const struct psym_profile *profile,
		   uint32_t event, const struct psym_counterparts *counterparts)
{
	size_t count = counterparts->functions.items.count;
	AUTO_FREE const struct psym_profile_row **last_seen = calloc(count, sizeof(*last_seen));
	if (!last_seen || !vector_reserve(&comparison->functions, count))
		return false;
	struct psym_compared_function *functions = comparison->functions.data;
	for (size_t id = 0; id < count; id++)
		functions[id] =
			(struct psym_compared_function){ &counterparts->functions.items.data[id],
							 counterparts->old_objects[id] };
	comparison->functions.count = count;
	struct psym_selection selection = psym_selection_of(event);
	selection_for_each(row, profile, &selection)
	{
		uint32_t side = row_context(profile, row)->input;
		uint32_t own = function_at(counterparts, real_site(profile, row->own));
		weight_add(&comparison->whole[side], row->weight);
		weight_add(&functions[own].self[side], row->weight);
		weight_add(&functions[own].total[side], row->weight);
		last_seen[own] = row;
		for (uint32_t i = 0; i < row->stack->length; i++) {
			uint32_t id = function_at(counterparts,
						  profile_site(profile, row->stack->sites[i]));
			if (last_seen[id] != row)
				weight_add(&functions[id].total[side], row->weight);
			last_seen[id] = row;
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
	int order = b->change.significant - a->change.significant;
	if (!order)
		order = compare_u64(size_of_change(y), size_of_change(x));
	if (!order)
		order = compare_u64(y[1].period, x[1].period);
	if (!order)
		order = strcmp(a->merged->name, b->merged->name);
	return order ? order : strcmp(a->merged->object, b->merged->object);
}

// Many comparisons make a rare chance likely, so each gets its share of the rate of false alarms:
// half goes to the events' totals, and half to their functions.
static void judge(struct psym_comparison *comparison, size_t event_count,
		  const struct psym_diff_options *options)
{
	double rate = PSYM_FALSE_ALARM_RATE / 2 / (double)event_count;
	comparison->change.chance = psym_chance_of_change(comparison->whole, comparison->whole);
	comparison->change.significant = comparison->change.chance < rate;
	size_t compared = 0;
	vector_for_each(function, &comparison->functions) {
		const struct psym_weight *sides = shown_weights(function, options);
		compared += sides[0].samples || sides[1].samples;
	}
	vector_for_each(function, &comparison->functions) {
		double chance =
			psym_chance_of_change(shown_weights(function, options), comparison->whole);
		function->change = (struct psym_change){ chance, chance * (double)compared < rate };
	}
}

// Warns if it does.
static bool fails_gate(const struct psym_comparison *comparison, const char *name,
		       const struct psym_weight sides[2], struct psym_change change, double limit,
		       const struct psym_diag *diag)
{
	if (limit < 0 || !change.significant || sides[1].period <= sides[0].period)
		return false;
	double percent = percent_of(size_of_change(sides), comparison->whole[0].period);
	if (comparison->whole[0].period && percent <= limit)
		return false;
	if (comparison->whole[0].period)
		psym_warn(diag, "%s: %s grew by %.1f%% of the old total, which is above %g%%",
			  comparison->event->name, name, percent, limit);
	else
		psym_warn(diag, "%s: %s grew from nothing", comparison->event->name, name);
	return true;
}

// Over all functions, listed or not, in the order of their names.
static bool check_gate(const struct psym_comparison *comparison,
		       const struct psym_diff_options *options, const struct psym_diag *diag)
{
	bool failed = fails_gate(comparison, "the total", comparison->whole, comparison->change,
				 options->fail_above, diag);
	vector_for_each(function, &comparison->functions)
		failed |= fails_gate(comparison, function->merged->name,
				     shown_weights(function, options), function->change,
				     options->fail_above, diag);
	return failed;
}

static void list_functions(struct psym_comparison *comparison,
			   const struct psym_diff_options *options)
{
	struct psym_compared_function *functions = comparison->functions.data;
	size_t kept = 0;
	for (size_t id = 0; id < comparison->functions.count; id++)
		if (is_listed(&functions[id], comparison, options))
			functions[kept++] = functions[id];
	comparison->functions.count = kept;
	qsort_r(functions, kept, sizeof(*functions), compare_changes, (void *)options);
}

static void free_comparison(struct psym_comparison *comparison)
{
	vector_free(&comparison->functions);
}

static void open_json(struct psym_buf *out, const struct psym_profile *profile)
{
	json_begin(out, '{');
	json_unsigned(out, "version", 1);
	json_string(out, "old", profile->inputs.data[0].path);
	json_string(out, "new", profile->inputs.data[1].path);
	json_open(out, "events", '[');
}

struct psym_error *psym_diff_print(const struct psym_profile *profile,
				   const struct psym_diff_options *options,
				   const struct psym_sink *sink, const struct psym_diag *diag,
				   bool *ret_failed)
{
	AUTO_COUNTERPARTS counterparts;
	if (!psym_counterparts_init(&counterparts, profile))
		return psym_out_of_memory();
	size_t event_count = 0;
	vector_for_each(event, &profile->events)
		event_count += event_is_compared(event);
	*ret_failed = false;
	AUTO_BUF out = { 0 };
	if (options->json)
		open_json(&out, profile);
	for (uint32_t id = 0; id < profile->events.count; id++) {
		if (!event_is_compared(&profile->events.data[id]))
			continue;
		CLEANUP(free_comparison)
		struct psym_comparison comparison = { .event = &profile->events.data[id] };
		if (!add_up(&comparison, profile, id, &counterparts))
			return psym_out_of_memory();
		judge(&comparison, event_count, options);
		*ret_failed |= check_gate(&comparison, options, diag);
		list_functions(&comparison, options);
		if (options->json) {
			json_line(&out);
			psym_comparison_json(&out, &comparison);
		} else {
			buf_string(&out, out.size ? "\n" : "");
			psym_comparison_table(&out, &comparison, profile, options);
		}
	}
	if (options->json) {
		json_close(&out, ']');
		json_end(&out, '}');
	}
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_diff_page(const struct psym_profile *profile, const char *title,
				  const struct psym_sink *sink)
{
	AUTO_COUNTERPARTS counterparts;
	if (!psym_counterparts_init(&counterparts, profile))
		return psym_out_of_memory();
	struct psym_flamegraph graph = { profile, &counterparts.functions, title,
					 counterparts.stand_ins };
	return psym_flamegraph_page(&graph, sink);
}
