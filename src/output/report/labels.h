// The distinct values of a report's columns and call graphs. Each is spelled once.
//
// Failure is sticky: without memory a function gives label 0, which is empty, and sets `failed`.
#pragma once

#include "base/buf.h"
#include "base/intern.h"
#include "pipeline/tally.h"

struct label {
	const char *text; // not escaped
	struct psym_span shown; // `text`, escaped
	char mode; // as in "[k]", or 0
	bool inlined;
	bool uncertain;
	bool nameless; // `text` is an address
};

struct labels {
	VECTOR(struct label) items;
	struct psym_intern keys; // by the same ids; their bytes give the labels' order
	struct psym_buf key, escaped;
	bool full_paths;
	bool failed;
};

// One level of a frame, or an address without a name.
struct code_point {
	const struct psym_frame *frame;
	struct psym_level level;
	uint64_t addr; // as in psym_spot; only if it has no name
	char mode;
};

MUST_CHECK bool psym_report_labels_init(struct labels *labels, bool full_paths);
void psym_report_labels_free(struct labels *labels);

uint32_t psym_report_label_text(struct labels *labels, const char *text);
uint32_t psym_report_label_format(struct labels *labels, const char *format, ...) PRINTF_LIKE(2, 3);

uint32_t psym_report_label_dso(struct labels *labels, const struct code_point *point);
uint32_t psym_report_label_symbol(struct labels *labels, const struct code_point *point);
uint32_t psym_report_label_srcline(struct labels *labels, const struct code_point *point);
uint32_t psym_report_label_srcfile(struct labels *labels, const struct code_point *point);

// "function file:line", which with `by_address` also stays apart from the line's other addresses.
uint32_t psym_report_label_position(struct labels *labels, const struct code_point *point,
				    bool by_address);

// A total order that does not depend on the ids: names by their text, and then addresses.
int psym_report_labels_compare(const struct labels *labels, uint32_t a, uint32_t b);
