// The distinct values of a histogram's columns and call graphs. Each is spelled once.
//
// Failure is sticky: without memory a function gives label 0, which is empty, and sets `failed`.
#pragma once

#include "base/buf.h"
#include "model/profile.h"

struct psym_label {
	const char *text; // not escaped
	struct psym_span shown; // `text`, escaped
	uint32_t function; // of a label with a `mode`: one of the functions that it stands for
	char mode; // as in "[k]", or 0
	bool inlined, uncertain;
	bool nameless; // `text` is an address
};

struct psym_labels {
	const struct psym_profile *profile;
	bool full_paths;
	VECTOR(struct psym_label) items;
	bool failed;

	struct psym_intern keys; // by the same ids; their bytes give the labels' order
	struct psym_buf key, escaped;
	struct psym_intern namesakes; // with several inputs: the names that need their address
};

// A function at a source position. For Self these are of different sites: the real function is
// shown at the position of what was inlined into it.
struct psym_code_point {
	uint32_t function;
	const struct psym_profile_site *site;
	char mode;
};

// `labels` must be freed also after a failure, which means no memory.
MUST_CHECK bool psym_labels_init(struct psym_labels *labels, const struct psym_profile *profile,
				 bool full_paths);
void psym_labels_free(struct psym_labels *labels);

uint32_t psym_label_text(struct psym_labels *labels, const char *text);
uint32_t psym_label_format(struct psym_labels *labels, const char *format, ...) PRINTF_LIKE(2, 3);

uint32_t psym_label_dso(struct psym_labels *labels, const struct psym_code_point *point);
uint32_t psym_label_symbol(struct psym_labels *labels, const struct psym_code_point *point);
uint32_t psym_label_symoff(struct psym_labels *labels, const struct psym_code_point *point);
uint32_t psym_label_symbol_size(struct psym_labels *labels, const struct psym_code_point *point);
uint32_t psym_label_srcline(struct psym_labels *labels, const struct psym_code_point *point);
uint32_t psym_label_srcfile(struct psym_labels *labels, const struct psym_code_point *point);

// "function file:line", which with `by_address` also stays apart from the line's other addresses.
uint32_t psym_label_position(struct psym_labels *labels, const struct psym_code_point *point,
			     bool by_address);

// A total order that does not depend on the ids: names by their text, and then addresses.
int psym_labels_compare(const struct psym_labels *labels, uint32_t a, uint32_t b);
