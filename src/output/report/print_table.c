// Tables in the layout of `perf report --stdio`.
#include <inttypes.h>

#include "base/escape.h"
#include "output/names.h"
#include "output/report/print.h"
#include "output/script/details.h"

enum { PERCENT_WIDTH = 8, NUMBER_WIDTH = 12, NAMELESS_DSO_WIDTH = 16, TIER_INDENT = 3 };

enum measure { MEASURE_CHILDREN, MEASURE_SELF, MEASURE_SAMPLES, MEASURE_PERIOD, MEASURE_COUNT };

struct layout {
	struct printer *printer;
	struct table *table;
	const struct report_plan *plan;
	const char *gap; // between columns
	const char *measures[MEASURE_COUNT]; // their headings; NULL for those that are not shown
	size_t widths[KEY_COUNT]; // by position in the plan; 0 for a column that is left out
};

// The only name that the filter for `key` lets through, or NULL.
static const char *only_choice(const struct psym_filter *filter, enum report_key key)
{
	const struct psym_intern *names = key == KEY_COMM   ? &filter->comms :
					  key == KEY_DSO    ? &filter->dsos :
					  key == KEY_SYMBOL ? &filter->symbols :
							      NULL;
	if (!names || names->items.count != 1 ||
	    (key == KEY_SYMBOL && filter->symbol_addrs.items.count))
		return NULL;
	return (const char *)names->items.data->data;
}

// Comments hold names too. With -t, each line from `start` must stay one cell that starts with "#".
static void finish_comments(struct printer *printer, size_t start)
{
	const char *separator = printer->sites->plan->options.separator;
	if (separator && *separator != ' ')
		psym_report_hide_separator(&printer->out, start, separator);
}

void psym_report_print_preamble(struct printer *printer)
{
	struct psym_buf *out = &printer->out;
	const struct psym_session *session = printer->sites->session;
	const struct report_plan *plan = printer->sites->plan;
	if (plan->options.quiet)
		return;
	size_t start = out->size;
	if (plan->options.header)
		psym_print_header(out, session->header, plan->options.full_header);
	else
		buf_string(out, "# To display the perf.data header info, please use "
				"--header/--header-only options.\n#\n");
	for (unsigned int i = 0; i < plan->key_count; i++) {
		const char *name = only_choice(&printer->sites->counts->filter, plan->keys[i]);
		if (!name)
			continue;
		psym_buf_printf(out, "# %s: ", psym_report_keys[plan->keys[i]].name);
		psym_escape_text(out, name);
		buf_char(out, '\n');
	}
	psym_buf_printf(out, "#\n# Total Lost Samples: %" PRIu64 "\n#\n",
			psym_reader_stats(session->reader)->lost_samples);
	finish_comments(printer, start);
}

static void print_rough_count(struct psym_buf *out, uint64_t count)
{
	const char *unit = " KMG";
	uint64_t scale = 1;
	for (; unit[1] && count > scale * 1000; unit++)
		scale *= 1000;
	psym_buf_printf(out, "%" PRIu64 "%c", count / scale, *unit);
}

static void print_event_names(struct psym_buf *out, const struct table *table)
{
	const struct psym_header *header = table->sites->session->header;
	const struct psym_event *event = table->members->event;
	bool grouped = table->member_count > 1;
	bool recorded_so = grouped && table->members[1].event->leader == event->leader;
	buf_string(out, grouped ? " of events '" : " of event '");
	if (recorded_so) {
		const char *name = header->events.data[event->leader]->group_name;
		psym_escape_text(out,
				 name && strcmp(name, "{anon_group}") != 0 ? name : "anon group");
		buf_string(out, " { ");
	}
	for (size_t i = 0; i < table->member_count; i++) {
		buf_string(out, i ? ", " : "");
		psym_escape_text(out, table->members[i].event->name);
	}
	buf_string(out, recorded_so ? " }'" : "'");
}

static void print_totals(struct psym_buf *out, const struct table *table)
{
	uint64_t samples = 0;
	for (size_t i = 0; i < table->member_count; i++)
		samples += table->members[i].paths->total.samples;
	buf_string(out, "# Samples: ");
	print_rough_count(out, samples);
	print_event_names(out, table);
	const char *time = table->sites->session->options.filter.time;
	if (time) {
		buf_string(out, " (time slices: ");
		psym_escape_text(out, time);
		buf_char(out, ')');
	}
	buf_string(out, "\n# Event count (approx.): ");
	for (size_t i = 0; i < table->member_count; i++)
		psym_buf_printf(out, "%s%" PRIu64, i ? ", " : "",
				table->members[i].paths->total.period);
	buf_string(out, "\n#\n");
}

