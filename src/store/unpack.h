// Unpacks archives, ours and perf's, which may come from anyone.
#pragma once

#include "store/store.h"

// Whether the file starts as a tar file or a compressed one does.
bool psym_looks_like_archive(const char *path);

// Fills the empty `folder` with regular files and the folders that they need, and nothing else.
// `force` lifts the limit on how much the archive may grow.
struct psym_error *psym_unpack(const char *archive, const char *folder, bool force,
			       const struct psym_diag *diag);

// Where psym_unpack() puts a member, for the caller to free. The entries of a build-id cache take
// the place of their links, so `folder` is a cache too. NULL for a member that is left out.
char *psym_unpacked_path(const char *folder, const char *member);
