// A report as JSON, with one row on each line. docs/report.md describes it.
#include "output/json.h"
#include "output/report/print.h"

enum { JSON_VERSION = 1 };

// Starts a member that is not the first of its object.
static void print_name(struct psym_buf *out, const char *name, const char *suffix)
{
	buf_string(out, ",\"");
	buf_string(out, name);
	buf_string(out, suffix);
	buf_string(out, "\":");
}

// The members that follow a symbol's name.
static void print_symbol_details(struct psym_buf *out, const struct psym_label *label,
				 const char *suffix)
{
	print_name(out, "mode", suffix);
	buf_bytes(out, (const char[]){ '"', label->mode, '"' }, 3);
	print_name(out, "named", suffix);
	buf_string(out, label->nameless ? "false" : "true");
	print_name(out, "inlined", suffix);
	buf_string(out, label->inlined ? "true" : "false");
	if (label->uncertain) {
		print_name(out, "uncertain", suffix);
		buf_string(out, "true");
	}
}

static void print_cell(struct psym_buf *out, enum psym_key key, const struct psym_label *label)
{
	const char *name = psym_report_keys[key].name;
	bool is_thread = key == PSYM_KEY_PID || key == PSYM_KEY_TGID;
	char *after_number = NULL;
	print_name(out, name, "");
	if (is_thread || key == PSYM_KEY_CPU || key == PSYM_KEY_CYCLES)
		psym_buf_signed(out, strtoll(label->text, &after_number, 10), 0);
	else
		psym_escape_json(out, label->text);
	if (is_thread) {
		print_name(out, name, "_comm");
		psym_escape_json(out, after_number + (*after_number == ':'));
	} else if (label->mode) {
		print_symbol_details(out, label, name + strlen("symbol"));
	}
}

static void print_graph_nodes(struct printer *printer, const struct psym_graph *graph,
			      const struct psym_graph_node *parent)
{
	struct psym_buf *out = &printer->out;
	uint64_t limit = printer->plan->graph.print_limit;
	buf_string(out, ",\"graph\":[");
	for (uint32_t i = 0; i < parent->child_count && (!limit || i < limit); i++) {
		const struct psym_graph_node *node = &graph->nodes.data[parent->first_child + i];
		buf_string(out, i ? ",{\"frames\":[" : "{\"frames\":[");
		for (uint32_t j = 0; j < node->link_count; j++) {
			uint32_t link = graph->links.data[node->first_link + j];
			const struct psym_label *label = printer_label(printer, link);
			json_string(out, j ? ",{\"symbol\":" : "{\"symbol\":", label->text);
			print_symbol_details(out, label, "");
			buf_char(out, '}');
		}
		buf_char(out, ']');
		json_unsigned(out, ",\"samples\":", node->total.samples);
		json_unsigned(out, ",\"period\":", node->total.period);
		psym_report_flush(printer, false);
		print_graph_nodes(printer, graph, node);
		buf_char(out, '}');
	}
	buf_char(out, ']');
}

static void print_weight(struct psym_buf *out, const char *name, struct psym_weight weight,
			 uint64_t total)
{
	psym_buf_printf(out, "\"%s\":{\"percent\":", name);
	print_percent(out, percent_of(weight.period, total), 0);
	json_unsigned(out, ",\"samples\":", weight.samples);
	json_unsigned(out, ",\"period\":", weight.period);
	buf_char(out, '}');
}

static void print_rows(struct printer *printer, struct psym_hist *hist,
		       const struct psym_hierarchy_level *level, size_t first, size_t count)
{
	struct psym_buf *out = &printer->out;

	uint64_t total = hist->members.data->total.period;
	buf_string(out, ",\"rows\":[");
	for (size_t i = 0; i < count && !printer->err; i++) {
		const struct psym_hist_row *row = level_row(level, first + i);
		if (!hist_shows_row(hist, row))
			break;
		buf_string(out, i ? ",\n{" : "\n{");
		print_weight(out, "self", row->shares->self, total);
		if (printer->plan->hist.children) {
			buf_char(out, ',');
			print_weight(out, "children", row->shares->children, total);
		}
		for (unsigned int j = 0; j < level->key_count; j++)
			print_cell(out, printer->plan->columns.keys.items[j],
				   printer_label(printer, row->labels[j]));
		if (row->seed_count && !hist_build_graph(hist, row))
			out->failed = true;
		else if (row->seed_count)
			print_graph_nodes(printer, &hist->graph, hist->graph.nodes.data);
		if (row->child_count)
			print_rows(printer, hist, level + 1, row->first_child, row->child_count);
		buf_char(out, '}');
		psym_report_flush(printer, false);
	}
	buf_char(out, ']');
}

void psym_report_json_begin(struct printer *printer)
{
	struct psym_buf *out = &printer->out;
	const struct report_plan *plan = printer->plan;
	psym_buf_printf(out, "{\"version\":%d,\"sort\":[", JSON_VERSION);
	for (unsigned int i = 0; i < plan->columns.keys.count; i++)
		psym_buf_printf(out, "%s\"%s\"", i ? "," : "",
				psym_report_keys[plan->columns.keys.items[i]].name);
	buf_char(out, ']');
	json_unsigned(out, ",\"lost_samples\":", psym_report_lost_samples(printer));
	buf_string(out, ",\"events\":[");
}

void psym_report_json_table(struct printer *printer, struct psym_hist *hist, bool first)
{
	struct psym_buf *out = &printer->out;
	json_string(out, first ? "\n{\"name\":" : ",\n{\"name\":",
		    printer->profile->events.data[hist->members.data->event].recorded_name);
	json_unsigned(out, ",\"samples\":", hist->members.data->total.samples);
	json_unsigned(out, ",\"period\":", hist->members.data->total.period);
	print_rows(printer, hist, hist->levels, 0, hist->levels->rows.count);
	buf_char(out, '}');
}

void psym_report_json_end(struct printer *printer)
{
	buf_string(&printer->out, "]}\n");
}
