// Where output goes: a descriptor, or a file that appears whole or not at all.
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

struct psym_sink {
	int fd;
	const char *name; // for messages; borrowed
	char *target; // the file that is made; NULL for a descriptor that is only borrowed
	char *temporary; // what becomes `target` when it is committed, or NULL
	bool copies; // `fd` is a file without a name, which is copied into `target`
};

// A sink for a descriptor that is open already, and stays so.
static inline struct psym_sink sink_of_fd(int fd, const char *name)
{
	return (struct psym_sink){ .fd = fd, .name = name };
}

// Starts a new file, which takes the place of whatever is at `path` at psym_sink_commit().
struct psym_error *psym_sink_create(const char *path, mode_t mode, struct psym_sink *ret);

// Starts an output that the user named. As with the shell's `>`, links are written through, a file
// that exists keeps its mode and owner, and a device or FIFO is written in place. /dev/stdout and
// its like mean the descriptor itself. A link that another user has planted is an error.
struct psym_error *psym_sink_open(const char *path, mode_t mode, struct psym_sink *ret);

struct psym_error *psym_sink_commit(struct psym_sink *sink);

// Closes what was opened for the sink, and removes a file that was not committed.
void psym_sink_close(struct psym_sink *sink);
#define AUTO_SINK CLEANUP(psym_sink_close) struct psym_sink

struct psym_error *psym_sink_write(const struct psym_sink *sink, struct psym_span bytes);

// Writes `buf` and empties it. It is an error if the buffer has failed.
struct psym_error *psym_sink_flush(const struct psym_sink *sink, struct psym_buf *buf);
