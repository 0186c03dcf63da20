// Spots the mangled names on which libiberty would spend hours, or megabytes of stack, before it
// prints anything. Compilers make none of them.
#pragma once

#include "base/util.h"

// libiberty keeps about 100 bytes on the stack for each byte of a C++ name.
enum { PSYM_MAX_MANGLED = 8 << 10 };

enum psym_demangle_cost {
	PSYM_COST_LOW,
	PSYM_COST_UNKNOWN, // only trying will tell
	PSYM_COST_EXCESSIVE,
};

// `name` has at most PSYM_MAX_MANGLED bytes. `options` are libiberty's DMGL_*.
enum psym_demangle_cost psym_cxx_demangle_cost(const char *name, int options);

// The Rust demangler counts up to a binder's number of lifetimes, as in "FGzzzzzz_", also in the
// parts of a name that it hides. The same letters may well be part of a hash or an identifier.
//
// If `name` has such letters, writes it to `copy` with an H for each such G, and returns true. That
// is a syntax error in a binder and harmless elsewhere, so `name` is cheap if `copy` demangles.
bool psym_rust_disable_binders(const char *name, char *copy);