static size_t label_width(const struct label *label)
{
	// perf leaves room for "0x" also before the address 0, which it prints without.
	return (label->nameless ? strlen("0x") + 16 : label->shown.size) +
	       (label->mode ? strlen("[k] ") : 0) + (label->inlined ? strlen(" (inlined)") : 0) +
	       (label->uncertain ? strlen(PSYM_UNCERTAIN_MARK) : 0);
}

static size_t column_width(const struct layout *layout, unsigned int position)
{
	const struct table *table = layout->table;
	enum report_key key = layout->plan->keys[position];
	size_t width = strlen(psym_report_keys[key].heading);
	if (key == KEY_DSO && table->has_nameless && !layout->plan->options.separator &&
	    !table->sites->session->options.filter.dsos)
		width = NAMELESS_DSO_WIDTH;
	const struct label *labels = table->sites->labels.items.data;
	vector_for_each(row, &table->tiers[table->tier_count - 1].rows)
		width = max_u64(width, label_width(&labels[row->labels[position]]));
	return width;
}

static struct layout lay_out(struct printer *printer, struct table *table)
{
	const struct report_plan *plan = table->sites->plan;
	struct layout layout = {
		printer,
		table,
		plan,
		.gap = plan->options.separator ? plan->options.separator : "  ",
		.measures = {
			[MEASURE_CHILDREN] = plan->children ? "Children" : NULL,
			[MEASURE_SELF] = plan->children ? "Self" : "Overhead",
			[MEASURE_SAMPLES] = plan->options.show_samples ? "Samples" : NULL,
			[MEASURE_PERIOD] = plan->options.show_period ? "Period" : NULL,
		},
	};
	// A column that a filter has left one value is dropped, unless no column would remain.
	const struct psym_filter *filter = &table->sites->counts->filter;
	bool may_drop = false;
	for (unsigned int i = 0; i < plan->key_count; i++)
		may_drop |= !plan->options.hierarchy && !only_choice(filter, plan->keys[i]);
	for (unsigned int i = 0; i < plan->key_count; i++)
		if (!may_drop || !only_choice(filter, plan->keys[i]))
			layout.widths[i] = column_width(&layout, i);
	return layout;
}

static size_t value_width(enum measure measure)
{
	return measure <= MEASURE_SELF ? PERCENT_WIDTH : NUMBER_WIDTH;
}

// The room that a hierarchy leaves for its deepest rows to be indented.
static size_t indent_room(const struct layout *layout)
{
	return layout->plan->options.separator ? 0 : (layout->table->tier_count - 1) * TIER_INDENT;
}

// Returns the width of the measures. With `dots`, it draws the rule under their headings instead.
static size_t print_measure_headings(const struct layout *layout, struct psym_buf *out, bool dots)
{
	size_t start = out->size;
	bool solid = dots && layout->plan->options.hierarchy && !layout->plan->options.separator;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!layout->measures[measure])
			continue;
		buf_string(out, out->size == start ? "" : solid ? ".." : layout->gap);
		const char *heading = dots ? "" : layout->measures[measure];
		psym_buf_fill(out, dots ? '.' : ' ',
			      value_width(measure) * layout->table->member_count - strlen(heading));
		buf_string(out, heading);
	}
	return out->size - start;
}

static void print_heading_line(const struct layout *layout, bool dots)
{
	struct psym_buf *out = &layout->printer->out;
	buf_string(out, "# ");
	print_measure_headings(layout, out, dots);
	for (unsigned int i = 0; i < layout->plan->key_count; i++) {
		if (!layout->widths[i])
			continue;
		const char *heading = dots ? "" : psym_report_keys[layout->plan->keys[i]].heading;
		buf_string(out, layout->gap);
		buf_string(out, heading);
		psym_buf_fill(out, dots ? '.' : ' ', layout->widths[i] - strlen(heading));
	}
	buf_string(out, dots ? "\n#\n" : "\n");
}

static void print_hierarchy_headings(const struct layout *layout)
{
	struct psym_buf *out = &layout->printer->out;
	buf_string(out, "# ");
	psym_buf_fill(out, ' ', indent_room(layout));
	print_measure_headings(layout, out, false);
	buf_string(out, layout->gap);
	size_t start = out->size, width = 0;
	for (unsigned int i = 0; i < layout->plan->key_count; i++) {
		const char *heading = psym_report_keys[layout->plan->keys[i]].heading;
		buf_string(out, i ? " / " : "");
		buf_string(out, heading + strspn(heading, " "));
		width = max_u64(width,
				max_u64(out->size - start, i * TIER_INDENT + layout->widths[i]));
	}
	buf_string(out, "\n# ");
	psym_buf_fill(out, '.', indent_room(layout));
	print_measure_headings(layout, out, true);
	buf_string(out, layout->gap);
	psym_buf_fill(out, '.', width);
	buf_string(out, "\n#\n");
}

