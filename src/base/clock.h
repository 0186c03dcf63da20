// Times, in nanoseconds.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND INT64_C(1000000000)

// A file can have any date, so this wraps rather than overflows.
static inline int64_t timespec_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

// By the clock that only goes forward.
static inline uint64_t steady_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)timespec_ns(now);
}
