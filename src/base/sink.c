#include "base/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

struct psym_error *psym_sink_create(const char *path, mode_t mode, struct psym_sink *ret)
{
	struct stat status;
	bool exists = stat(path, &status) == 0, in_place = exists && !S_ISREG(status.st_mode);
	AUTO_FREE char *target = exists && !in_place ? realpath(path, NULL) : strdup(path);
	uint64_t unique;
	if (!target || getrandom(&unique, sizeof(unique), 0) < 0)
		return psym_error_system(errno, "%s", path);
	AUTO_FREE char *temporary = NULL;
	if (!in_place) {
		temporary = psym_format("%.*s.perfsym-%" PRIx64, (int)(base_name(target) - target),
					target, unique);
		if (!temporary)
			return psym_out_of_memory();
	}
	int fd = in_place ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY) :
			    open(temporary, O_WRONLY | O_CLOEXEC | O_CREAT | O_EXCL, mode);
	if (fd < 0)
		return psym_error_system(errno, "%s", path);
	*ret = (struct psym_sink){ fd, path, take_ptr(target), take_ptr(temporary) };
	return NULL;
}

struct psym_error *psym_sink_commit(struct psym_sink *sink)
{
	if (!sink->temporary)
		return NULL;
	// Some file systems report a full disk only on close.
	int fd = sink->fd;
	sink->fd = -1;
	if (close(fd) || rename(sink->temporary, sink->target))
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
