// Turns ranges that may nest or overlap into a flat map from an address to one value.
#pragma once

#include "base/sort.h"
#include "base/vector.h"

#define DW_NO_VALUE UINT32_MAX

struct dw_range {
	uint64_t start, end;
	uint32_t value;
};

// All zeros is an empty list. Failure is sticky.
struct dw_range_list {
	VECTOR(struct dw_range) items;
	uint64_t entries_read; // from range lists, which a hostile file can name again and again
	bool failed;
};

static inline void range_list_add(struct dw_range_list *list, uint64_t start, uint64_t end,
				  uint32_t value)
{
	if (start < end && !vector_push(&list->items, (struct dw_range){ start, end, value }))
		list->failed = true;
}

struct dw_step {
	uint64_t start; // it lasts until the next one starts
	uint32_t value;
};

// All zeros is an empty map.
struct dw_range_map {
	VECTOR(struct dw_step) steps;
};

enum dw_overlap { DW_LOWEST_WINS, DW_HIGHEST_WINS };

// Consumes `list`. False, and an empty map, if it has failed or memory runs out.
bool psym_dw_range_map_build(struct dw_range_map *map, struct dw_range_list *list,
			     enum dw_overlap overlap);

// DW_NO_VALUE if no range holds `addr`.
static inline uint32_t range_map_find(const struct dw_range_map *map, uint64_t addr)
{
	size_t count =
		count_keys_up_to(map->steps.data, map->steps.count, sizeof(struct dw_step), addr);
	return count ? map->steps.data[count - 1].value : DW_NO_VALUE;
}
