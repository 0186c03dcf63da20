// The names of functions, with the namespaces and types that they are in.
#pragma once

#include "dwarf/reader.h"

// How many origins and scopes are followed for one name. It also ends a cycle.
enum { DW_MAX_NAME_STEPS = 128 };

// As psym_position.function, for the entry at `offset` in an open unit.
const char *psym_dw_function_name(struct dw_unit *unit, uint64_t offset);

void psym_dw_scopes_free(struct dw_scopes *scopes);
