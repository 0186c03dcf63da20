// Reading whole files.
#pragma once

#include <sys/stat.h>

#include "base/error.h"

// A file's contents. All zeros is a closed one.
struct psym_file {
	struct psym_span bytes;
	struct stat status;
	bool mapped;
};

// Opens a regular file for reading. A FIFO, device, socket or folder is refused, unopened.
struct psym_error *psym_file_open_regular(const char *path, int *ret_fd, struct stat *ret_status);

// Maps a regular file. One with no stated size, as in /proc and /sys, is read into memory.
struct psym_error *psym_file_load(const char *path, struct psym_file *ret);

// The same for a descriptor, which stays open. `name` is for messages.
struct psym_error *psym_file_map(int fd, const char *name, struct psym_file *ret);

// As psym_file_load(), but it is an error if the last part of `path` is a link.
struct psym_error *psym_file_load_no_link(const char *path, struct psym_file *ret);

// As psym_file_load(), with psym_check_text().
struct psym_error *psym_file_load_text(const char *path, struct psym_file *ret);

// Refuses what should be text but holds NUL bytes.
struct psym_error *psym_check_text(struct psym_span bytes, const char *name);

// Moves a file out of a guarded variable.
static inline struct psym_file file_take(struct psym_file *file)
{
	struct psym_file taken = *file;
	*file = (struct psym_file){ 0 };
	return taken;
}

static inline bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

void psym_file_close(struct psym_file *file);
#define AUTO_FILE CLEANUP(psym_file_close) struct psym_file

// Puts a copy in the place of a file's mapping, so that the bytes stay as they are if the file is
// written over. False without memory.
bool psym_file_detach(const struct psym_file *file);

// Lets the kernel take back the pages of a mapped file under `part`. They can still be read.
void psym_file_release(const struct psym_file *file, struct psym_span part);

// $TMPDIR, or else /tmp.
const char *psym_temporary_folder(void);

// Opens a new file there, which has no name and so goes away with its descriptor.
struct psym_error *psym_temporary_file(int *ret_fd);

// For CLEANUP() on a descriptor; a negative one is left alone.
void psym_close_guard(const int *fd);
#define AUTO_CLOSE CLEANUP(psym_close_guard)
