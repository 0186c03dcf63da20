// Insertion into id tables. A table that grows is copied, and the old one stays for its readers.
#include "base/id_table.h"

enum { FIRST_SIZE = 64 };

static void place(struct psym_id_slots *in, uint64_t slot)
{
	size_t index = (size_t)(slot >> 32);
	while (atomic_load_explicit(&in->slots[index & in->mask], memory_order_relaxed))
		index++;
	atomic_store_explicit(&in->slots[index & in->mask], slot, memory_order_release);
}

static struct psym_id_slots *enlarge(struct psym_id_slots *old)
{
	size_t size = old ? 2 * (old->mask + 1) : FIRST_SIZE;
	if (size > SIZE_MAX / 2 / sizeof(*old->slots))
		return NULL;
	struct psym_id_slots *larger = calloc(1, sizeof(*larger) + size * sizeof(*larger->slots));
	if (!larger)
		return NULL;
	larger->outgrown = old;
	larger->mask = size - 1;
	for (size_t i = 0; old && i <= old->mask; i++) {
		uint64_t slot = atomic_load_explicit(&old->slots[i], memory_order_relaxed);
		if (slot)
			place(larger, slot);
	}
	return larger;
}

bool psym_id_table_add(struct psym_id_table *table, uint32_t hash, uint32_t id)
{
	struct psym_id_slots *in = table->current;
	if (!in || table->count * 3 >= in->mask * 2) {
		if (!(in = enlarge(in)))
			return false;
		table->current = in;
	}
	place(in, (uint64_t)hash << 32 | (id + 1));
	table->count++;
	return true;
}

void psym_id_table_free(struct psym_id_table *table)
{
	for (struct psym_id_slots *in = table->current, *next; in; in = next) {
		next = in->outgrown;
		free(in);
	}
	table->current = NULL;
	table->count = 0;
}
