// Checks of paths against ".." and against links that another user has planted.
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"

static bool starts_with_folder(const char *path, const char *folder)
{
	size_t length = strlen(folder);
	return strncmp(path, folder, length) == 0 &&
	       (path[length] == '/' || !path[length] || ends_with(folder, "/"));
}

bool psym_path_lies_in(const char *path, const char *folder)
{
	if (!starts_with_folder(path, folder))
		return false;
	if (!*folder || !strstr(path + strlen(folder), ".."))
		return true;
	// After a link, ".." leads elsewhere than it seems to, so only the file system can tell.
	char real_path[PATH_MAX], real_folder[PATH_MAX];
	return realpath(path, real_path) && realpath(folder, real_folder) &&
	       starts_with_folder(real_path, real_folder);
}

bool psym_owner_is_trusted(const struct stat *status)
{
	return status->st_uid == 0 || status->st_uid == geteuid();
}

bool psym_is_in_proc(const struct stat *status)
{
	struct stat proc;
	return lstat("/proc/self", &proc) == 0 && proc.st_dev == status->st_dev;
}

struct psym_error *psym_error_planted_link(const char *path)
{
	return psym_errorf(PSYM_ERROR_FORMAT,
			   "%s: it leads through another user's link, which is not followed", path);
}

// A walk along a path, one part at a time and by descriptors, so that no part can be exchanged
// after it has been judged.
struct walk {
	int fd; // of the part last taken
	bool in_other_root;
	uid_t file_owner;
};

static void walk_free(const struct walk *walk)
{
	psym_close_guard(&walk->fd);
}

static bool may_follow(struct walk *walk, int link, const struct stat *status, const char *name)
{
	if (psym_is_in_proc(status)) {
		walk->in_other_root |= strcmp(name, "root") == 0;
		return true;
	}
	char first = '/';
	if (walk->in_other_root && (readlinkat(link, "", &first, 1) < 0 || first == '/'))
		return false;
	return psym_owner_is_trusted(status) || status->st_uid == walk->file_owner;
}

static bool take_part(struct walk *walk, const char *name)
{
	AUTO_CLOSE int part = openat(walk->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;
	if (part < 0 || fstat(part, &status))
		return false;
	bool is_link = S_ISLNK(status.st_mode);
	if (is_link && !may_follow(walk, part, &status, name))
		return false;
	int next = is_link ? openat(walk->fd, name, O_PATH | O_CLOEXEC) :
			     fcntl(part, F_DUPFD_CLOEXEC, 0);
	close(walk->fd);
	walk->fd = next;
	return next >= 0;
}

struct psym_error *psym_path_check_links(const char *path, const struct stat *opened)
{
	AUTO_FREE char *parts = strdup(path);
	if (!parts)
		return psym_out_of_memory();
	CLEANUP(walk_free)
	struct walk walk = { .fd = open(*path == '/' ? "/" : ".", O_PATH | O_CLOEXEC),
			     .file_owner = opened->st_uid };
	errno = 0;
	char *rest = NULL;
	for (char *name = strtok_r(parts, "/", &rest); name; name = strtok_r(NULL, "/", &rest))
		if (!take_part(&walk, name))
			return errno ? psym_error_system(errno, "%s", path) :
				       psym_error_planted_link(path);
	struct stat reached;
	return fstat(walk.fd, &reached) == 0 && same_file(&reached, opened) ?
		       NULL :
		       psym_error_planted_link(path);
}
