// perf's build-id cache. An entry is the folder PATH/ID, and .build-id/xx/rest links to it.
#pragma once

#include <glob.h>

#include "base/build_id.h"
#include "base/error.h"

// The paths of entries that have no file of their own.
#define PSYM_CACHE_KALLSYMS "[kernel.kallsyms]"
#define PSYM_CACHE_KCORE "[kernel.kcore]"

// `named` if it is not NULL, else perf's default. The caller frees it. NULL without memory.
char *psym_cache_folder(const char *named);

// glob(), sorted, for a pattern below a folder whose own name is no pattern.
void psym_glob_below(const char *folder, const char *pattern, glob_t *ret);
