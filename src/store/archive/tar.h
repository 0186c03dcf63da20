// libarchive, loaded when an archive is first read or written.
#pragma once

#include <archive.h>
#include <archive_entry.h>

#include "base/dynlib.h"

#define TAR_FUNCTIONS(X)                         \
	X(archive_entry_filetype)                \
	X(archive_entry_free)                    \
	X(archive_entry_hardlink)                \
	X(archive_entry_mtime)                   \
	X(archive_entry_new)                     \
	X(archive_entry_pathname)                \
	X(archive_entry_set_mode)                \
	X(archive_entry_set_mtime)               \
	X(archive_entry_set_pathname)            \
	X(archive_entry_set_size)                \
	X(archive_entry_set_symlink)             \
	X(archive_entry_size)                    \
	X(archive_errno)                         \
	X(archive_error_string)                  \
	X(archive_filter_bytes)                  \
	X(archive_format)                        \
	X(archive_free)                          \
	X(archive_read_data_block)               \
	X(archive_read_new)                      \
	X(archive_read_next_header)              \
	X(archive_read_open_fd)                  \
	X(archive_read_support_filter_bzip2)     \
	X(archive_read_support_filter_gzip)      \
	X(archive_read_support_filter_xz)        \
	X(archive_read_support_filter_zstd)      \
	X(archive_read_support_format_raw)       \
	X(archive_read_support_format_tar)       \
	X(archive_write_add_filter)              \
	X(archive_write_close)                   \
	X(archive_write_data)                    \
	X(archive_write_header)                  \
	X(archive_write_new)                     \
	X(archive_write_open_fd)                 \
	X(archive_write_set_bytes_in_last_block) \
	X(archive_write_set_format_gnutar)

// All zeros is one that is closed.
struct psym_tar {
	TAR_FUNCTIONS(IMPORTED)
	struct archive *archive;
	const char *name; // for messages; borrowed
};

// Neither closes `fd`. Reading takes what is no tar file as one member, of ARCHIVE_FORMAT_RAW.
// Writing compresses as the end of `name` says, and by default with zstd.
struct psym_error *psym_tar_read(struct psym_tar *tar, int fd, const char *name);
struct psym_error *psym_tar_write(struct psym_tar *tar, int fd, const char *name);

void psym_tar_close(struct psym_tar *tar);
#define AUTO_TAR CLEANUP(psym_tar_close) struct psym_tar

// What has just gone wrong.
struct psym_error *psym_tar_error(const struct psym_tar *tar);
