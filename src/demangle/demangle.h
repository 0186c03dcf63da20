// C++, Rust and Java names as people write them.
#pragma once

#include "base/buf.h"

enum psym_demangling {
	PSYM_DEMANGLE_NONE,
	PSYM_DEMANGLE_NAME, // without parameters, as perf shows them
	PSYM_DEMANGLE_FULL,
};

// Appends the demangled name, or `name` itself if it is not mangled. Thread-safe.
void psym_demangle(struct psym_buf *out, const char *name, enum psym_demangling style);

// The same for each name in "a|b", as generated code with several candidates is called.
void psym_demangle_alternatives(struct psym_buf *out, const char *names,
				enum psym_demangling style);

// Whether `name` starts as a mangled name does. Without this a C function `f` would be `float`.
static inline bool psym_is_mangled(const char *name)
{
	if (name[0] == 'L')
		return strchr(name, ';');
	return name[0] == '_' &&
	       (name[1] == 'Z' || name[1] == 'R' || starts_with(name, "_GLOBAL_"));
}
