// Growth of vectors, by doubling.
#include "base/vector.h"

bool psym_vector_grow(void *data_pointer, size_t *cap, uint64_t needed, size_t item_size)
{
	uint64_t wanted = max_u64(max_u64(needed, (uint64_t)*cap * 2), 8);
	if (wanted > PTRDIFF_MAX / item_size)
		return false;
	void *data;
	memcpy(&data, data_pointer, sizeof(data));
	data = realloc(data, (size_t)wanted * item_size);
	if (!data)
		return false;
	memcpy(data_pointer, &data, sizeof(data));
	*cap = (size_t)wanted;
	return true;
}
