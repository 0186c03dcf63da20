// Typed growable arrays. All zeros is an empty one.
//
// The macros evaluate `vector` more than once. Growth moves the items.
#pragma once

#include "base/util.h"

#define VECTOR(type)               \
	struct {                   \
		type *data;        \
		size_t count, cap; \
	}

// Makes room for `extra` more items. False without memory.
#define vector_reserve(vector, extra)                                            \
	({                                                                       \
		size_t extra_ = (extra);                                         \
		likely((vector)->cap - (vector)->count >= extra_) ||             \
			psym_vector_grow(&(vector)->data, &(vector)->cap,        \
					 add_saturated((vector)->count, extra_), \
					 sizeof(*(vector)->data));               \
	})

// Appends the value that follows `vector`. False without memory.
#define vector_push(vector, ...)      \
	(vector_reserve(vector, 1) && \
	 ((vector)->data[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

#define vector_last(vector) (&(vector)->data[(vector)->count - 1])

#define vector_free(vector) \
	(free((vector)->data), (vector)->data = NULL, (void)((vector)->count = (vector)->cap = 0))

// `item` points at each item in turn.
#define vector_for_each(item, vector)                            \
	for (__typeof__(*(vector)->data) *item = (vector)->data; \
	     item && item < (vector)->data + (vector)->count; item++)

// Frees a local vector at the end of its scope: its first member is the allocation.
#define AUTO_VECTOR(type) AUTO_FREE VECTOR(type)

MUST_CHECK bool psym_vector_grow(void *data_pointer, size_t *cap, uint64_t needed,
				 size_t item_size);
