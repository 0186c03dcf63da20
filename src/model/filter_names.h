// Checks the names in --comms, --dsos and --symbols against the recordings, in a reading of its
// own. Only after that can a filter that streams tell "crunch" for m::crunch from a function that
// is called just that.
#pragma once

#include "pipeline/session.h"

// Warns of each name that matches nothing in any of `inputs`, with the nearest names. If --symbols
// has names that match only as short forms, `ret_symbols` is a new list that adds the functions
// which they stand for; else it is left alone. The inputs must be such as can be read again, and
// are read only until every name has been met.
struct psym_error *psym_check_filter_names(const struct psym_session_options *options,
					   const char *const *inputs, size_t input_count,
					   char **ret_symbols);
