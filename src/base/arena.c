// An arena is a list of blocks, each as large as all before it, up to a limit.
#include "base/arena.h"

enum { FIRST_BLOCK = 256, LARGEST_BLOCK = 256 * 1024 };

struct psym_arena_block {
	struct psym_arena_block *next;
	uint64_t bytes[];
};

static void *add_block(struct psym_arena *arena, size_t size)
{
	struct psym_arena_block *block = calloc(1, sizeof(*block) + size);
	if (!block)
		return NULL;
	block->next = arena->blocks;
	arena->blocks = block;
	arena->total += size;
	return block->bytes;
}

void *psym_arena_alloc(struct psym_arena *arena, size_t size)
{
	if (size > PTRDIFF_MAX / 2)
		return NULL;
	size = size ? (size + 7) & ~(size_t)7 : 8;
	if (size > arena->left) {
		size_t block_size = min_u64(max_u64(arena->total, FIRST_BLOCK), LARGEST_BLOCK);
		// A large item gets a block of its own, so that the current one is not wasted.
		if (size > block_size / 4)
			return add_block(arena, size);
		uint8_t *bytes = add_block(arena, block_size);
		if (!bytes)
			return NULL;
		arena->free = bytes;
		arena->left = block_size;
	}
	void *item = arena->free;
	arena->free += size;
	arena->left -= size;
	return item;
}

void *psym_arena_array(struct psym_arena *arena, size_t count, size_t item_size)
{
	size_t size;
	return __builtin_mul_overflow(count, item_size, &size) ? NULL :
								 psym_arena_alloc(arena, size);
}

void *psym_arena_copy(struct psym_arena *arena, const void *bytes, size_t size)
{
	void *copy = psym_arena_alloc(arena, size + 1);
	if (copy && size)
		memcpy(copy, bytes, size);
	return copy;
}

char *psym_arena_string(struct psym_arena *arena, const char *text)
{
	return psym_arena_copy(arena, text, strlen(text));
}

void psym_arena_free(struct psym_arena *arena)
{
	while (arena->blocks) {
		struct psym_arena_block *next = arena->blocks->next;
		free(arena->blocks);
		arena->blocks = next;
	}
	*arena = (struct psym_arena){ 0 };
}
