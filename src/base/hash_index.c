// Growth of hash indexes.
#include "base/hash_index.h"

enum { FIRST_CAP = 8 };

bool psym_hash_index_grow(struct psym_hash_index *index)
{
	size_t cap = index->cap ? index->cap * 2 : FIRST_CAP;
	uint64_t *slots = cap <= INT32_MAX ? calloc(cap, sizeof(*slots)) : NULL;
	if (!slots)
		return false;
	for (size_t old = 0; old < index->cap; old++) {
		if (!index->slots[old])
			continue;
		size_t position = (index->slots[old] >> 32) & (cap - 1);
		while (slots[position])
			position = (position + 1) & (cap - 1);
		slots[position] = index->slots[old];
	}
	free(index->slots);
	index->slots = slots;
	index->cap = cap;
	return true;
}

void psym_hash_index_clear(struct psym_hash_index *index)
{
	if (index->count)
		memset(index->slots, 0, index->cap * sizeof(*index->slots));
	index->count = 0;
}

void psym_hash_index_free(struct psym_hash_index *index)
{
	free(index->slots);
	*index = (struct psym_hash_index){ 0 };
}
