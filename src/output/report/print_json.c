// A report as JSON, with one row on each line. docs/report.md describes it.
#include "base/json.h"
#include "output/report/print.h"

enum { JSON_VERSION = 1 };

// Starts the member that a column's name and a suffix make.
static void start_joined(struct psym_buf *out, const char *name, const char *suffix)
{
	char joined[64];
	stpcpy(stpcpy(joined, name), suffix);
	json_member(out, joined);
}

static void print_flag(struct psym_buf *out, const char *name, const char *suffix, bool value)
{
	start_joined(out, name, suffix);
	buf_string(out, value ? "true" : "false");
}

// The members that follow a symbol's name.
static void print_symbol_details(struct psym_buf *out, const struct psym_label *label,
				 const char *suffix)
{
	start_joined(out, "mode", suffix);
	psym_escape_json(out, (const char[]){ label->mode, '\0' });
	print_flag(out, "named", suffix, !label->nameless);
	print_flag(out, "inlined", suffix, label->inlined);
	if (label->uncertain)
		print_flag(out, "uncertain", suffix, true);
}

static void print_cell(struct printer *printer, unsigned int position,
		       const struct psym_label *label)
{
	struct psym_buf *out = &printer->out;
	enum psym_key key = printer->plan->columns.keys.items[position];
	const char *name = plan_column(printer->plan, position).name;
	uint64_t time;
	if (key_is_field(key) && !*label->text)
		return;
	bool is_thread = key == PSYM_KEY_PID || key == PSYM_KEY_TGID;
	char *after_number = NULL;
	if (is_thread || key == PSYM_KEY_CPU || key == PSYM_KEY_CYCLES || key == PSYM_KEY_SOCKET)
		json_signed(out, name, strtoll(label->text, &after_number, 10));
	else if (key == PSYM_KEY_LOCAL_WEIGHT || key == PSYM_KEY_LOCAL_INS_LAT ||
		 key == PSYM_KEY_SYMBOL_SIZE)
		json_unsigned(out, name, strtoull(label->text, NULL, 10));
	else if (key == PSYM_KEY_TIME && psym_parse_time(text_of_string(label->text), &time))
		json_unsigned(out, name, time);
	else
		json_string(out, name, label->text);
	if (is_thread) {
		start_joined(out, name, "_comm");
		psym_escape_json(out, after_number + (*after_number == ':'));
	} else if (label->mode && starts_with(name, "symbol")) {
		print_symbol_details(out, label, name + strlen("symbol"));
	}
}

static void print_graph_nodes(struct printer *printer, const struct psym_graph *graph,
			      const struct psym_graph_node *parent)
{
	struct psym_buf *out = &printer->out;
	uint64_t limit = printer->plan->graph.print_limit;
	json_open(out, "graph", '[');
	for (uint32_t i = 0; i < parent->child_count && (!limit || i < limit); i++) {
		const struct psym_graph_node *node = &graph->nodes.data[parent->first_child + i];
		json_open(out, NULL, '{');
		json_open(out, "frames", '[');
		for (uint32_t j = 0; j < node->link_count; j++) {
			uint32_t link = graph->links.data[node->first_link + j];
			const struct psym_label *label = printer_label(printer, link);
			json_open(out, NULL, '{');
			json_string(out, "symbol", label->text);
			print_symbol_details(out, label, "");
			json_close(out, '}');
		}
		json_close(out, ']');
		json_unsigned(out, "samples", node->total.samples);
		json_unsigned(out, "period", node->total.period);
		psym_report_flush(printer, false);
		print_graph_nodes(printer, graph, node);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void print_weight(struct psym_buf *out, const char *name, struct psym_weight weight,
			 uint64_t total)
{
	json_open(out, name, '{');
	json_member(out, "percent");
	print_percent(out, percent_of(weight.period, total), 0);
	json_unsigned(out, "samples", weight.samples);
	json_unsigned(out, "period", weight.period);
	json_close(out, '}');
}

static void print_rows(struct printer *printer, struct psym_hist *hist,
		       const struct psym_hierarchy_level *level, size_t first, size_t count)
{
	struct psym_buf *out = &printer->out;
	uint64_t total = hist->members.data->total.period;
	json_open(out, "rows", '[');
	for (size_t i = 0; i < count && !printer->err; i++) {
		const struct psym_hist_row *row = level_row(level, first + i);
		if (!hist_shows_row(hist, row))
			continue;
		json_line(out);
		json_open(out, NULL, '{');
		print_weight(out, "self", row->shares->self, total);
		if (printer->plan->hist.children)
			print_weight(out, "children", row->shares->children, total);
		for (unsigned int j = 0; j < level->key_count; j++)
			print_cell(printer, j, printer_label(printer, row->labels[j]));
		if (row->seed_count && !hist_build_graph(hist, row))
			out->failed = true;
		else if (row->seed_count)
			print_graph_nodes(printer, &hist->graph, hist->graph.nodes.data);
		if (row->child_count)
			print_rows(printer, hist, level + 1, row->first_child, row->child_count);
		json_close(out, '}');
		psym_report_flush(printer, false);
	}
	json_close(out, ']');
}

void psym_report_json_begin(struct printer *printer)
{
	struct psym_buf *out = &printer->out;
	const struct report_plan *plan = printer->plan;
	json_begin(out, '{');
	json_unsigned(out, "version", JSON_VERSION);
	json_open(out, "sort", '[');
	for (unsigned int i = 0; i < plan->columns.keys.count; i++)
		json_string(out, NULL, plan_column(plan, i).name);
	json_close(out, ']');
	json_unsigned(out, "lost_samples", psym_report_lost_samples(printer));
	json_open(out, "events", '[');
}

void psym_report_json_table(struct printer *printer, struct psym_hist *hist, bool first)
{
	struct psym_buf *out = &printer->out;
	buf_string(out, first ? "\n" : ",\n");
	json_open(out, NULL, '{');
	json_string(out, "name",
		    printer->profile->events.data[hist->members.data->event].recorded_name);
	json_unsigned(out, "samples", hist->members.data->total.samples);
	json_unsigned(out, "period", hist->members.data->total.period);
	print_rows(printer, hist, hist->levels, 0, hist->levels->rows.count);
	json_close(out, '}');
}

void psym_report_json_end(struct printer *printer)
{
	json_close(&printer->out, ']');
	json_end(&printer->out, '}');
}
