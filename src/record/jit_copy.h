// A copy of a perf map or jitdump that keeps up as the original grows.
//
// A perf map has no times, so its copy gets lines that say when it held what:
//
//	7f0000001000 40 first
//	0 0 perfsym-time 81250000000      the last look that found nothing new
//	7f0000001000 60 second
//	0 0 perfsym-time 81266000000      the look that found it
#pragma once

#include <sys/stat.h>

#include "base/error.h"
#include "base/read_position.h"

// All zeros is one of which nothing is copied yet.
struct psym_jit_copy {
	struct psym_read_position position; // in the original
	struct stat seen; // the original, when all of it had been copied
	uint64_t seen_time; // when that was last so; by the samples' clock
};

// Whether the original, as it is now, has anything new.
bool psym_jit_copy_is_behind(const struct psym_jit_copy *copy, const struct stat *original);

// Appends up to `limit` new bytes of `fd` to the file at `path`. For a perf map, `now` is the time,
// and is called once the bytes are read; it is NULL for a jitdump.
struct psym_error *psym_jit_copy_catch_up(struct psym_jit_copy *copy, int fd, const char *path,
					  uint64_t limit, uint64_t (*now)(void *context),
					  void *context);
