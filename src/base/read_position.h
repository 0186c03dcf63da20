// How far a growing file was read, with enough of its text to tell that it was written anew since.
// Java does that to its perf map each time that it is asked for one.
#pragma once

#include <string.h>
#include <unistd.h>

#include "base/file.h"

// All zeros is the start.
struct psym_read_position {
	uint64_t offset;
	uint8_t last_bytes[64]; // they end at that offset
};

static inline void read_position_advance(struct psym_read_position *position,
					 struct psym_span bytes)
{
	size_t room = sizeof(position->last_bytes), taken = min_u64(bytes.size, room);
	memmove(position->last_bytes, position->last_bytes + taken, room - taken);
	memcpy(position->last_bytes + room - taken, bytes.data + bytes.size - taken, taken);
	position->offset += bytes.size;
}

static inline bool was_rewritten_before(const struct psym_read_position *position, int fd)
{
	uint8_t now[sizeof(position->last_bytes)];
	size_t size = min_u64(position->offset, sizeof(now));
	return pread(fd, now, size, (off_t)(position->offset - size)) != (ssize_t)size ||
	       memcmp(now, position->last_bytes + sizeof(now) - size, size) != 0;
}
