// A radix sort that passes only over the bits in which keys differ.
#include "base/sort.h"

enum { WIDEST_DIGIT = 11, FEW_ITEMS = 32 };

static uint64_t key_of(const uint8_t *items, size_t index, size_t item_size)
{
	return load_u64(items + index * item_size, false);
}

static void insertion_sort(uint8_t *items, size_t count, size_t item_size, uint8_t *scratch)
{
	for (size_t i = 1; i < count; i++) {
		size_t place = count_keys_up_to(items, i, item_size, key_of(items, i, item_size));
		memcpy(scratch, items + i * item_size, item_size);
		memmove(items + (place + 1) * item_size, items + place * item_size,
			(i - place) * item_size);
		memcpy(items + place * item_size, scratch, item_size);
	}
}

static inline __attribute__((always_inline)) void distribute(const uint8_t *from, uint8_t *to,
							     size_t count, size_t item_size,
							     unsigned int shift, size_t mask)
{
	size_t starts[1 << WIDEST_DIGIT];
	memset(starts, 0, (mask + 1) * sizeof(*starts));
	for (size_t i = 0; i < count; i++)
		starts[key_of(from, i, item_size) >> shift & mask]++;
	for (size_t digit = 0, sum = 0; digit <= mask; digit++) {
		sum += starts[digit];
		starts[digit] = sum - starts[digit];
	}
	for (size_t i = 0; i < count; i++) {
		size_t place = starts[key_of(from, i, item_size) >> shift & mask]++;
		memcpy(to + place * item_size, from + i * item_size, item_size);
	}
}

// Sorts by each digit that holds one of the `varying` bits.
static void radix_sort(uint8_t *items, size_t count, size_t item_size, uint8_t *scratch,
		       uint64_t varying)
{
	// A pass visits every value of a digit, so there are not many more of those than items.
	size_t mask = min_u64(UINT64_MAX >> __builtin_clzll(count), (1 << WIDEST_DIGIT) - 1);
	uint8_t *from = items, *to = scratch;
	while (varying) {
		unsigned int shift = (unsigned int)__builtin_ctzll(varying);
		varying &= ~((uint64_t)mask << shift);
		// A constant size turns each copy into two or three moves.
		if (item_size == 16)
			distribute(from, to, count, 16, shift, mask);
		else if (item_size == 24)
			distribute(from, to, count, 24, shift, mask);
		else
			distribute(from, to, count, item_size, shift, mask);
		uint8_t *filled = to;
		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
}

bool psym_sort_by_key(void *items, size_t count, size_t item_size)
{
	uint64_t varying = 0;
	bool sorted = true;
	for (size_t i = 1; i < count; i++) {
		uint64_t before = key_of(items, i - 1, item_size),
			 key = key_of(items, i, item_size);
		varying |= before ^ key;
		sorted &= before <= key;
	}
	if (sorted)
		return true;
	AUTO_FREE uint8_t *scratch = malloc(count * item_size);
	if (!scratch)
		return false;
	if (count <= FEW_ITEMS)
		insertion_sort(items, count, item_size, scratch);
	else
		radix_sort(items, count, item_size, scratch, varying);
	return true;
}
