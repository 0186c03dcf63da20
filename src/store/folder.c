// Makes, lists and removes folders.
#include "store/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/file.h"

enum { REMOVAL_DEPTH = 8 };

struct psym_error *psym_make_parents(const char *path)
{
	AUTO_FREE char *folder = strdup(path);
	if (!folder)
		return psym_out_of_memory();
	for (char *slash = folder + strspn(folder, "/"); (slash = strchr(slash, '/')); slash++) {
		*slash = '\0';
		if (mkdir(folder, 0755) && errno != EEXIST)
			return psym_error_system(errno, "%s", folder);
		*slash = '/';
	}
	return NULL;
}

static bool remove_at(int parent, const char *name, int depth)
{
	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR || !depth)
		return false;
	AUTO_CLOSE int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	// opendir() allocates, which a signal handler must not.
	_Alignas(struct dirent64) char entries[1024];
	for (ssize_t size; (size = getdents64(fd, entries, sizeof(entries))) > 0;)
		for (ssize_t at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)(entries + at);
			const char *child = entries + at + offsetof(struct dirent64, d_name);
			if (strcmp(child, ".") != 0 && strcmp(child, "..") != 0)
				remove_at(fd, child, depth - 1);
			at += entry->d_reclen;
		}
	return unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT;
}

bool psym_remove_tree(const char *path)
{
	return remove_at(AT_FDCWD, path, REMOVAL_DEPTH);
}

bool psym_glob_below(const char *folder, const char *pattern, glob_t *ret)
{
	AUTO_BUF whole = { 0 };
	for (const char *c = folder; *c; c++) {
		if (strchr("*?[\\", *c))
			buf_char(&whole, '\\');
		buf_char(&whole, *c);
	}
	psym_buf_printf(&whole, "/%s", pattern);
	return !whole.failed && glob(psym_buf_text(&whole), 0, NULL, ret) != GLOB_NOSPACE;
}

bool psym_path_stays_below(const char *path)
{
	return *path && *path != '/' && strcmp(path, "..") != 0 && !starts_with(path, "../") &&
	       !strstr(path, "/../") && !ends_with(path, "/..");
}
