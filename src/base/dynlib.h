// Loads optional libraries when they are first needed, which keeps them out of start-up.
#pragma once

#include "base/error.h"

struct psym_import {
	const char *name;
	size_t offset; // of its pointer in the caller's structure of functions
};

// Declares a member that points to the library's function of the same name, and its import.
#define IMPORTED(function) __typeof__(function) *function;
#define IMPORT(type, function)                      \
	{                                           \
#function, offsetof(type, function) \
	}

// Loads the first of `names` (which ends in NULL) that has every import, and fills `functions`.
// The library stays loaded. The error names `package`.
struct psym_error *psym_dynlib_load(const char *const *names, const char *package,
				    const struct psym_import *imports, size_t count,
				    void *functions);

// Which libLLVM was loaded.
struct psym_llvm {
	char library[32];
	int version;
};

// The same for the newest libLLVM that is installed, if that is at least version `oldest`.
struct psym_error *psym_llvm_load(int oldest, const struct psym_import *imports, size_t count,
				  void *functions, struct psym_llvm *ret);
