// The syntax of perf's configuration files, which is git's:
//
//     [report]                 # or ; starts a comment
//         children = false
//         sort_order = "dso,symbol"
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct psym_setting {
	const char *key; // "section.name", in lower case
	const char *value; // "true" if there is none
	const char *origin; // "FILE:LINE"
};

// All zeros is an empty one.
struct psym_config {
	VECTOR(struct psym_setting) settings; // in the order of reading
	struct psym_arena arena;
};

// Adds the settings of a file. A line that makes no sense costs only itself, and a warning.
struct psym_error *psym_config_parse(struct psym_config *config, struct psym_span text,
				     const char *name, const struct psym_diag *diag);

void psym_config_free(struct psym_config *config);
