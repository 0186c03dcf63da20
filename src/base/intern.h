// Gives each distinct byte string a dense id, from 0 in order of first sight, and one lasting
// copy, which is aligned to 8 bytes and has a NUL after it. All zeros is an empty set.
// Not thread-safe.
#pragma once

#include "base/arena.h"
#include "base/vector.h"

#define PSYM_NO_ID UINT32_MAX

struct psym_intern {
	VECTOR(struct psym_span) items; // by id
	uint64_t *slots; // the hash's upper half, then id + 1
	size_t cap;
	struct psym_arena arena;
};

// PSYM_NO_ID without memory.
uint32_t psym_intern(struct psym_intern *set, const void *bytes, size_t size);

// PSYM_NO_ID if absent.
uint32_t psym_intern_find(const struct psym_intern *set, const void *bytes, size_t size);

static inline bool intern_has_string(const struct psym_intern *set, const char *text)
{
	return psym_intern_find(set, text, strlen(text)) != PSYM_NO_ID;
}

// The lasting copy of `text`, so that equal strings are equal pointers. NULL without memory.
const char *psym_intern_string(struct psym_intern *set, const char *text);

void psym_intern_free(struct psym_intern *set);
