// Output files. A result is written beside its target and renamed, so that a command that fails
// leaves the old file as it was.
#include "base/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"

enum { MAX_LINKS = 40 }; // as in the kernel

// These three take `sink` with its name and target set.

static struct psym_error *start_beside(struct psym_sink *sink, mode_t mode)
{
	uint64_t unique;
	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return psym_error_system(errno, "%s", sink->name);
	AUTO_FREE char *temporary = psym_format("%.*s.perfsym-%" PRIx64,
						folder_length(sink->target), sink->target, unique);
	if (!temporary)
		return psym_out_of_memory();
	sink->fd = open(temporary, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
	if (sink->fd < 0)
		return psym_error_system(errno, "%s", sink->name);
	sink->temporary = take_ptr(temporary);
	return NULL;
}

static struct psym_error *start_copy(struct psym_sink *sink)
{
	sink->copies = true;
	return psym_temporary_file(&sink->fd);
}

static struct psym_error *start_replacement(struct psym_sink *sink, const struct stat *old,
					    const struct stat *folder, mode_t mode)
{
	if (faccessat(AT_FDCWD, sink->target, W_OK, AT_EACCESS))
		return psym_error_system(errno, "%s", sink->name);
	// Whoever leaves a file in /tmp must not get to read what replaces it.
	if (!psym_owner_is_trusted(old) && folder->st_mode & S_IWOTH)
		return start_beside(sink, mode & old->st_mode);
	// A new file would not be the one that the other hard links name.
	if (old->st_nlink > 1)
		return start_copy(sink);
	CLEANUP(psym_error_free_guard) struct psym_error *err = start_beside(sink, 0600);
	if (err && err->errnum != EACCES)
		return take_ptr(err);
	if (!err && fchown(sink->fd, old->st_uid, old->st_gid) == 0 &&
	    fchmod(sink->fd, old->st_mode & 0777) == 0)
		return NULL;
	// The folder is not ours to write, or the old file's owner not ours to give.
	if (sink->temporary) {
		close(sink->fd);
		unlink(sink->temporary);
		free(take_ptr(sink->temporary));
		sink->fd = -1;
	}
	return start_copy(sink);
}

// Gives the sink to the caller, unless starting it has failed.
static struct psym_error *hand_over(struct psym_sink *sink, struct psym_error *err,
				    struct psym_sink *ret)
{
	if (err)
		psym_sink_close(sink);
	else
		*ret = *sink;
	return err;
}

struct psym_error *psym_sink_create(const char *path, mode_t mode, struct psym_sink *ret)
{
	struct psym_sink sink = { .fd = -1, .name = path, .target = strdup(path) };
	return hand_over(&sink, sink.target ? start_beside(&sink, mode) : psym_out_of_memory(),
			 ret);
}

// The end of a chain of links.
struct destination {
	bool exists;
	struct stat file, folder;
};

static struct psym_error *stat_folder_of(const struct psym_sink *sink, struct stat *ret)
{
	AUTO_FREE char *folder = psym_format("%.*s.", folder_length(sink->target), sink->target);
	if (!folder)
		return psym_out_of_memory();
	return stat(folder, ret) ? psym_error_system(errno, "%s", sink->name) : NULL;
}

static struct psym_error *follow_link(struct psym_sink *sink, const struct stat *link)
{
	struct stat file;
	if (!psym_owner_is_trusted(link) &&
	    (stat(sink->target, &file) || file.st_uid != link->st_uid))
		return psym_error_planted_link(sink->name);
	char text[PATH_MAX] = { 0 };
	if (readlink(sink->target, text, sizeof(text) - 1) < 0)
		return psym_error_system(errno, "%s", sink->name);
	char *next = psym_format("%.*s%s", *text == '/' ? 0 : folder_length(sink->target),
				 sink->target, text);
	if (!next)
		return psym_out_of_memory();
	free(sink->target);
	sink->target = next;
	return NULL;
}

// Moves sink->target along links. It stops at those of /proc, whose text is no path.
static struct psym_error *find_destination(struct psym_sink *sink, struct destination *ret)
{
	for (int links = 0; links < MAX_LINKS; links++) {
		struct psym_error *err = stat_folder_of(sink, &ret->folder);
		if (err)
			return err;
		ret->exists = lstat(sink->target, &ret->file) == 0;
		if (!ret->exists || !S_ISLNK(ret->file.st_mode) || psym_is_in_proc(&ret->file))
			return NULL;
		if ((err = follow_link(sink, &ret->file)))
			return err;
	}
	return psym_error_system(ELOOP, "%s", sink->name);
}

// Opening /proc/self/fd/N anew would lose the descriptor's place in its file.
static struct psym_error *start_in_place(struct psym_sink *sink, const struct stat *folder)
{
	struct stat descriptors;
	uint64_t number;
	if (stat("/proc/self/fd", &descriptors) == 0 && same_file(folder, &descriptors) &&
	    text_to_decimal(text_of_string(base_name(sink->target)), &number))
		sink->fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	else
		sink->fd = open(sink->target, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
	return sink->fd < 0 ? psym_error_system(errno, "%s", sink->name) : NULL;
}

static struct psym_error *start_output(struct psym_sink *sink, mode_t mode)
{
	struct destination end = { 0 };
	struct psym_error *err = find_destination(sink, &end);
	if (err)
		return err;
	if (!end.exists)
		return start_beside(sink, mode);
	if (!S_ISREG(end.file.st_mode))
		return start_in_place(sink, &end.folder);
	return start_replacement(sink, &end.file, &end.folder, mode);
}

struct psym_error *psym_sink_open(const char *path, mode_t mode, struct psym_sink *ret)
{
	struct psym_sink sink = { .fd = -1, .name = path, .target = strdup(path) };
	return hand_over(&sink, sink.target ? start_output(&sink, mode) : psym_out_of_memory(),
			 ret);
}

// Some file systems report a full disk only on close.
static struct psym_error *close_checked(struct psym_sink *sink)
{
	int fd = sink->fd;
	sink->fd = -1;
	return close(fd) ? psym_error_system(errno, "%s", sink->name) : NULL;
}

static struct psym_error *commit_copy(struct psym_sink *sink)
{
	AUTO_FILE whole = { 0 };
	struct psym_error *err = psym_file_map(sink->fd, sink->name, &whole);
	if (err || (err = close_checked(sink)))
		return err;
	sink->fd = open(sink->target, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);
	if (sink->fd < 0)
		return psym_error_system(errno, "%s", sink->name);
	err = psym_sink_write(sink, whole.bytes);
	return err ? err : close_checked(sink);
}

struct psym_error *psym_sink_commit(struct psym_sink *sink)
{
	if (sink->copies)
		return commit_copy(sink);
	if (!sink->temporary)
		return NULL;
	struct psym_error *err = close_checked(sink);
	if (err)
		return err;
	if (rename(sink->temporary, sink->target))
		return psym_error_system(errno, "%s", sink->name);
	free(take_ptr(sink->temporary));
	return NULL;
}

void psym_sink_close(struct psym_sink *sink)
{
	if (sink->target && sink->fd >= 0)
		close(sink->fd);
	if (sink->temporary)
		unlink(sink->temporary);
	free(sink->temporary);
	free(sink->target);
	*sink = (struct psym_sink){ .fd = -1 };
}

struct psym_error *psym_sink_write(const struct psym_sink *sink, struct psym_span bytes)
{
	for (size_t done = 0; done < bytes.size;) {
		ssize_t written = write(sink->fd, bytes.data + done, bytes.size - done);
		if (written < 0 && errno != EINTR)
			return psym_error_system(errno, "%s", sink->name);
		done += written > 0 ? (size_t)written : 0;
	}
	return NULL;
}

struct psym_error *psym_sink_flush(const struct psym_sink *sink, struct psym_buf *buf)
{
	if (buf->failed)
		return psym_out_of_memory();
	struct psym_span bytes = buf_span(buf);
	buf->size = 0;
	return psym_sink_write(sink, bytes);
}
