// Tables in the layout of `perf report --stdio`.
#include <inttypes.h>

#include "base/escape.h"
#include "output/header/header.h"
#include "output/headings.h"
#include "output/names.h"
#include "output/report/print.h"

enum { PERCENT_WIDTH = 8, NUMBER_WIDTH = 12, LEVEL_INDENT = 3 };

enum { TIME_WIDTH = 12, EXACT_TIME_WIDTH = 16 };

struct layout {
	struct printer *printer;
	struct psym_hist *hist;
	const struct report_plan *plan;
	const char *gap; // between columns
	size_t widths[REPORT_MEASURE_COUNT +
		      PSYM_KEY_COUNT]; // as the plan's; 0 for a column that is left out
	unsigned int first_key; // in a hierarchy, the columns before it are the measures
};

// Comments hold names too. With -t, each line from `start` must stay one cell that starts with "#".
static void finish_comments(struct printer *printer, size_t start)
{
	const char *separator = printer->plan->options.separator;
	if (separator && *separator != ' ')
		psym_report_hide_separator(&printer->out, start, separator);
}

void psym_report_print_preamble(struct printer *printer)
{
	struct psym_buf *out = &printer->out;

	const struct report_plan *plan = printer->plan;
	if (plan->options.quiet)
		return;
	size_t start = out->size;
	if (plan->options.header) {
		vector_for_each(input, &printer->profile->inputs)
			psym_print_header(out, input->session->header, plan->options.full_header);
	} else {
		buf_string(out, PSYM_REPORT_HEADER_HINT);
	}
	for (unsigned int i = 0; i < plan->columns.keys.count; i++) {
		const char *name =
			psym_report_only_choice(&printer->filter, plan->columns.keys.items[i]);
		if (!name)
			continue;
		psym_buf_printf(out, "# %s: ", psym_report_keys[plan->columns.keys.items[i]].name);
		psym_escape_text(out, name);
		buf_char(out, '\n');
	}
	psym_buf_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
			psym_report_lost_samples(printer));
	finish_comments(printer, start);
}

static void print_totals(struct printer *printer, const struct psym_hist *hist)
{
	struct psym_buf *out = &printer->out;
	uint64_t samples = 0;
	for (size_t i = 0; i < hist->members.count; i++)
		samples += hist->members.data[i].total.samples;
	buf_string(out, "# Samples: ");
	psym_print_rough_count(out, samples);
	buf_string(out, hist->members.count > 1 ? " of events '" : " of event '");
	AUTO_VECTOR(uint32_t) events = { 0 };
	vector_for_each(member, &hist->members)
		out->failed |= !vector_push(&events, member->event);
	psym_print_event_names(out, printer->profile, events.data, events.count);
	buf_char(out, '\'');
	const char *time = printer->session->options.filter.time;
	if (time) {
		buf_string(out, " (time slices: ");
		psym_escape_text(out, time);
		buf_char(out, ')');
	}
	buf_string(out, "\n# Event count (approx.): ");
	for (size_t i = 0; i < hist->members.count; i++)
		psym_buf_printf(out, "%s%" PRIu64, i ? ", " : "",
				hist->members.data[i].total.period);
	buf_string(out, "\n#\n");
}

static size_t column_width(const struct layout *layout, unsigned int position)
{
	const struct psym_hist *hist = layout->hist;
	enum psym_key key = layout->plan->columns.keys.items[position];
	size_t width = strlen(plan_column(layout->plan, position).heading), longest = 0;
	if (key_is_field(key))
		width = max_u64(width, layout->plan->fields[key - PSYM_KEY_FIELD].width);
	if (key == PSYM_KEY_TIME)
		width = layout->plan->options.nanoseconds ? EXACT_TIME_WIDTH : TIME_WIDTH;
	if (key == PSYM_KEY_DSO && hist->has_nameless && !layout->plan->options.separator &&
	    !layout->printer->session->options.filter.dsos)
		width = NAMELESS_DSO_WIDTH;

	vector_for_each(row, &hist->levels[hist->level_count - 1].rows)
		longest = max_u64(longest,
				  psym_report_label_width(hist_label(hist, row->labels[position])));
	// As in perf, an event that lacks a field has no column for it.
	return key_is_field(key) && !longest && !layout->plan->options.hierarchy ?
		       0 :
		       max_u64(width, longest);
}

static const char *heading_of(const struct layout *layout, const struct report_column *column)
{
	static const char *const measures[REPORT_MEASURE_COUNT] = {
		[REPORT_CHILDREN] = "Children", [REPORT_SELF] = "Overhead",
		[REPORT_KERNEL] = "sys",	[REPORT_USER] = "usr",
		[REPORT_SAMPLES] = "Samples",	[REPORT_PERIOD] = "Period",
	};
	const struct report_plan *plan = layout->plan;
	if (column->is_key)
		return plan_column(plan, column->index).heading;
	const char *fields = plan->options.fields;
	bool has_children = plan->hist.children &&
			    (!fields || *fields == '+' || strstr(fields, "overhead_c"));
	return column->index == REPORT_SELF && has_children ? "Self" : measures[column->index];
}

