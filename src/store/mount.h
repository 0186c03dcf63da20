// An archive in place of the machine: its manifest answers the store's searches.
#pragma once

#include "store/manifest.h"

// All zeros is none.
struct psym_mount {
	char *folder; // private, and removed with the mount
	char *recording; // NULL for perf's archives, which have neither that nor a manifest
	struct psym_manifest manifest;
	struct psym_intern copies; // the paths of the unpacked files
	VECTOR(const char *) originals; // by the id of the copy
};

// Makes the empty folder.
struct psym_error *psym_mount_create(struct psym_mount *mount,
				     const struct psym_store_options *options);

// The same, and unpacks either kind of archive in it.
struct psym_error *psym_mount_open(struct psym_mount *mount, const char *archive,
				   const struct psym_store_options *options,
				   const struct psym_diag *diag);

// Reads the manifest of one of ours.
struct psym_error *psym_mount_load(struct psym_mount *mount, const char *archive);

// Where the file that was at `path` is now, for the caller to free. NULL if it was not packed.
char *psym_mount_locate(const struct psym_mount *mount, const char *path);

// The reverse: where the file at `copy` was. NULL if it is none of the archive's.
const char *psym_mount_original(const struct psym_mount *mount, const char *copy);

void psym_mount_close(struct psym_mount *mount);
