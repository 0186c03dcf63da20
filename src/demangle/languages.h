// The demanglers behind psym_demangle(). Private to this folder.
//
// Each appends the name and returns true, or appends nothing and returns false.
#pragma once

#include "demangle/demangle.h"

// "a.B.run(int[])" for "La/B;run([I)V", as perf's JVMTI agent names a method.
bool psym_demangle_java(struct psym_buf *out, const char *name);

// "Stdlib.List.map_384" for "camlStdlib__List__map_384" or "camlStdlib__List.map_384".
bool psym_demangle_ocaml(struct psym_buf *out, const char *name);

// "std.conv.to" for "_D3std4conv2toFiZAya".
bool psym_demangle_d(struct psym_buf *out, const char *name, enum psym_demangling style);

// C++ with concepts, `requires` or an explicit `this`, which libiberty does not know.
bool psym_demangle_by_llvm(struct psym_buf *out, const char *name, enum psym_demangling style);