static enum psym_key key_of(const struct layout *layout, const struct report_column *column)
{
	return layout->plan->columns.keys.items[column->index];
}

static struct layout lay_out(struct printer *printer, struct psym_hist *hist)
{
	const struct report_plan *plan = printer->plan;
	struct layout layout = { printer, hist, plan,
				 plan->options.separator ? plan->options.separator : "  ",
				 .first_key = plan->shown_count - plan->columns.keys.count };
	// A column that a filter has left one value is dropped, unless no column would remain.
	const struct psym_filter *filter = &printer->filter;
	bool may_drop = false;
	for (unsigned int i = 0; i < plan->columns.keys.count; i++)
		may_drop |= !plan->options.hierarchy &&
			    !psym_report_only_choice(filter, plan->columns.keys.items[i]);
	for (unsigned int i = 0; i < plan->shown_count; i++) {
		const struct report_column *column = &plan->shown[i];
		size_t usual = column->index <= REPORT_USER ? PERCENT_WIDTH : NUMBER_WIDTH;
		if (!column->is_key)
			layout.widths[i] =
				(column->width ? column->width : usual) * hist->members.count;
		else if (!may_drop || !psym_report_only_choice(filter, key_of(&layout, column)))
			layout.widths[i] = column->width ? column->width :
							   column_width(&layout, column->index);
	}
	return layout;
}

// The room that a hierarchy leaves for its deepest rows to be indented.
static size_t indent_room(const struct layout *layout)
{
	return layout->plan->options.separator ? 0 : (layout->hist->level_count - 1) * LEVEL_INDENT;
}

static void align(const struct layout *layout, const struct report_column *column, size_t start,
		  size_t width)
{
	bool right = !column->is_key || key_of(layout, column) == PSYM_KEY_SOCKET ||
		     (key_is_field(key_of(layout, column)) && !layout->plan->options.hierarchy);
	(right ? psym_buf_align_right : psym_buf_align_left)(&layout->printer->out, start, width);
}

// Cuts what was written from `start` to the width that -w gave, if any, between two characters.
static void clip(struct psym_buf *out, const struct report_column *column, size_t start)
{
	if (!column->width || out->size - start <= column->width)
		return;
	out->size = start + column->width;
	while (out->size > start && (out->data[out->size] & 0xc0) == 0x80)
		out->size--;
}

// Of the first `count` columns. With `dots`, it draws the rule under them instead. Returns the
// width.
static size_t print_headings(const struct layout *layout, unsigned int count, bool dots)
{
	struct psym_buf *out = &layout->printer->out;
	size_t line_start = out->size;
	bool solid = dots && layout->plan->options.hierarchy && !layout->plan->options.separator;
	for (unsigned int i = 0; i < count; i++) {
		const struct report_column *column = &layout->plan->shown[i];
		if (!layout->widths[i])
			continue;
		buf_string(out, out->size == line_start ? "" : solid ? ".." : layout->gap);
		size_t start = out->size;
		if (dots) {
			psym_buf_fill(out, '.', layout->widths[i]);
			continue;
		}
		buf_string(out, heading_of(layout, column));
		clip(out, column, start);
		align(layout, column, start, layout->widths[i]);
	}
	return out->size - line_start;
}

static void print_heading_line(const struct layout *layout, bool dots)
{
	buf_string(&layout->printer->out, "# ");
	print_headings(layout, layout->plan->shown_count, dots);
	buf_string(&layout->printer->out, dots ? "\n#\n" : "\n");
}

static void print_hierarchy_headings(const struct layout *layout)
{
	struct psym_buf *out = &layout->printer->out;
	buf_string(out, "# ");
	psym_buf_fill(out, ' ', indent_room(layout));
	print_headings(layout, layout->first_key, false);
	buf_string(out, layout->gap);
	size_t start = out->size, width = 0;
	for (unsigned int i = 0; i < layout->plan->columns.keys.count; i++) {
		const char *heading = plan_column(layout->plan, i).heading;
		buf_string(out, i ? " / " : "");
		buf_string(out, heading + strspn(heading, " "));
		size_t indented = i * LEVEL_INDENT + layout->widths[layout->first_key + i];
		width = max_u64(width, max_u64(out->size - start, indented));
	}
	buf_string(out, "\n# ");
	psym_buf_fill(out, '.', indent_room(layout));
	print_headings(layout, layout->first_key, true);
	buf_string(out, layout->gap);
	psym_buf_fill(out, '.', width);
	buf_string(out, "\n#\n");
}

static uint64_t value_of(const struct psym_shares *shares, enum report_measure measure)
{
	switch (measure) {
	case REPORT_CHILDREN:
		return shares->children.period;
	case REPORT_KERNEL:
		return shares->kernel_period;
	case REPORT_USER:
		return shares->self.period - shares->kernel_period;
	case REPORT_SAMPLES:
		return shares->self.samples;
	default:
		return shares->self.period;
	}
}

