// Where a path really leads, for paths that come from a recording, from debug data or through
// folders that other users can write.
#pragma once

#include <sys/stat.h>

#include "base/error.h"

// The length of all but the last part of `path`, for "%.*s".
static inline int folder_length(const char *path)
{
	return (int)(base_name(path) - path);
}

// Whether `path` is `folder`, or starts with it and does not leave it by "..". "" is the root.
bool psym_path_lies_in(const char *path, const char *folder);

// Whether the file belongs to this user or to root.
bool psym_owner_is_trusted(const struct stat *status);

bool psym_is_in_proc(const struct stat *status);

// Refuses a file that was opened by `path` through a planted link: one that belongs to another
// user than we, root or the file's owner. Below /proc/PID/root an absolute link is refused too,
// as it leads from a container's files to ours. `opened` is the status of the open file.
struct psym_error *psym_path_check_links(const char *path, const struct stat *opened);

struct psym_error *psym_error_planted_link(const char *path);
