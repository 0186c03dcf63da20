// A hash table of 32-bit ids that threads search without a lock, while one at a time adds to it.
// The owner keeps the items, and tells apart those with the same hash. All zeros is an empty one.
//
//	struct psym_id_search search = id_table_search(table, hash);
//	for (uint32_t id; id_search_next(&search, &id);)
//		...
//
// A search sees what was written before an id was added. It may miss one that is added meanwhile.
#pragma once

#include <stdatomic.h>

#include "base/util.h"

struct psym_id_slots {
	struct psym_id_slots *outgrown; // a search may still be in it
	size_t mask;
	_Atomic uint64_t slots[]; // the hash, and below it the id plus one
};

struct psym_id_table {
	_Atomic(struct psym_id_slots *) current;
	_Alignas(CACHE_LINE_SIZE) size_t count; // apart from what searches read
};

struct psym_id_search {
	const struct psym_id_slots *in;
	size_t index;
	uint32_t hash;
};

static inline struct psym_id_search id_table_search(const struct psym_id_table *table,
						    uint32_t hash)
{
	return (struct psym_id_search){ atomic_load_explicit(&table->current, memory_order_acquire),
					hash, hash };
}

static inline bool id_search_next(struct psym_id_search *search, uint32_t *ret)
{
	while (search->in) {
		uint64_t slot =
			atomic_load_explicit(&search->in->slots[search->index++ & search->in->mask],
					     memory_order_acquire);
		if (!slot)
			break;
		if (slot >> 32 == search->hash) {
			*ret = (uint32_t)slot - 1;
			return true;
		}
	}
	return false;
}

// `id` must not be UINT32_MAX. False without memory.
MUST_CHECK bool psym_id_table_add(struct psym_id_table *table, uint32_t hash, uint32_t id);
void psym_id_table_free(struct psym_id_table *table);
