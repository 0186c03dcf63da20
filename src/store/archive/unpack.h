// Unpacks what may come from anyone: our archives, perf's, and compressed or tarred recordings.
#pragma once

#include "base/intern.h"
#include "store/archive/tar.h"

// The regular files that were written, in the archive's order. All zeros is none.
struct psym_unpacked {
	struct psym_intern paths;
	VECTOR(char *) names; // for users, by the id of the path: "ARCHIVE/MEMBER"
	bool is_tar; // or else one compressed file, which is unpacked as PSYM_RECORDING_MEMBER
};

// Whether a regular file or a pipe starts as a tar file or a compressed file does. Nothing is
// taken from it, but it waits for a pipe's first bytes.
bool psym_starts_as_archive(int fd);

// The same for a regular file, by its path.
bool psym_looks_like_archive(const char *path);

// Whether a file that psym_unpack() wrote starts as a recording does.
bool psym_looks_like_recording(const char *path);

// Fills the empty `folder` with regular files and the folders that they need, and nothing else.
// `force` lifts the limit on how much the archive may grow. Free `unpacked` after a failure too.
struct psym_error *psym_unpack(int fd, const char *name, const char *folder, bool force,
			       const struct psym_diag *diag, struct psym_unpacked *unpacked);
void psym_unpacked_free(struct psym_unpacked *unpacked);

// Where psym_unpack() puts a member, for the caller to free. The entries of a build-id cache take
// the place of their links, so `folder` is a cache too. NULL without memory, or for a member that
// would lie outside.
char *psym_unpacked_path(const char *folder, const char *member);
