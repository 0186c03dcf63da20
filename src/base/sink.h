// Where output goes: a descriptor, or a file that appears whole or not at all.
#pragma once

#include <sys/types.h>

#include "base/buf.h"
#include "base/error.h"

// For a descriptor that is already open, set `fd` and `name` alone.
struct psym_sink {
	int fd;
	const char *name; // borrowed
	char *target, *temporary;
};

// Starts a file that replaces `path` at psym_sink_commit(). A link is followed, and a device or
// FIFO is written in place.
struct psym_error *psym_sink_create(const char *path, mode_t mode, struct psym_sink *ret);
struct psym_error *psym_sink_commit(struct psym_sink *sink);

// Closes what psym_sink_create() opened, and removes a file that was not committed.
void psym_sink_close(struct psym_sink *sink);
#define AUTO_SINK CLEANUP(psym_sink_close) struct psym_sink

struct psym_error *psym_sink_write(const struct psym_sink *sink, struct psym_span bytes);

// Writes `buf` and empties it. It is an error if the buffer has failed.
struct psym_error *psym_sink_flush(const struct psym_sink *sink, struct psym_buf *buf);
