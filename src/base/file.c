// Opening, mapping and reading files whose paths may come from anyone.
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/buf.h"

// Some files of /proc never end.
#define STREAM_LIMIT ((size_t)1 << 30)

void psym_close_guard(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static struct psym_error *not_regular(const char *path)
{
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a regular file", path);
}

struct psym_error *psym_file_open_regular(const char *path, int *ret_fd, struct stat *ret_status)
{
	// Opening a device can have effects, so look first; then look again, in case it changed.
	struct stat status;
	if (stat(path, &status))
		return psym_error_system(errno, "%s", path);
	if (!S_ISREG(status.st_mode))
		return not_regular(path);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return psym_error_system(errno, "%s", path);
	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		close(fd);
		return not_regular(path);
	}
	*ret_fd = fd;
	*ret_status = status;
	return NULL;
}

static struct psym_error *read_to_end(int fd, const char *name, struct psym_file *ret)
{
	AUTO_BUF buf = { 0 };
	for (ssize_t got = -1; got;) {
		if (buf.size > STREAM_LIMIT)
			return psym_errorf(PSYM_ERROR_LIMIT, "%s: longer than 1 GiB", name);
		char *to = buf_reserve(&buf, 65536);
		if (!to)
			return psym_out_of_memory();
		got = read(fd, to, buf.cap - buf.size);
		if (got < 0 && errno != EINTR)
			return psym_error_system(errno, "%s", name);
		buf.size += got > 0 ? (size_t)got : 0;
	}
	*ret = (struct psym_file){ .bytes = buf_span(&buf) };
	buf.data = NULL;
	return NULL;
}

struct psym_error *psym_file_map(int fd, const char *name, struct psym_file *ret)
{
	struct stat status;
	if (fstat(fd, &status))
		return psym_error_system(errno, "%s", name);
	size_t size = (size_t)status.st_size;
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	struct psym_error *err;
	if (bytes != MAP_FAILED)
		*ret = (struct psym_file){ .bytes = { bytes, size }, .mapped = true };
	else if (size && errno != ENODEV)
		return psym_error_system(errno, "%s", name);
	else if ((err = read_to_end(fd, name, ret)))
		return err;
	ret->status = status;
	return NULL;
}

struct psym_error *psym_file_load(const char *path, struct psym_file *ret)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	return err ? err : psym_file_map(fd, path, ret);
}

struct psym_error *psym_file_load_no_link(const char *path, struct psym_file *ret)
{
	struct stat named;
	if (lstat(path, &named))
		return psym_error_system(errno, "%s", path);
	AUTO_FILE file = { 0 };
	struct psym_error *err = S_ISLNK(named.st_mode) ? NULL : psym_file_load(path, &file);
	if (err)
		return err;
	if (!same_file(&named, &file.status))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: a link, which is not followed", path);
	*ret = file_take(&file);
	return NULL;
}

struct psym_error *psym_check_text(struct psym_span bytes, const char *name)
{
	if (!bytes.size || !memchr(bytes.data, 0, bytes.size))
		return NULL;
	return psym_errorf(PSYM_ERROR_FORMAT,
			   "%s: it holds NUL bytes, as UTF-16 does; text must be ASCII or UTF-8",
			   name);
}

struct psym_error *psym_file_load_text(const char *path, struct psym_file *ret)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err || (err = psym_check_text(file.bytes, path)))
		return err;
	*ret = file_take(&file);
	return NULL;
}

const char *psym_temporary_folder(void)
{
	const char *set = getenv("TMPDIR");
	return set && *set ? set : "/tmp";
}

struct psym_error *psym_temporary_file(int *ret_fd)
{
	AUTO_FREE char *path = psym_format("%s/perfsym-XXXXXX", psym_temporary_folder());
	if (!path)
		return psym_out_of_memory();
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd < 0)
		return psym_error_system(errno, "cannot make a file in %s",
					 psym_temporary_folder());
	unlink(path);
	*ret_fd = fd;
	return NULL;
}

void psym_file_close(struct psym_file *file)
{
	if (file->mapped)
		munmap((void *)file->bytes.data, file->bytes.size);
	else
		free((void *)file->bytes.data);
	*file = (struct psym_file){ 0 };
}

bool psym_file_detach(const struct psym_file *file)
{
	size_t size = file->bytes.size;
	if (!file->mapped)
		return true;
	// Shared, since psym_file_release() would turn private pages into zeros.
	void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (copy == MAP_FAILED)
		return false;
	memcpy(copy, file->bytes.data, size);
	if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, file->bytes.data) != MAP_FAILED)
		return true;
	munmap(copy, size);
	return false;
}

void psym_file_release(const struct psym_file *file, struct psym_span part)
{
	uintptr_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
	if (!file->mapped || !span_slice(file->bytes, offset, part.size).size)
		return;
	size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
	madvise((void *)(part.data - lead), part.size + lead, MADV_DONTNEED);
}
