#include "dwarf/range_map.h"
#include "unit/unit.h"

enum { RANGES = 24, ADDRESSES = 100 };

static uint32_t plain_find(const struct dw_range *ranges, size_t count, enum dw_overlap overlap,
			   uint64_t addr)
{
	uint32_t best = DW_NO_VALUE;
	for (size_t i = 0; i < count; i++)
		if (addr >= ranges[i].start && addr < ranges[i].end &&
		    (best == DW_NO_VALUE ||
		     (ranges[i].value > best) == (overlap == DW_HIGHEST_WINS)))
			best = ranges[i].value;
	return best;
}

TEST(agrees_with_a_search_of_every_range)
{
	uint64_t seed = 1;
	for (int round = 0; round < 2000; round++) {
		enum dw_overlap overlap = round % 2 ? DW_HIGHEST_WINS : DW_LOWEST_WINS;
		uint64_t base = round % 3 ? 0 : UINT64_MAX - ADDRESSES + 1;
		struct dw_range ranges[RANGES];
		struct dw_range_list list = { 0 };
		size_t count = next_random(&seed) % RANGES;
		for (size_t i = 0; i < count; i++) {
			ranges[i].start = base + next_random(&seed) % ADDRESSES;
			ranges[i].end = base + next_random(&seed) % ADDRESSES;
			ranges[i].value = (uint32_t)(next_random(&seed) % RANGES);
			range_list_add(&list, ranges[i].start, ranges[i].end, ranges[i].value);
		}
		struct dw_range_map map = { 0 };
		assert_true(psym_dw_range_map_build(&map, &list, overlap));
		for (uint64_t i = 0; i < ADDRESSES; i++)
			assert_int_equal(range_map_find(&map, base + i),
					 plain_find(ranges, count, overlap, base + i));
		vector_free(&map.steps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_search_of_every_range),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
