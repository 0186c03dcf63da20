// C++, Rust, Java, D, OCaml and Ada names as people write them.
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

// For a name that is known to be Ada's: "pkg.child.run" for "pkg__child__run", which could as well
// be a C function. False, with nothing appended, if it is not of that form.
bool psym_demangle_ada(struct psym_buf *out, const char *name);

// Whether a C++ name has stayed mangled, in this process, for want of LLVM 18 or later.
bool psym_demangle_missed_llvm(void);

// A module's name starts with a capital, which OCaml's runtime has in none of its own.
static inline bool is_ocaml_name(const char *name)
{
	return starts_with(name, "caml") && name[4] >= 'A' && name[4] <= 'Z' &&
	       (strstr(name, "__") || strchr(name, '.'));
}

// Whether `name` starts as a mangled name does. Without this a C function `f` would be `float`.
static inline bool psym_is_mangled(const char *name)
{
	if (name[0] == 'L')
		return strchr(name, ';');
	if (name[0] == 'c')
		return is_ocaml_name(name);
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R' ||
				  (name[1] == 'D' && name[2] >= '0' && name[2] <= '9') ||
				  starts_with(name, "_GLOBAL_") || starts_with(name, "_ada_"));
}
