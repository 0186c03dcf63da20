// Writes a report's tables.
#pragma once

#include "output/percent.h"
#include "output/report/plan.h"
#include "pipeline/filter.h"

// Failure is sticky: once `err` is set, what is written is dropped.
struct printer {
	const struct report_plan *plan;
	const struct psym_profile *profile;
	const struct psym_session *session; // the first; all have its options
	struct psym_filter filter;
	struct psym_columns columns;
	const struct psym_sink *sink;
	struct psym_buf out;
	struct psym_buf margin; // what starts each line of a graph
	struct psym_error *err;
};

// The arguments, and the profile's sessions, must outlive it. It must be freed also after an error.
struct psym_error *psym_report_printer_init(struct printer *printer, const struct report_plan *plan,
					    const struct psym_profile *profile,
					    const struct psym_sink *sink);
void psym_report_printer_free(struct printer *printer);

static inline const struct psym_label *printer_label(const struct printer *printer, uint32_t id)
{
	return &printer->columns.labels.items.data[id];
}

// The only name that the filter for `key` lets through, or NULL.
const char *psym_report_only_choice(const struct psym_filter *filter, enum psym_key key);

// The least width of the column of objects, in a table with an address that has no name.
enum { NAMELESS_DSO_WIDTH = 16 };

// With the mode.
size_t psym_report_label_width(const struct psym_label *label);

// Of all inputs.
uint64_t psym_report_lost_samples(const struct printer *printer);

// Writes the buffer out if it is full, or if `all` is set.
void psym_report_flush(struct printer *printer, bool all);

// "12.34%", coloured by its size if the plan says so. With a `width`, spaces come before it: at
// least one.
void psym_report_print_percent(struct printer *printer, double percent, size_t width);

// Without the mode.
void psym_report_print_label(struct printer *printer, uint32_t id);

// Makes what was written from `start` one cell of text: the first character of `separator` becomes
// a dot, and an apostrophe goes before what a spreadsheet would take for a formula.
void psym_report_finish_cell(struct psym_buf *out, size_t start, const char *separator);

// Only the first of these.
void psym_report_hide_separator(struct psym_buf *out, size_t start, const char *separator);

// In perf's layout.
void psym_report_print_preamble(struct printer *printer);
void psym_report_print_table(struct printer *printer, struct psym_hist *hist);
void psym_report_print_graph(struct printer *printer, struct psym_hist *hist,
			     const struct psym_hist_row *row);

void psym_report_json_begin(struct printer *printer);
void psym_report_json_table(struct printer *printer, struct psym_hist *hist, bool first);
void psym_report_json_end(struct printer *printer);
