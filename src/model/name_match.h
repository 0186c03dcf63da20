// Helps with a name that a user has typed and that is no function's, object's or thread's.
#pragma once

#include "base/buf.h"
#include "base/intern.h"

// The id of a name in `typed` that is `name` without some of its scopes, its parameters, template
// arguments or marks of a clone: "crunch" for "m::crunch<int>" or "main.crunch". Else PSYM_NO_ID.
// Without memory, `scratch` fails.
uint32_t psym_find_short_name(const char *name, const struct psym_intern *typed,
			      struct psym_buf *scratch);

// Appends "; the nearest are A, B and C", not escaped, or nothing if there are no `names`.
void psym_print_nearest_names(struct psym_buf *out, const char *typed,
			      const struct psym_intern *names);
