// Open addressing with linear probing. Removal shifts items back, and leaves no marks.
#include "base/table.h"

static bool grow(struct psym_table *table)
{
	struct psym_table larger = { .count = table->count,
				     .cap = table->cap ? table->cap * 2 : 16 };
	larger.slots = calloc(larger.cap, sizeof(*larger.slots));
	if (!larger.slots)
		return false;
	table_for_each(slot, table)
		*table_probe(&larger, slot->key) = *slot;
	free(table->slots);
	*table = larger;
	return true;
}

static bool set(struct psym_table *table, struct psym_slot item)
{
	if (table->count * 3 >= table->cap * 2 && !grow(table))
		return false;
	struct psym_slot *slot = table_probe(table, item.key);
	table->count += !slot->number;
	*slot = item;
	return true;
}

bool psym_table_set_number(struct psym_table *table, uint64_t key, uint64_t number)
{
	return set(table, (struct psym_slot){ key, { number } });
}

bool psym_table_set_pointer(struct psym_table *table, uint64_t key, const void *pointer)
{
	struct psym_slot item = { key, { 0 } };
	item.pointer = (void *)pointer;
	return set(table, item);
}

void psym_table_remove(struct psym_table *table, uint64_t key)
{
	if (!table_number(table, key))
		return;
	size_t mask = table->cap - 1, hole = (size_t)(table_probe(table, key) - table->slots);
	// Pull back each later item whose probe path crosses the hole.
	for (size_t i = (hole + 1) & mask; table->slots[i].number; i = (i + 1) & mask) {
		size_t home = hash_u64(table->slots[i].key) & mask;
		if (((i - home) & mask) >= ((i - hole) & mask)) {
			table->slots[hole] = table->slots[i];
			hole = i;
		}
	}
	table->slots[hole] = (struct psym_slot){ 0 };
	table->count--;
}

void psym_table_free(struct psym_table *table)
{
	free(table->slots);
	*table = (struct psym_table){ 0 };
}
