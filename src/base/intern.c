// Interned strings lie in an arena, and an open-addressed table finds their ids.
#include "base/intern.h"

#include "base/hash.h"

static uint64_t *probe(const struct psym_intern *set, uint32_t hash, const void *bytes, size_t size)
{
	size_t mask = set->cap - 1;
	for (size_t i = hash & mask;; i = (i + 1) & mask) {
		uint64_t *slot = &set->slots[i];
		if (!*slot)
			return slot;
		if (*slot >> 32 != hash)
			continue;
		struct psym_span item = set->items.data[(uint32_t)*slot - 1];
		if (item.size == size && (!size || memcmp(item.data, bytes, size) == 0))
			return slot;
	}
}

static bool grow(struct psym_intern *set)
{
	size_t cap = set->cap ? set->cap * 2 : 8;
	uint64_t *slots = cap <= INT32_MAX ? calloc(cap, sizeof(*slots)) : NULL;
	if (!slots)
		return false;
	for (size_t old = 0; old < set->cap; old++) {
		if (!set->slots[old])
			continue;
		size_t i = (set->slots[old] >> 32) & (cap - 1);
		while (slots[i])
			i = (i + 1) & (cap - 1);
		slots[i] = set->slots[old];
	}
	free(set->slots);
	set->slots = slots;
	set->cap = cap;
	return true;
}

uint32_t psym_intern(struct psym_intern *set, const void *bytes, size_t size)
{
	if (set->items.count * 3 >= set->cap * 2 && !grow(set))
		return PSYM_NO_ID;
	uint32_t hash = (uint32_t)hash_bytes(bytes, size);
	uint64_t *slot = probe(set, hash, bytes, size);
	if (!*slot) {
		const uint8_t *copy = psym_arena_copy(&set->arena, bytes, size);
		if (!copy || !vector_push(&set->items, (struct psym_span){ copy, size }))
			return PSYM_NO_ID;
		*slot = (uint64_t)hash << 32 | set->items.count;
	}
	return (uint32_t)*slot - 1;
}

uint32_t psym_intern_find(const struct psym_intern *set, const void *bytes, size_t size)
{
	if (!set->cap)
		return PSYM_NO_ID;
	return (uint32_t)*probe(set, (uint32_t)hash_bytes(bytes, size), bytes, size) - 1;
}

const char *psym_intern_string(struct psym_intern *set, const char *text)
{
	uint32_t id = psym_intern(set, text, strlen(text));
	return id == PSYM_NO_ID ? NULL : (const char *)set->items.data[id].data;
}

void psym_intern_free(struct psym_intern *set)
{
	vector_free(&set->items);
	free(set->slots);
	psym_arena_free(&set->arena);
	*set = (struct psym_intern){ 0 };
}
