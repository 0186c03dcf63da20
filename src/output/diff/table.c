// Prints perf's table of differences. It is a histogram as in `report`, with a member for each
// recording.
#include "output/diff/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/escape.h"
#include "model/events.h"
#include "output/report/print.h"

#define DEFAULT_KEYS "dso,symbol"

enum method { DELTA, DELTA_ABS, RATIO, WEIGHTED_DIFF, METHOD_COUNT };

static const struct {
	const char *name, *heading;
	size_t width;
} methods[METHOD_COUNT] = {
	[DELTA] = { "delta", "Delta", 7 },
	[DELTA_ABS] = { "delta-abs", "Delta Abs", 7 },
	[RATIO] = { "ratio", "Ratio", 14 },
	[WEIGHTED_DIFF] = { "wdiff", "Weighted diff", 14 },
};

enum { NUMBER_WIDTH = 14, FORMULA_WIDTH = 70 };

struct computation {
	enum method method;
	int64_t old_factor, new_factor; // of WEIGHTED_DIFF
};

enum column_kind { COLUMN_BASELINE, COLUMN_CHANGE, COLUMN_FORMULA, COLUMN_PERIOD, COLUMN_KEY };

struct column {
	enum column_kind kind;
	unsigned int index; // of a recording, or among the keys
	size_t width;
	char heading[80];
};

struct table {
	const struct psym_diff_table_options *options;
	const struct computation *computation;
	struct printer *printer;
	struct psym_hist hist;
	VECTOR(const struct psym_hist_row *) rows;
	uint64_t unmatched; // the baseline's period in the rows that -b leaves out
	VECTOR(struct column) columns;
};

static void free_table(struct table *table)
{
	psym_hist_free(&table->hist);
	vector_free(&table->rows);
	vector_free(&table->columns);
}

// ":OLD,NEW", of which neither is 0.
static bool parse_factors(const char *text, struct computation *computation)
{
	char *end;
	if (*text != ':')
		return false;
	computation->old_factor = strtoll(text + 1, &end, 10);
	if (*end != ',')
		return false;
	computation->new_factor = strtoll(end + 1, &end, 10);
	return !*end && computation->old_factor && computation->new_factor;
}

static struct psym_error *parse_computation(const char *text, struct computation *ret)
{
	const char *rest = strchrnul(text, ':');
	for (ret->method = 0; ret->method < METHOD_COUNT; ret->method++)
		if (text_equals((struct psym_text){ text, rest }, methods[ret->method].name) &&
		    (ret->method == WEIGHTED_DIFF ? parse_factors(rest, ret) : !*rest))
			return NULL;
	return psym_errorf(PSYM_ERROR_USAGE,
			   "--compute takes delta, delta-abs, ratio or wdiff:W1,W2, not '%s'",
			   text);
}

// The numbers

static bool has_samples(const struct psym_hist_row *row, size_t input)
{
	return row->shares[input].children.samples;
}

static bool is_in_others(const struct table *table, const struct psym_hist_row *row)
{
	for (size_t input = 1; input < table->hist.members.count; input++)
		if (has_samples(row, input))
			return true;
	return false;
}

static uint64_t period_of(const struct psym_hist_row *row, size_t input)
{
	return row->shares[input].children.period;
}

static uint64_t total_of(const struct table *table, size_t input)
{
	return table->hist.members.data[input].total.period;
}

static double share_of(const struct table *table, const struct psym_hist_row *row, size_t input)
{
	return percent_of(period_of(row, input), total_of(table, input));
}

// As in perf, -b takes its rows out of this column's total, but not out of the changes'.
static double baseline_share(const struct table *table, const struct psym_hist_row *row)
{
	return percent_of(period_of(row, 0), total_of(table, 0) - table->unmatched);
}

// A long double holds every period exactly.
static long double change_of(const struct table *table, const struct psym_hist_row *row,
			     size_t input)
{
	const struct computation *computation = table->computation;
	uint64_t old = period_of(row, 0), new = period_of(row, input);
	switch (computation->method) {
	case RATIO:
		return (double)new / (double)max_u64(old, 1);
	case WEIGHTED_DIFF:
		return (long double)new *(long double)computation->new_factor -
		       (long double)old *(long double)computation->old_factor;
	default:
		return share_of(table, row, input) - share_of(table, row, 0);
	}
}

// A delta also means something for a row that the baseline lacks.
static bool needs_baseline(const struct table *table)
{
	return table->computation->method >= RATIO;
}

// The rows

