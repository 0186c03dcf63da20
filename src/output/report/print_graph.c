// Call graphs in the layouts of `perf report --stdio -g`.
#include "base/sort.h"
#include "output/report/print.h"

enum { MARGIN = 12, COLUMN = 11, FLAT_MARGIN = 16 };

struct drawing {
	struct printer *printer;
	const struct graph_plan *plan;
	const struct psym_graph *graph;
};

static void print_value(const struct drawing *drawing, struct psym_weight weight, uint64_t whole)
{
	enum graph_value value = drawing->plan->value;
	if (value == GRAPH_PERCENT)
		psym_report_print_percent(drawing->printer, percent_of(weight.period, whole), 0);
	else
		psym_buf_unsigned(&drawing->printer->out,
				  value == GRAPH_PERIOD ? weight.period : weight.samples, 0);
}

static void print_link(const struct drawing *drawing, uint32_t index)
{
	struct printer *printer = drawing->printer;
	uint32_t id = drawing->graph->links.data[index];
	const struct psym_label *label = printer_label(printer, id);
	if (!label->nameless) {
		size_t start = printer->out.size;
		psym_report_print_label(printer, id);
		if (printer->plan->options.separator)
			psym_report_finish_cell(&printer->out, start,
						printer->plan->options.separator);
		return;
	}
	const char *digits = label->text + strspn(label->text, "0x");
	buf_string(&printer->out, *digits ? "0x" : "0");
	buf_string(&printer->out, digits);
}

static void print_margin(struct printer *printer, size_t less)
{
	if (!printer->margin.failed)
		buf_bytes(&printer->out, printer->margin.data, printer->margin.size - less);
}

// Prints the links one under the other, from where the first line has got to.
static void print_links(const struct drawing *drawing, uint32_t first, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		if (i)
			print_margin(drawing->printer, 0);
		print_link(drawing, first + i);
		buf_char(&drawing->printer->out, '\n');
	}
}

static uint32_t within_limit(const struct drawing *drawing, size_t count)
{
	uint64_t limit = drawing->plan->print_limit;
	return (uint32_t)(limit ? min_u64(limit, count) : count);
}

// "|--12.34%--", after a margin whose last column it replaces.
static void print_twig(const struct drawing *drawing, struct psym_weight weight, uint64_t whole)
{
	struct printer *printer = drawing->printer;
	print_margin(printer, COLUMN - 1);
	// As for the trunk, no line may start with "-" under -t.
	if (printer->plan->options.separator && !printer->out.failed)
		printer->out.data[printer->out.size - 1] = '|';
	buf_string(&printer->out, "--");
	print_value(drawing, weight, whole);
	buf_string(&printer->out, "--");
}

static void set_column(struct printer *printer, size_t margin, char rule)
{
	printer->margin.size = margin;
	buf_char(&printer->margin, rule);
	psym_buf_fill(&printer->margin, ' ', COLUMN - 1);
}

// The percentages are of `whole`. What the children leave of it is "[...]" in fractal mode.
static void print_children(const struct drawing *drawing, const struct psym_graph_node *parent,
			   uint64_t whole)
{
	struct printer *printer = drawing->printer;
	bool fractal = drawing->plan->mode == GRAPH_FRACTAL;
	size_t margin = printer->margin.size;
	struct psym_weight rest = { parent->below.samples, whole };
	for (uint32_t i = 0; i < within_limit(drawing, parent->child_count); i++) {
		const struct psym_graph_node *node =
			&drawing->graph->nodes.data[parent->first_child + i];
		rest = weight_minus(rest, node->total);
		set_column(printer, margin, '|');
		print_margin(printer, 0);
		buf_char(&printer->out, '\n');
		if (i + 1 == parent->child_count && !(fractal && rest.period))
			set_column(printer, margin, ' ');
		print_twig(drawing, node->total, whole);
		print_links(drawing, node->first_link, node->link_count);
		psym_report_flush(printer, false);
		print_children(drawing, node, fractal ? node->below.period : whole);
	}
	if (fractal && rest.period && rest.period != whole &&
	    (rest.samples || drawing->plan->value != GRAPH_COUNT)) {
		set_column(printer, margin, ' ');
		print_twig(drawing, rest, whole);
		buf_string(&printer->out, "[...]\n");
	}
	printer->margin.size = margin;
}

