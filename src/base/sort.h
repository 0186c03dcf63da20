// Sorting and searching arrays of structures whose first member is a uint64_t key.
#pragma once

#include "base/cursor.h"

// A stable radix sort; input that is already sorted costs one pass. False without memory.
MUST_CHECK bool psym_sort_by_key(void *items, size_t count, size_t item_size);

// How many of the sorted items have a key of at most `key`.
static inline size_t count_keys_up_to(const void *items, size_t count, size_t item_size,
				      uint64_t key)
{
	size_t low = 0;
	for (; count > 1; count -= count / 2) {
		size_t middle = low + count / 2;
		// The search has no branch to run ahead on, so fetch both places that it may go
		// next.
		__builtin_prefetch((const uint8_t *)items + (low + count / 4) * item_size);
		__builtin_prefetch((const uint8_t *)items + (middle + count / 4) * item_size);
		low = load_u64((const uint8_t *)items + middle * item_size, false) <= key ? middle :
											    low;
	}
	return low + (count && load_u64((const uint8_t *)items + low * item_size, false) <= key);
}
