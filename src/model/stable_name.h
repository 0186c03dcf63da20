// A function's name without the parts that change from one build to the next.
#pragma once

#include "base/buf.h"

// Drops the marks of a compiler's clones (".isra.0", " [clone .cold]", ".llvm.123"), the hash of a
// Rust name, and the tag of a BPF program that has a name of its own.
void psym_stable_name(struct psym_buf *out, const char *name);
