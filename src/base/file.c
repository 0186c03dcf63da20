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

struct psym_error *psym_file_load(const char *path, struct psym_file *ret)
{
	AUTO_CLOSE int fd = -1;
	struct stat status = { 0 };
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	if (err)
		return err;
	size_t size = (size_t)status.st_size;
	void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0) : MAP_FAILED;
	if (bytes != MAP_FAILED)
		*ret = (struct psym_file){ .bytes = { bytes, size }, .mapped = true };
	else if (size && errno != ENODEV)
		return psym_error_system(errno, "%s", path);
	else if ((err = read_to_end(fd, path, ret)))
		return err;
	ret->status = status;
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

void psym_file_release(const struct psym_file *file, struct psym_span part)
{
	uintptr_t offset = (uintptr_t)part.data - (uintptr_t)file->bytes.data;
	if (!file->mapped || !span_slice(file->bytes, offset, part.size).size)
		return;
	size_t lead = offset % (size_t)sysconf(_SC_PAGESIZE);
	madvise((void *)(part.data - lead), part.size + lead, MADV_DONTNEED);
}