static int compare_changes(const struct table *table, const struct psym_hist_row *a,
			   const struct psym_hist_row *b, size_t input)
{
	if (!has_samples(a, input) || !has_samples(b, input))
		return has_samples(b, input) - has_samples(a, input);
	long double x = change_of(table, a, input), y = change_of(table, b, input);
	if (table->computation->method == DELTA_ABS)
		return (fabsl(x) < fabsl(y)) - (fabsl(x) > fabsl(y));
	return (x < y) - (x > y);
}

// By the column that --order names, and then by all columns from left to right.
static int compare_rows(const void *left, const void *right, void *context)
{
	const struct table *table = context;
	const struct psym_hist_row *a = *(const struct psym_hist_row *const *)left,
				   *b = *(const struct psym_hist_row *const *)right;
	unsigned int first = table->options->order;
	int order = first ? has_samples(b, first) - has_samples(a, first) : 0;
	if (!order && first && needs_baseline(table) && has_samples(a, first))
		order = has_samples(b, 0) - has_samples(a, 0);
	if (!order && first && (!needs_baseline(table) || has_samples(a, 0)))
		order = compare_changes(table, a, b, first);
	if (!order)
		order = compare_u64(period_of(b, 0), period_of(a, 0));
	for (size_t input = 1; !order && input < table->hist.members.count; input++)
		order = compare_changes(table, a, b, input);
	const struct psym_columns *columns = table->hist.columns;
	for (unsigned int i = 0; !order && i < columns->options.keys.count; i++)
		order = psym_labels_compare(&columns->labels, a->labels[i], b->labels[i]);
	return order;
}

static bool reaches_limit(const struct table *table, const struct psym_hist_row *row)
{
	for (size_t input = 0; input < table->hist.members.count; input++)
		if (has_samples(row, input) &&
		    share_of(table, row, input) >= table->options->percent_limit)
			return true;
	return false;
}

static bool find_rows(struct table *table, uint32_t event)
{
	struct printer *printer = table->printer;
	AUTO_VECTOR(struct psym_selection) members = { 0 };
	for (size_t input = 0; input < printer->profile->inputs.count; input++) {
		struct psym_selection member = psym_selection_of(event);
		member.input = (int32_t)input;
		if (!vector_push(&members, member))
			return false;
	}
	if (!psym_hist_init(&table->hist, &printer->columns, &printer->plan->hist, members.data,
			    members.count))
		return false;
	vector_for_each(row, &table->hist.levels->rows) {
		if (table->options->baseline_only &&
		    !(has_samples(row, 0) && is_in_others(table, row)))
			table->unmatched += table->options->children ? 0 : period_of(row, 0);
		else if (reaches_limit(table, row) && !vector_push(&table->rows, row))
			return false;
	}
	if (table->rows.count)
		qsort_r(table->rows.data, table->rows.count, sizeof(struct psym_hist_row *),
			compare_rows, table);
	return true;
}

// The columns

static bool add_column(struct table *table, enum column_kind kind, unsigned int index,
		       const char *heading, size_t width)
{
	struct column column = { kind, index };
	if (kind != COLUMN_KEY && table->hist.members.count > 2)
		snprintf(column.heading, sizeof(column.heading), "%s/%u", heading, index);
	else
		snprintf(column.heading, sizeof(column.heading), "%s", heading);
	column.width = max_u64(width, strlen(column.heading));
	return vector_push(&table->columns, column);
}

static size_t key_width(const struct table *table, unsigned int position)
{
	const struct psym_keys *keys = &table->hist.columns->options.keys;
	bool widens = keys->items[position] == PSYM_KEY_DSO && !table->options->separator &&
		      !table->printer->filter.dsos.items.count;
	size_t width = widens && table->hist.has_nameless ? NAMELESS_DSO_WIDTH : 0;
	vector_for_each(row, &table->rows)
		width = max_u64(width, psym_report_label_width(
					       hist_label(&table->hist, (*row)->labels[position])));
	return width;
}

static bool lay_out(struct table *table)
{
	const struct psym_diff_table_options *options = table->options;
	const struct report_plan *plan = table->printer->plan;
	enum method method = table->computation->method;
	bool ok = add_column(table, COLUMN_BASELINE, 0, "Baseline", 0);
	if (options->periods)
		ok &= add_column(table, COLUMN_PERIOD, 0, "Base period", NUMBER_WIDTH);
	for (unsigned int input = 1; input < table->hist.members.count; input++) {
		ok &= add_column(table, COLUMN_CHANGE, input, methods[method].heading,
				 methods[method].width);
		if (options->formula)
			ok &= add_column(table, COLUMN_FORMULA, input, "Formula", FORMULA_WIDTH);
		if (options->periods)
			ok &= add_column(table, COLUMN_PERIOD, input, "Period", NUMBER_WIDTH);
	}
	// A column that a filter has left one value is dropped, unless no column would remain.
	const struct psym_keys *keys = &plan->columns.keys;
	bool may_drop = false;
	for (unsigned int i = 0; i < keys->count; i++)
		may_drop |= !psym_report_only_choice(&table->printer->filter, keys->items[i]);
	for (unsigned int i = 0; i < keys->count; i++)
		if (!may_drop || !psym_report_only_choice(&table->printer->filter, keys->items[i]))
			ok &= add_column(table, COLUMN_KEY, i, plan_column(plan, i).heading,
					 key_width(table, i));
	return ok;
}