// With a value for each member.
static void print_measure(const struct layout *layout, const struct psym_hist_row *row,
			  enum report_measure measure, size_t width)
{
	struct psym_buf *out = &layout->printer->out;
	size_t start = out->size, members = layout->hist->members.count;
	size_t each = layout->plan->options.separator ? 1 : width / members;
	for (size_t member = 0; member < members; member++) {
		uint64_t value = value_of(&row->shares[member], measure);
		uint64_t total = layout->hist->members.data[member].total.period;
		if (measure <= REPORT_USER) {
			psym_report_print_percent(layout->printer, percent_of(value, total), each);
		} else {
			buf_char(out, ' ');
			psym_buf_unsigned(out, value, each - 1);
		}
	}
	psym_buf_align_left(out, start, width);
}

static void print_cell(const struct layout *layout, const struct psym_hist_row *row,
		       const struct report_column *column, size_t width)
{
	struct psym_buf *out = &layout->printer->out;
	const struct report_plan *plan = layout->plan;
	const struct psym_label *label = hist_label(layout->hist, row->labels[column->index]);
	size_t start = out->size;
	if (label->mode)
		buf_bytes(out, (const char[]){ '[', label->mode, ']', ' ' }, 4);
	bool is_thread = key_of(layout, column) <= PSYM_KEY_TGID;
	size_t indent = plan->options.hierarchy && is_thread ? strspn(label->text, " ") : 0;
	if (indent)
		buf_bytes(out, label->shown.data + indent, label->shown.size - indent);
	else
		psym_report_print_label(layout->printer, row->labels[column->index]);
	clip(out, column, start);
	if (plan->options.separator)
		psym_report_finish_cell(out, start, plan->options.separator);
	bool last = plan->options.hierarchy || column == &plan->shown[plan->shown_count - 1];
	if (!last || plan_column(plan, column->index).padded)
		align(layout, column, start, width - min_u64(indent, width));
}

// A level of a hierarchy shows the measures and its own key.
static void print_row(const struct layout *layout, const struct psym_hist_row *row,
		      unsigned int level)
{
	struct psym_buf *out = &layout->printer->out;
	const struct report_plan *plan = layout->plan;
	const char *gap = plan->options.separator ? "" : layout->gap;
	psym_buf_fill(out, ' ', level * LEVEL_INDENT);
	for (unsigned int i = 0; i < plan->shown_count; i++) {
		const struct report_column *column = &plan->shown[i];
		if (!layout->widths[i] ||
		    (plan->options.hierarchy && column->is_key && column->index != level))
			continue;
		psym_buf_fill(out, ' ', column->is_key ? indent_room(layout) : 0);
		buf_string(out, gap);
		gap = layout->gap;
		if (column->is_key)
			print_cell(layout, row, column, layout->widths[i]);
		else
			print_measure(layout, row, column->index, layout->widths[i]);
	}
	buf_char(out, '\n');
	if (row->seed_count)
		psym_report_print_graph(layout->printer, layout->hist, row);
	psym_report_flush(layout->printer, false);
}

static void print_empty_level(const struct layout *layout, unsigned int level)
{
	struct psym_buf *out = &layout->printer->out;
	size_t start = out->size, width = print_headings(layout, layout->first_key, false);
	out->size = start;
	if (!layout->plan->options.separator)
		width += indent_room(layout) + level * LEVEL_INDENT;
	psym_buf_fill(out, ' ', width + 2 * strlen("  "));
	psym_buf_printf(out, "no entry >= %.2f%%\n", layout->plan->hist.percent_limit);
}

static void print_rows(const struct layout *layout, unsigned int level, size_t first, size_t count)
{
	const struct psym_hist *hist = layout->hist;
	bool empty = true;
	for (size_t i = 0; i < count && !layout->printer->err; i++) {
		const struct psym_hist_row *row = level_row(&hist->levels[level], first + i);
		if (!hist_shows_row(hist, row))
			continue;
		empty = false;
		print_row(layout, row, level);
		if (row->child_count)
			print_rows(layout, level + 1, row->first_child, row->child_count);
	}
	if (level && empty)
		print_empty_level(layout, level);
}

void psym_report_print_table(struct printer *printer, struct psym_hist *hist)
{
	const struct psym_report_options *options = &printer->plan->options;
	const struct layout layout = lay_out(printer, hist);
	if (!options->quiet) {
		size_t start = printer->out.size;
		print_totals(printer, hist);
		finish_comments(printer, start);
		if (options->hierarchy)
			print_hierarchy_headings(&layout);
		else
			print_heading_line(&layout, false);
		if (!options->hierarchy && !options->separator)
			print_heading_line(&layout, true);
	}
	print_rows(&layout, 0, 0, hist->levels->rows.count);
	buf_string(&printer->out, "\n\n");
}
