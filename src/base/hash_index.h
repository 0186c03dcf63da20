// A hash index over items that its owner keeps and compares. All zeros is an empty one.
// Not thread-safe.
//
//	if (!hash_index_reserve(index))
//		return false;
//	struct psym_hash_probe probe = hash_index_probe(index, hash);
//	for (uint32_t id; hash_probe_next(&probe, &id);)
//		if (is_wanted(id))
//			return id;
//	hash_probe_add(&probe, new_id);
#pragma once

#include "base/util.h"

struct psym_hash_index {
	uint64_t *slots; // the hash, and below it the id plus one
	size_t count, cap;
};

struct psym_hash_probe {
	struct psym_hash_index *index;
	size_t position;
	uint32_t hash;
};

MUST_CHECK bool psym_hash_index_grow(struct psym_hash_index *index);
void psym_hash_index_clear(struct psym_hash_index *index);
void psym_hash_index_free(struct psym_hash_index *index);

// Makes room for one more id. False without memory.
static inline MUST_CHECK bool hash_index_reserve(struct psym_hash_index *index)
{
	return likely(index->count * 3 < index->cap * 2) || psym_hash_index_grow(index);
}

// The index must have had room reserved at least once.
static inline struct psym_hash_probe hash_index_probe(struct psym_hash_index *index, uint64_t hash)
{
	return (struct psym_hash_probe){ index, (uint32_t)hash & (index->cap - 1), (uint32_t)hash };
}

// The next id that may have the probe's hash.
static inline bool hash_probe_next(struct psym_hash_probe *probe, uint32_t *ret)
{
	for (uint64_t slot; (slot = probe->index->slots[probe->position]);) {
		probe->position = (probe->position + 1) & (probe->index->cap - 1);
		if (slot >> 32 == probe->hash) {
			*ret = (uint32_t)slot - 1;
			return true;
		}
	}
	return false;
}

// For a probe that has come to its end. `id` must not be UINT32_MAX.
static inline void hash_probe_add(const struct psym_hash_probe *probe, uint32_t id)
{
	probe->index->slots[probe->position] = (uint64_t)probe->hash << 32 | (id + 1);
	probe->index->count++;
}
