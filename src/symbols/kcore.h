// A kernel's memory as an ELF core file: /proc/kcore, or a copy of its code.
//
// /proc/kcore states a size of terabytes and cannot be mapped, so this reads only what is asked
// for. Threads may share it.
#pragma once

#include "base/error.h"
#include "base/vector.h"

struct psym_kcore_segment {
	uint64_t start, end, file_offset;
};

struct psym_kcore {
	char *path;
	int fd;
	bool big_endian;
	uint8_t word_size;
	uint16_t machine;
	VECTOR(struct psym_kcore_segment) segments; // ascending, and not overlapping
};

struct psym_error *psym_kcore_open(const char *path, struct psym_kcore **ret);
void psym_kcore_close(struct psym_kcore *kcore);
DEFINE_GUARD(struct psym_kcore, psym_kcore_close)

// The first segment that ends after `addr`, or NULL.
const struct psym_kcore_segment *psym_kcore_next(const struct psym_kcore *kcore, uint64_t addr);

// How many bytes there are from `addr` to the end of its segment.
uint64_t psym_kcore_available(const struct psym_kcore *kcore, uint64_t addr);

// It is an error if they are not all available.
struct psym_error *psym_kcore_read(const struct psym_kcore *kcore, uint64_t addr, void *bytes,
				   size_t size);
