// An archive that has been unpacked into a private folder. One of ours takes the machine's place:
// its manifest stands in for the store's searches.
#pragma once

#include "store/archive/manifest.h"
#include "store/archive/unpack.h"
#include "store/store.h"

// All zeros is none.
struct psym_unpacked_archive {
	const char *name; // the archive's; borrowed
	char *folder; // removed with the archive
	struct psym_unpacked unpacked;
	char *recording; // NULL until it is loaded, and for perf's archives
	bool has_manifest;
	struct psym_manifest manifest;
	struct psym_intern copies; // the paths of the unpacked files that the manifest lists
	VECTOR(const char *) originals; // by the id of the copy
};

// Makes the empty folder.
struct psym_error *psym_unpacked_archive_create(struct psym_unpacked_archive *archive,
						const struct psym_store_options *options);

// The same, and unpacks in it what `fd` holds.
struct psym_error *psym_unpacked_archive_open(struct psym_unpacked_archive *archive, int fd,
					      const char *name,
					      const struct psym_store_options *options,
					      const struct psym_diag *diag);

// Finds the recording, and reads the manifest if there is one.
struct psym_error *psym_unpacked_archive_load(struct psym_unpacked_archive *archive);

// Where the file that was at `path` is now, for the caller to free. NULL if it was not packed.
char *psym_unpacked_archive_locate(const struct psym_unpacked_archive *archive, const char *path);

// The reverse: where the file at `copy` was. NULL if the manifest does not list it.
const char *psym_unpacked_archive_original(const struct psym_unpacked_archive *archive,
					   const char *copy);

// "ARCHIVE/MEMBER" for an unpacked file, else NULL.
const char *psym_unpacked_archive_member_name(const struct psym_unpacked_archive *archive,
					      const char *copy);

// A copy of `text` with the archive's name wherever it has the folder. NULL without memory.
char *psym_unpacked_archive_rename(const struct psym_unpacked_archive *archive, const char *text);

void psym_unpacked_archive_close(struct psym_unpacked_archive *archive);