static void print_value(const struct layout *layout, const struct row *row, enum measure measure,
			size_t member)
{
	struct psym_buf *out = &layout->printer->out;
	const struct shares *shares = &row->shares[member];
	size_t width = layout->plan->options.separator ? 1 : value_width(measure);
	if (measure <= MEASURE_SELF) {
		uint64_t period =
			(measure == MEASURE_SELF ? shares->self : shares->children).period;
		uint64_t total = layout->table->members[member].paths->total.period;
		psym_report_print_percent(layout->printer, percent_of(period, total), width);
	} else {
		buf_char(out, ' ');
		psym_buf_unsigned(out,
				  measure == MEASURE_SAMPLES ? shares->self.samples :
							       shares->self.period,
				  width - 1);
	}
}

static void print_measures(const struct layout *layout, const struct row *row)
{
	struct psym_buf *out = &layout->printer->out;
	const char *gap = layout->plan->options.separator ? "" : layout->gap;
	size_t members = layout->table->member_count;
	for (enum measure measure = 0; measure < MEASURE_COUNT; measure++) {
		if (!layout->measures[measure])
			continue;
		buf_string(out, gap);
		gap = layout->gap;
		size_t start = out->size;
		for (size_t member = 0; member < members; member++)
			print_value(layout, row, measure, member);
		psym_buf_align_left(out, start, value_width(measure) * members);
	}
}

static void print_cell(const struct layout *layout, const struct row *row, unsigned int position)
{
	struct psym_buf *out = &layout->printer->out;
	const struct report_plan *plan = layout->plan;
	const struct label *label = &layout->table->sites->labels.items.data[row->labels[position]];
	buf_string(out, layout->gap);
	size_t start = out->size;
	if (label->mode)
		buf_bytes(out, (const char[]){ '[', label->mode, ']', ' ' }, 4);
	size_t indent = plan->options.hierarchy && plan->keys[position] <= KEY_TGID ?
				strspn(label->text, " ") :
				0;
	if (indent)
		buf_bytes(out, label->shown.data + indent, label->shown.size - indent);
	else
		psym_report_print_label(layout->printer, row->labels[position]);
	if (plan->options.separator)
		psym_report_finish_cell(out, start, plan->options.separator);
	bool last = plan->options.hierarchy || position + 1 == plan->key_count;
	if (!last || psym_report_keys[plan->keys[position]].padded)
		psym_buf_align_left(out, start, layout->widths[position] - indent);
}

static void print_row(const struct layout *layout, const struct row *row, unsigned int tier)
{
	struct psym_buf *out = &layout->printer->out;
	psym_buf_fill(out, ' ', tier * TIER_INDENT);
	print_measures(layout, row);
	psym_buf_fill(out, ' ', indent_room(layout));
	for (unsigned int i = tier; i < layout->table->tiers[tier].key_count; i++)
		if (layout->widths[i])
			print_cell(layout, row, i);
	buf_char(out, '\n');
	if (row->seed_count)
		psym_report_print_graph(layout->printer, layout->table, row);
	psym_report_flush(layout->printer, false);
}

static void print_empty_tier(const struct layout *layout, unsigned int tier)
{
	struct psym_buf *out = &layout->printer->out;
	size_t start = out->size, width = print_measure_headings(layout, out, false);
	out->size = start;
	if (!layout->plan->options.separator)
		width += indent_room(layout) + tier * TIER_INDENT;
	psym_buf_fill(out, ' ', width + 2 * strlen("  "));
	psym_buf_printf(out, "no entry >= %.2f%%\n", layout->plan->percent_limit);
}

static void print_rows(const struct layout *layout, unsigned int tier, size_t first, size_t count)
{
	const struct table *table = layout->table;
	for (size_t i = 0; i < count && !layout->printer->err; i++) {
		const struct row *row = tier_row(&table->tiers[tier], first + i);
		if (!row_is_shown(table, row)) {
			if (tier && !i)
				print_empty_tier(layout, tier);
			return;
		}
		print_row(layout, row, tier);
		if (row->child_count)
			print_rows(layout, tier + 1, row->first_child, row->child_count);
	}
}

void psym_report_print_table(struct printer *printer, struct table *table)
{
	const struct psym_report_options *options = &table->sites->plan->options;
	const struct layout layout = lay_out(printer, table);
	if (!options->quiet) {
		size_t start = printer->out.size;
		print_totals(&printer->out, table);
		finish_comments(printer, start);
		if (options->hierarchy)
			print_hierarchy_headings(&layout);
		else
			print_heading_line(&layout, false);
		if (!options->hierarchy && !options->separator)
			print_heading_line(&layout, true);
	}
	print_rows(&layout, 0, 0, table->tiers->rows.count);
	buf_string(&printer->out, "\n\n");
}
