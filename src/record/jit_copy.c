// Appends what a perf map or jitdump has gained to its copy.
#include "record/jit_copy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/sink.h"
#include "store/folder.h"
#include "symbols/perf_map.h"

bool psym_jit_copy_is_behind(const struct psym_jit_copy *copy, const struct stat *original)
{
	return !same_file(original, &copy->seen) || original->st_size != copy->seen.st_size ||
	       timespec_ns(original->st_mtim) != timespec_ns(copy->seen.st_mtim);
}

static struct psym_error *append_to(const char *path, const struct psym_buf *bytes)
{
	struct psym_error *err = bytes->failed ? psym_out_of_memory() : psym_make_parents(path);
	if (err)
		return err;
	AUTO_CLOSE int fd =
		open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (fd < 0)
		return psym_error_system(errno, "%s", path);
	const struct psym_sink sink = sink_of_fd(fd, path);
	return psym_sink_write(&sink, buf_span(bytes));
}

static void print_time(struct psym_buf *out, uint64_t time)
{
	psym_buf_printf(out, "0 0 " PSYM_PERF_MAP_TIME " %" PRIu64 "\n", time);
}

struct psym_error *psym_jit_copy_catch_up(struct psym_jit_copy *copy, int fd, const char *path,
					  uint64_t limit, uint64_t (*now)(void *context),
					  void *context)
{
	bool is_map = now, rewritten = was_rewritten_before(&copy->position, fd);
	struct stat status;
	// A dump that starts again is another process's.
	if (fstat(fd, &status) || (rewritten && !is_map))
		return NULL;
	if (rewritten)
		copy->position.offset = 0;
	AUTO_BUF out = { 0 };
	if (is_map && copy->seen_time)
		print_time(&out, copy->seen_time);
	uint64_t left =
		max_u64((uint64_t)status.st_size, copy->position.offset) - copy->position.offset;
	size_t wanted = min_u64(left, limit);
	char *fresh = buf_reserve(&out, wanted);
	if (!fresh)
		return psym_out_of_memory();
	ssize_t got = pread(fd, fresh, wanted, (off_t)copy->position.offset);
	size_t size = got > 0 ? (size_t)got : 0;
	if (is_map) { // the writer may be in the middle of a line
		const char *newline = memrchr(fresh, '\n', size);
		size = newline ? (size_t)(newline + 1 - fresh) : 0;
	}
	if (wanted == left || !size)
		copy->seen = status;
	if (!size)
		return NULL;
	read_position_advance(&copy->position, (struct psym_span){ (const uint8_t *)fresh, size });
	out.size += size;
	copy->seen_time = 0;
	if (is_map && wanted == left)
		print_time(&out, copy->seen_time = now(context));
	return append_to(path, &out);
}
