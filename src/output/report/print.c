#include "output/report/print.h"

#include "output/names.h"

enum { FLUSH_SIZE = 128 << 10 };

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
	const char *color = printer->sites->plan->options.color ? heat_color(percent) : NULL;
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
	const struct label *label = &printer->sites->labels.items.data[id];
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
