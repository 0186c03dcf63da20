// What all the forms of a report share: the buffer, percentages, labels and cells.
#include "output/report/print.h"

#include "output/names.h"

enum { FLUSH_SIZE = 128 << 10 };

struct psym_error *psym_report_printer_init(struct printer *printer, const struct report_plan *plan,
					    const struct psym_profile *profile,
					    const struct psym_sink *sink)
{
	const struct psym_session *session = profile->inputs.data->session;
	*printer = (struct printer){ plan, profile, session, .sink = sink };
	if (!psym_columns_init(&printer->columns, profile, &plan->columns))
		return psym_out_of_memory();
	return psym_filter_init(&printer->filter, &session->options.filter, session->header);
}

void psym_report_printer_free(struct printer *printer)
{
	psym_filter_free(&printer->filter);
	psym_columns_free(&printer->columns);
	psym_buf_free(&printer->out);
	psym_buf_free(&printer->margin);
}

const char *psym_report_only_choice(const struct psym_filter *filter, enum psym_key key)
{
	const struct psym_intern *names = key == PSYM_KEY_COMM	 ? &filter->comms :
					  key == PSYM_KEY_DSO	 ? &filter->dsos :
					  key == PSYM_KEY_SYMBOL ? &filter->symbols :
								   NULL;
	if (!names || names->items.count != 1 ||
	    (key == PSYM_KEY_SYMBOL && filter->symbol_addrs.items.count))
		return NULL;
	return (const char *)names->items.data->data;
}

size_t psym_report_label_width(const struct psym_label *label)
{
	// perf leaves room for "0x" also before the address 0, which it prints without.
	return (label->nameless ? strlen("0x") + 16 : label->shown.size) +
	       (label->mode ? strlen("[k] ") : 0) + (label->inlined ? strlen(" (inlined)") : 0) +
	       (label->uncertain ? strlen(PSYM_UNCERTAIN_MARK) : 0);
}

uint64_t psym_report_lost_samples(const struct printer *printer)
{
	uint64_t lost = 0;
	vector_for_each(input, &printer->profile->inputs)
		lost = add_saturated(lost, input->lost_samples);
	return lost;
}

void psym_report_flush(struct printer *printer, bool all)
{
	if (printer->out.size < FLUSH_SIZE && !all)
		return;
	printer->out.failed |= printer->margin.failed;
	if (!printer->err)
		printer->err = psym_sink_flush(printer->sink, &printer->out);
	printer->out.size = 0;
}

void psym_report_print_percent(struct printer *printer, double percent, size_t width)
{
	struct psym_buf *out = &printer->out;
	const char *color = printer->plan->options.color ? heat_color(percent) : NULL;
	if (color)
		buf_string(out, color);
	size_t start = out->size;
	if (width)
		buf_char(out, ' ');
	print_percent(out, percent, 0);
	buf_char(out, '%');
	psym_buf_align_right(out, start, width);
	if (color)
		buf_string(out, COLOR_END);
}

void psym_report_print_label(struct printer *printer, uint32_t id)
{
	struct psym_buf *out = &printer->out;
	const struct psym_label *label = printer_label(printer, id);
	buf_bytes(out, label->shown.data, label->shown.size);
	if (label->inlined)
		buf_string(out, " (inlined)");
	if (label->uncertain)
		buf_string(out, PSYM_UNCERTAIN_MARK);
}

// Spreadsheets may drop the blanks before a cell's text, and then run it if it starts with a sign.
// A quote there could hide a sign, or join the cell to the next. A lone sign is no formula.
static void defuse_formula(struct psym_buf *out, size_t start)
{
	size_t first = start;
	while (first < out->size && out->data[first] == ' ')
		first++;
	if (first == out->size)
		return;
	bool has_sign = first + 1 < out->size && strchr("=+-@", out->data[first]);
	if ((!has_sign && out->data[first] != '"') || !buf_reserve(out, 1))
		return;
	memmove(out->data + first + 1, out->data + first, out->size++ - first);
	out->data[first] = '\'';
}

void psym_report_hide_separator(struct psym_buf *out, size_t start, const char *separator)
{
	// A whole character is replaced, so that the text stays UTF-8.
	size_t size = 1;
	while ((separator[size] & 0xc0) == 0x80)
		size++;
	for (size_t i = start; i + size <= out->size; i++)
		if (out->data[i] == *separator && memcmp(out->data + i, separator, size) == 0)
			memset(out->data + i, '.', size);
}

void psym_report_finish_cell(struct psym_buf *out, size_t start, const char *separator)
{
	psym_report_hide_separator(out, start, separator);
	defuse_formula(out, start);
}
