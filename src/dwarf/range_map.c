// Sweeps sorted ranges into the steps at which the winning value changes.
#include "dwarf/range_map.h"

// The ranges that have started, as a heap with the winner on top. One that has ended leaves only
// when it comes to the top.
struct heap {
	struct dw_range *ranges;
	size_t count;
	uint32_t flip; // makes the winner's value the highest
};

static bool beats(const struct heap *heap, const struct dw_range *a, const struct dw_range *b)
{
	return (a->value ^ heap->flip) > (b->value ^ heap->flip);
}

static void heap_push(struct heap *heap, struct dw_range range)
{
	size_t i = heap->count++;
	for (; i && beats(heap, &range, &heap->ranges[(i - 1) / 2]); i = (i - 1) / 2)
		heap->ranges[i] = heap->ranges[(i - 1) / 2];
	heap->ranges[i] = range;
}

static void heap_pop(struct heap *heap)
{
	struct dw_range *ranges = heap->ranges, last = ranges[--heap->count];
	size_t i = 0;
	for (size_t child = 1; child < heap->count; i = child, child = 2 * i + 1) {
		child += child + 1 < heap->count && beats(heap, &ranges[child + 1], &ranges[child]);
		if (!beats(heap, &ranges[child], &last))
			break;
		ranges[i] = ranges[child];
	}
	ranges[i] = last;
}

static bool sweep(struct dw_range_map *map, struct dw_range *ranges, size_t count,
		  enum dw_overlap overlap)
{
	// The heap grows over the ranges that it has already taken.
	struct heap heap = { ranges, 0, overlap == DW_LOWEST_WINS ? UINT32_MAX : 0 };
	uint32_t current = DW_NO_VALUE;
	for (size_t next = 0; next < count || heap.count;) {
		uint64_t addr = min_u64(next < count ? ranges[next].start : UINT64_MAX,
					heap.count ? heap.ranges[0].end : UINT64_MAX);
		while (heap.count && heap.ranges[0].end <= addr)
			heap_pop(&heap);
		while (next < count && ranges[next].start == addr)
			heap_push(&heap, ranges[next++]);
		uint32_t winner = heap.count ? heap.ranges[0].value : DW_NO_VALUE;
		if (winner != current &&
		    !vector_push(&map->steps, (struct dw_step){ addr, winner }))
			return false;
		current = winner;
	}
	return true;
}

bool psym_dw_range_map_build(struct dw_range_map *map, struct dw_range_list *list,
			     enum dw_overlap overlap)
{
	bool built =
		!list->failed &&
		psym_sort_by_key(list->items.data, list->items.count, sizeof(struct dw_range)) &&
		sweep(map, list->items.data, list->items.count, overlap);
	vector_free(&list->items);
	if (!built)
		vector_free(&map->steps);
	return built;
}