// The calls that all of a row's samples have in common need no percentage.
static bool print_trunk(const struct drawing *drawing, const struct psym_graph_node *trunk,
			const struct psym_hist_row *row)
{
	struct printer *printer = drawing->printer;
	// Where the symbol is the first column, the line above has just said its name.
	uint32_t skip = printer->plan->columns.keys.items[0] == PSYM_KEY_SYMBOL &&
			drawing->graph->links.data[trunk->first_link] == row->labels[0];
	if (trunk->link_count == skip)
		return false;
	print_margin(printer, 0);
	buf_string(&printer->out, "|\n");
	print_margin(printer, 0);
	// A spreadsheet would take a cell that starts with "-" for a formula.
	buf_string(&printer->out, printer->plan->options.separator ? "`--" : "---");
	buf_string(&printer->margin, "   ");
	print_links(drawing, trunk->first_link + skip,
		    within_limit(drawing, trunk->link_count - skip));
	return true;
}

static void print_tree(const struct drawing *drawing, const struct psym_hist_row *row,
		       uint64_t total)
{
	struct printer *printer = drawing->printer;
	const struct psym_graph_node *top = drawing->graph->nodes.data;
	uint64_t of_row = row->shares->children.period;
	printer->margin.size = 0;
	psym_buf_fill(&printer->margin, ' ', MARGIN);
	bool has_trunk = top->child_count == 1 && top[top->first_child].total.period == of_row;
	if (has_trunk) {
		top += top->first_child;
		has_trunk = print_trunk(drawing, top, row);
	}
	print_children(drawing, top, drawing->plan->mode == GRAPH_FRACTAL ? of_row : total);
	if (has_trunk || top->child_count)
		buf_char(&printer->out, '\n');
}

// Prints the links from the root to `node`.
static void print_chain(const struct drawing *drawing, const struct psym_graph_node *node)
{
	struct psym_buf *out = &drawing->printer->out;
	const char *separator = drawing->printer->plan->options.separator;
	separator = separator ? separator : ";";
	if (node->parent)
		print_chain(drawing, &drawing->graph->nodes.data[node->parent]);
	for (uint32_t i = 0; i < node->link_count; i++) {
		if (drawing->plan->mode == GRAPH_FLAT) {
			psym_buf_fill(out, ' ', FLAT_MARGIN);
			print_link(drawing, node->first_link + i);
			buf_char(out, '\n');
			continue;
		}
		buf_string(out, i || node->parent ? separator : "");
		size_t start = out->size;
		print_link(drawing, node->first_link + i);
		psym_report_hide_separator(out, start, separator);
	}
}

// A chain that samples end in.
struct ending {
	uint64_t key; // heaviest first
	const struct psym_graph_node *node;
};

static bool print_chains(const struct drawing *drawing, uint64_t least, uint64_t total)
{
	struct psym_buf *out = &drawing->printer->out;
	AUTO_VECTOR(struct ending) endings = { 0 };
	vector_for_each(node, &drawing->graph->nodes) {
		uint64_t self = node->total.period - node->below.period;
		if (self && self >= least && !vector_push(&endings, (struct ending){ ~self, node }))
			return false;
	}
	if (!psym_sort_by_key(endings.data, endings.count, sizeof(*endings.data)))
		return false;
	bool flat = drawing->plan->mode == GRAPH_FLAT;
	endings.count = within_limit(drawing, endings.count);
	vector_for_each(ending, &endings) {
		const struct psym_graph_node *node = ending->node;
		psym_buf_fill(out, ' ', flat ? COLUMN : 0);
		// As in perf, a flat chain's value includes the chains that continue it.
		print_value(drawing, flat ? node->total : weight_minus(node->total, node->below),
			    total);
		buf_char(out, flat ? '\n' : ' ');
		print_chain(drawing, node);
		buf_char(out, '\n');
		psym_report_flush(drawing->printer, false);
	}
	return true;
}

void psym_report_print_graph(struct printer *printer, struct psym_hist *hist,
			     const struct psym_hist_row *row)
{
	const struct drawing drawing = { printer, &printer->plan->graph, &hist->graph };
	uint64_t total = hist->members.data->total.period;
	if (!hist_build_graph(hist, row))
		printer->out.failed = true;
	else if (drawing.plan->mode == GRAPH_FLAT || drawing.plan->mode == GRAPH_FOLDED)
		printer->out.failed |= !print_chains(&drawing, hist->graph_threshold, total);
	else
		print_tree(&drawing, row, total);
}
