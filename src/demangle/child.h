// Runs a demangler that cannot be told to stop in a process that can be.
#pragma once

#include "base/buf.h"

// A few back-references can stand for an exponential amount of text.
enum { PSYM_MAX_DEMANGLED = 256 << 10 };

// Appends at most PSYM_MAX_DEMANGLED bytes, and nothing if it returns false.
typedef bool psym_demangler(struct psym_buf *out, const char *name, int options);

// As `demangler`, but false if that takes a thousand times longer than a compiler's names do.
bool psym_demangle_in_child(psym_demangler *demangler, struct psym_buf *out, const char *name,
			    int options);
