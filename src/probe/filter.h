// perf's filters of names: shell patterns, joined by !, & and | and grouped by parentheses.
#pragma once

#include "base/error.h"

// Bad syntax is a PSYM_ERROR_USAGE.
struct psym_error *psym_name_filter_check(const char *filter);

// For a filter that has been checked. The empty one passes all. A pattern may match either name;
// `alias` may be NULL.
bool psym_name_filter_passes(const char *filter, const char *name, const char *alias);
