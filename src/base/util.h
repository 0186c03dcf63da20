// Small helpers that every folder uses.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define MUST_CHECK __attribute__((warn_unused_result))
#define NOINLINE __attribute__((noinline))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

enum { CACHE_LINE_SIZE = 64, HUGE_PAGE_SIZE = 2 << 20 };

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

// Scope guards: `CLEANUP(function) type variable` calls function(&variable) at the scope's end.
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(free_guard)

// Defines destroy_guard(), for use with CLEANUP() on pointers that `destroy` frees.
#define DEFINE_GUARD(type, destroy)                        \
	static inline void destroy##_guard(type **pointer) \
	{                                                  \
		if (*pointer)                              \
			destroy(*pointer);                 \
	}

// Moves a pointer out of a guarded variable.
#define take_ptr(pointer)                       \
	({                                      \
		__auto_type taken_ = (pointer); \
		(pointer) = NULL;               \
		taken_;                         \
	})

static inline void free_guard(void *pointer)
{
	free(*(void **)pointer);
}

static inline uint64_t min_u64(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_u64(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

// -1, 0 or 1, for qsort().
static inline int compare_u64(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

// a + b, or UINT64_MAX where that overflows.
static inline uint64_t add_saturated(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);
	return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}

static inline const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

// Borrowed bytes.
struct psym_span {
	const uint8_t *data;
	size_t size;
};

// The part [offset, offset + size) of `span`, or an empty span if it does not lie inside.
static inline struct psym_span span_slice(struct psym_span span, uint64_t offset, uint64_t size)
{
	if (!span.data || offset > span.size || size > span.size - offset)
		return (struct psym_span){ 0 };
	return (struct psym_span){ span.data + offset, (size_t)size };
}

// The string at `offset`, or NULL if it does not end inside `span`.
static inline const char *span_string(struct psym_span span, uint64_t offset)
{
	if (offset >= span.size)
		return NULL;
	if (span.data[span.size - 1] && !memchr(span.data + offset, 0, span.size - offset))
		return NULL;
	return (const char *)span.data + offset;
}
