// Allocates things that never move and are all freed together. All zeros is an empty arena.
// Not thread-safe. The functions return NULL without memory.
#pragma once

#include "base/util.h"

struct psym_arena {
	struct psym_arena_block *blocks;
	uint8_t *free;
	size_t left;
	size_t total;
};

// Zeroed, and aligned to 8 bytes.
void *psym_arena_alloc(struct psym_arena *arena, size_t size);
void *psym_arena_array(struct psym_arena *arena, size_t count, size_t item_size);

// A copy of `size` bytes with a NUL after it.
void *psym_arena_copy(struct psym_arena *arena, const void *bytes, size_t size);
char *psym_arena_string(struct psym_arena *arena, const char *text);

void psym_arena_free(struct psym_arena *arena);

#define arena_new(arena, type) ((type *)psym_arena_alloc(arena, sizeof(type)))
