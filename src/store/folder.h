// Making and removing folders.
#pragma once

#include <glob.h>

#include "base/error.h"

// Makes each missing folder on the way to `path`, but not `path` itself.
struct psym_error *psym_make_parents(const char *path);

// Removes a file, or a folder with what is in it down to 8 levels, and follows no link. False, with
// errno, if anything is left. A signal handler may call it.
bool psym_remove_tree(const char *path);

// glob(), sorted, for a pattern below a folder whose own name is no pattern. False without memory.
bool psym_glob_below(const char *folder, const char *pattern, glob_t *ret);
#define AUTO_GLOB CLEANUP(globfree) glob_t

// Whether `path` is relative and has no ".." in it.
bool psym_path_stays_below(const char *path);
