// A hash table from 64-bit keys to a number or a pointer. All zeros is an empty one.
// Not thread-safe. Any insertion or removal moves the slots.
#pragma once

#include "base/hash.h"

struct psym_slot {
	uint64_t key;
	union { // zero marks a free slot, so it cannot be stored
		uint64_t number;
		void *pointer;
	};
};

struct psym_table {
	struct psym_slot *slots;
	size_t count, cap;
};

// The slot that holds `key`, or the free one where it belongs. The table must have slots.
static inline struct psym_slot *table_probe(const struct psym_table *table, uint64_t key)
{
	size_t mask = table->cap - 1;
	for (size_t i = hash_u64(key) & mask;; i = (i + 1) & mask)
		if (!table->slots[i].number || table->slots[i].key == key)
			return &table->slots[i];
}

// Zero if `key` is absent.
static inline uint64_t table_number(const struct psym_table *table, uint64_t key)
{
	return table->cap ? table_probe(table, key)->number : 0;
}

// NULL if `key` is absent.
static inline void *table_pointer(const struct psym_table *table, uint64_t key)
{
	return table->cap ? table_probe(table, key)->pointer : NULL;
}

// Insert or replace. False without memory.
MUST_CHECK bool psym_table_set_number(struct psym_table *table, uint64_t key, uint64_t number);
MUST_CHECK bool psym_table_set_pointer(struct psym_table *table, uint64_t key, const void *pointer);

void psym_table_remove(struct psym_table *table, uint64_t key);
void psym_table_free(struct psym_table *table);

// `slot` points at each used slot, in no meaningful order.
#define table_for_each(slot, table)                                \
	for (struct psym_slot *slot = (table)->slots;              \
	     slot && slot < (table)->slots + (table)->cap; slot++) \
		if (slot->number)
