// The names of functions, with the namespaces and types that they are in.
#pragma once

#include "dwarf/reader.h"

// How many origins and scopes are followed for one name. It also ends a cycle.
enum { DW_MAX_NAME_STEPS = 128 };

enum dw_name_style {
	DW_NAME_PLAIN,
	DW_NAME_QUALIFIED,
	DW_NAME_LINKAGE, // or else qualified
};

// For the entry at `offset` in an open unit. NULL if it has none.
const char *psym_dw_function_name(struct dw_unit *unit, uint64_t offset, enum dw_name_style style);

bool psym_dw_has_scopes(uint16_t language);

void psym_dw_scopes_free(struct dw_scopes *scopes);