// The text

static void print_title(const struct table *table, uint32_t event)
{
	const struct psym_profile *profile = table->printer->profile;
	struct psym_buf *out = &table->printer->out;
	size_t start = out->size;
	buf_string(out, "# Event '");
	psym_escape_text(out, profile->events.data[event].recorded_name);
	buf_string(out, "'\n#\n");
	if (profile->inputs.count > 2) {
		buf_string(out, "# Data files:\n");
		for (size_t input = 0; input < profile->inputs.count; input++) {
			psym_buf_printf(out, "#  [%zu] ", input);
			psym_escape_text(out, profile->inputs.data[input].path);
			buf_string(out, input ? " \n" : " (Baseline)\n");
		}
		buf_string(out, "#\n");
	}
	const char *separator = table->options->separator;
	if (separator && *separator != ' ')
		psym_report_hide_separator(out, start, separator);
}

// With `dots`, the rule under them.
static void print_headings(const struct table *table, bool dots)
{
	struct psym_buf *out = &table->printer->out;
	vector_for_each(column, &table->columns) {
		buf_string(out, column == table->columns.data ?
					"# " :
					(table->options->separator ?: "  "));
		size_t start = out->size;
		if (dots)
			psym_buf_fill(out, '.', column->width);
		else
			buf_string(out, column->heading);
		(column->kind == COLUMN_KEY ? psym_buf_align_left :
					      psym_buf_align_right)(out, start, column->width);
	}
	buf_string(out, dots ? "\n#\n" : "\n");
}

static void print_change(const struct table *table, const struct psym_hist_row *row, size_t input)
{
	struct psym_buf *out = &table->printer->out;
	long double change = change_of(table, row, input);
	if (!needs_baseline(table))
		psym_buf_printf(out, "%+.2Lf%%", change);
	else if (!has_samples(row, 0))
		buf_string(out, "N/A");
	else if (change != 0 || !table->options->separator)
		psym_buf_printf(out, "%*.*Lf", NUMBER_WIDTH,
				table->computation->method == RATIO ? 6 : 0, change);
}

static void print_formula(const struct table *table, const struct psym_hist_row *row, size_t input)
{
	struct psym_buf *out = &table->printer->out;
	const struct computation *computation = table->computation;
	uint64_t old = period_of(row, 0), new = period_of(row, input);
	if (computation->method == RATIO)
		psym_buf_printf(out, "%" PRIu64 " / %" PRIu64, new, old);
	else if (computation->method == WEIGHTED_DIFF)
		psym_buf_printf(out, "(%" PRIu64 " * %" PRId64 ") - (%" PRIu64 " * %" PRId64 ")",
				new, computation->new_factor, old, computation->old_factor);
	else
		psym_buf_printf(out,
				"(%" PRIu64 " * 100 / %" PRIu64 ") - (%" PRIu64 " * 100 / %" PRIu64
				")",
				new, total_of(table, input), old, total_of(table, 0));
}

static const char *color_of(const struct table *table, const struct psym_hist_row *row,
			    const struct column *column)
{
	if (!table->options->color || table->options->separator || !has_samples(row, column->index))
		return NULL;
	if (column->kind == COLUMN_BASELINE)
		return heat_color(baseline_share(table, row));
	return column->kind == COLUMN_CHANGE && !needs_baseline(table) ?
		       heat_color(fabs((double)change_of(table, row, column->index))) :
		       NULL;
}

static void print_number(const struct table *table, const struct psym_hist_row *row,
			 const struct column *column)
{
	struct psym_buf *out = &table->printer->out;
	const char *separator = table->options->separator, *color = color_of(table, row, column);
	buf_string(out, color ?: "");
	size_t start = out->size, input = column->index;
	if (column->kind == COLUMN_PERIOD && (!input || has_samples(row, input)))
		psym_buf_unsigned(out, period_of(row, input), 0);
	else if (column->kind == COLUMN_BASELINE && has_samples(row, input))
		psym_buf_printf(out, "%.2f%s", baseline_share(table, row), separator ? "" : "%");
	else if (column->kind == COLUMN_CHANGE && has_samples(row, input))
		print_change(table, row, input);
	else if (column->kind == COLUMN_FORMULA && has_samples(row, input))
		print_formula(table, row, input);
	// A weighted difference keeps its own width under a wider heading.
	bool left = separator || (column->kind == COLUMN_CHANGE && has_samples(row, 0) &&
				  table->computation->method == WEIGHTED_DIFF);
	(left ? psym_buf_align_left : psym_buf_align_right)(out, start, column->width);
	buf_string(out, color ? COLOR_END : "");
}

