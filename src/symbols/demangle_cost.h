// Spots the mangled names on which libiberty would spend hours, or megabytes of stack, before it
// prints anything. Compilers make none of them.
#pragma once

#include "base/util.h"

bool psym_cxx_name_is_tame(const char *name, int options);
bool psym_rust_name_is_tame(const char *name);
