// A kernel's loaded modules, in the format of /proc/modules.
#pragma once

#include "base/error.h"
#include "base/intern.h"
#include "base/text.h"

struct psym_listed_module {
	uint64_t start;
	uint64_t size; // since Linux 6.4, the sum of parts that lie in different places
};

struct psym_module_line {
	struct psym_text name, state;
	struct psym_listed_module place;
};

// False if the line makes no sense, or its address is hidden.
bool psym_module_line_parse(struct psym_text line, struct psym_module_line *ret);

// All zeros is an empty one.
struct psym_module_list {
	struct psym_intern names;
	VECTOR(struct psym_listed_module) modules; // by the id of their name
};

// Lines that make no sense are passed over, as are those whose address is hidden.
// Free the list even after a failure.
struct psym_error *psym_module_list_load(const char *path, struct psym_module_list *list);
struct psym_error *psym_module_list_parse(struct psym_span text, struct psym_module_list *list);
void psym_module_list_free(struct psym_module_list *list);

// NULL if it is not listed.
const struct psym_listed_module *psym_module_list_find(const struct psym_module_list *list,
						       const char *name);
