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

void psym_file_close(struct psym_file *file);
#define AUTO_FILE CLEANUP(psym_file_close) struct psym_file

// Lets the kernel take back the pages of a mapped file under `part`. They can still be read.
void psym_file_release(const struct psym_file *file, struct psym_span part);

// For CLEANUP() on a descriptor; a negative one is left alone.
void psym_close_guard(const int *fd);
#define AUTO_CLOSE CLEANUP(psym_close_guard)