static void print_key(const struct table *table, const struct psym_hist_row *row,
		      const struct column *column)
{
	struct printer *printer = table->printer;
	struct psym_buf *out = &printer->out;
	uint32_t label = row->labels[column->index];
	size_t start = out->size;
	if (printer_label(printer, label)->mode)
		psym_buf_printf(out, "[%c] ", printer_label(printer, label)->mode);
	psym_report_print_label(printer, label);
	if (table->options->separator)
		psym_report_finish_cell(out, start, table->options->separator);
	if (column != vector_last(&table->columns) ||
	    plan_column(printer->plan, column->index).padded)
		psym_buf_align_left(out, start, column->width);
}

static void print_table(const struct table *table, uint32_t event)
{
	const char *separator = table->options->separator;
	if (!table->options->quiet) {
		print_title(table, event);
		print_headings(table, false);
		if (!separator)
			print_headings(table, true);
	}
	vector_for_each(row, &table->rows) {
		vector_for_each(column, &table->columns) {
			if (!separator || column != table->columns.data)
				buf_string(&table->printer->out, separator ?: "  ");
			(column->kind == COLUMN_KEY ? print_key : print_number)(table, *row,
										column);
		}
		buf_char(&table->printer->out, '\n');
		psym_report_flush(table->printer, false);
	}
}

// The baseline's events are the first `event_count`.
static void print_tables(struct printer *printer, const struct psym_diff_table_options *options,
			 const struct computation *computation, size_t event_count)
{
	const struct psym_profile *profile = printer->profile;
	bool first = true;
	for (uint32_t id = 0; id < profile->events.count && !printer->err; id++) {
		const struct psym_profile_event *event = &profile->events.data[id];
		if (id >= event_count && event->total.samples)
			psym_warn(&printer->session->options.diag,
				  "the baseline %s lacks the event %s, so it is not compared",
				  profile->inputs.data->path, event->name);
		if (id >= event_count || !event->wanted)
			continue;
		buf_string(&printer->out, first || options->quiet ? "" : "\n");
		first = false;
		CLEANUP(free_table) struct table table = { options, computation, printer };
		if (find_rows(&table, id) && lay_out(&table))
			print_table(&table, id);
		else
			printer->out.failed = true;
	}
	psym_report_flush(printer, true);
}

static struct psym_error *make_plan(const struct psym_diff_table_options *options, const char *keys,
				    struct psym_sessions sessions, struct report_plan *ret)
{
	const struct psym_report_options report = { .sort = keys,
						    .call_graph = "none",
						    .percentage = options->percentage,
						    .separator = options->separator,
						    .branches = PSYM_CHOICE_NO,
						    .children = options->children };
	struct psym_error *err = psym_report_plan(&report, sessions, ret);
	ret->profile.event = options->event;
	// perf has no table for the events that we derive.
	ret->profile.thread_times = options->event;
	return err;
}

struct psym_error *psym_view_diff_table(struct psym_sessions sessions,
					const struct psym_diff_table_options *options,
					const struct psym_sink *sink)
{
	if (options->order >= sessions.count)
		return psym_errorf(PSYM_ERROR_USAGE, "--order takes a number from 0 to %zu here",
				   sessions.count - 1);
	const char *sort = options->sort ?: "+";
	AUTO_FREE char *keys = *sort == '+' ? psym_format(DEFAULT_KEYS ",%s", sort + 1) :
					      strdup(sort);
	if (!keys)
		return psym_out_of_memory();
	struct computation computation = { 0 };
	struct report_plan plan;
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err;
	if ((err = parse_computation(options->compute ?: "delta-abs", &computation)) ||
	    (err = make_plan(options, keys, sessions, &plan)) ||
	    (err = psym_profile_create(&plan.profile, &profile)) ||
	    (err = psym_report_load(profile, &plan, (struct psym_sessions){ sessions.data, 1 })))
		return err;
	size_t event_count = profile->events.count;
	const struct psym_sessions others = { sessions.data + 1, sessions.count - 1 };
	CLEANUP(psym_report_printer_free) struct printer printer = { 0 };
	if ((err = psym_report_load(profile, &plan, others)) ||
	    (err = psym_profile_check_event(profile)) ||
	    (err = psym_report_printer_init(&printer, &plan, profile, sink)))
		return err;
	print_tables(&printer, options, &computation, event_count);
	return printer.err;
}
