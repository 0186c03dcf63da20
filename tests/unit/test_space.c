// Holds the persistent map structure to an array with one entry for each address.
#include "object/space.h"
#include "unit/unit.h"

enum { ADDRESSES = 256, COPIES = 6 };

struct copy {
	struct psym_space space;
	struct psym_place model[ADDRESSES];
};

static struct psym_object objects[8];

static void check(const struct copy *copy)
{
	for (uint64_t addr = 0; addr < ADDRESSES; addr++) {
		const struct psym_map *map = space_find(&copy->space, addr);
		assert_ptr_equal(map ? map->place.object : NULL, copy->model[addr].object);
		if (map)
			assert_int_equal(map_place(map, addr).offset, copy->model[addr].offset);
	}
	uint64_t end = 0;
	space_for_each(map, &copy->space) {
		assert_true(end <= map->start && map->start < map->end);
		end = map->end;
	}
}

static void change(struct psym_space_pool *pool, struct copy *copy, uint64_t *seed)
{
	uint64_t start = next_random(seed) % ADDRESSES;
	uint64_t longest = next_random(seed) % 8 ? 12 : ADDRESSES;
	struct psym_map map = { start, min_u64(start + next_random(seed) % longest, ADDRESSES) };
	map.place = (struct psym_place){ &objects[next_random(seed) % ARRAY_SIZE(objects)],
					 next_random(seed) };
	assert_true(psym_space_insert(pool, &copy->space, &map));
	for (uint64_t addr = map.start; addr < map.end; addr++)
		copy->model[addr] = map_place(&map, addr);
}

TEST(agrees_with_a_naive_model_under_insert_split_and_snapshot)
{
	static struct copy copies[COPIES];
	struct psym_space_pool pool = { 0 };
	uint64_t seed = 1;
	for (int step = 0; step < 4000; step++) {
		struct copy *copy = &copies[next_random(&seed) % COPIES];
		struct copy *other = &copies[next_random(&seed) % COPIES];
		if (next_random(&seed) % 8 == 0 && other != copy) {
			psym_space_release(&pool, &copy->space);
			*copy = *other;
			copy->space = psym_space_snapshot(&other->space);
		} else if (next_random(&seed) % 32 == 0) {
			psym_space_release(&pool, &copy->space);
			*copy = (struct copy){ 0 };
		} else {
			change(&pool, copy, &seed);
		}
		for (size_t i = 0; i < COPIES; i++)
			check(&copies[i]);
		if (copy->space.generation == other->space.generation)
			assert_memory_equal(copy->model, other->model, sizeof(copy->model));
	}
	psym_space_pool_free(&pool);
}

TEST(a_change_under_a_snapshot_copies_few_nodes)
{
	struct psym_space_pool pool = { 0 };
	struct psym_space space = { 0 };
	enum { MAPS = 60000 };
	for (uint64_t i = 0; i < MAPS; i++) {
		struct psym_map map = { i * 4096, i * 4096 + 4096, { objects, i } };
		assert_true(psym_space_insert(&pool, &space, &map));
		psym_space_snapshot(&space);
	}
	assert_int_equal(space_find(&space, 4096 * 777 + 5)->place.offset, 777);
	assert_in_range(pool.arena.total / MAPS, sizeof(struct psym_map),
			64 * sizeof(struct psym_map));
	psym_space_pool_free(&pool);
}

TEST(released_nodes_are_used_again)
{
	struct psym_space_pool pool = { 0 };
	struct psym_space space = { 0 };
	for (uint64_t i = 0; i < 100000; i++) {
		struct psym_space before = psym_space_snapshot(&space);
		struct psym_map map = { i % 50 * 16, i % 50 * 16 + 24, { objects, i } };
		assert_true(psym_space_insert(&pool, &space, &map));
		psym_space_release(&pool, &before);
	}
	assert_in_range(pool.arena.total, 1, 32768);
	psym_space_pool_free(&pool);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_naive_model_under_insert_split_and_snapshot),
		cmocka_unit_test(a_change_under_a_snapshot_copies_few_nodes),
		cmocka_unit_test(released_nodes_are_used_again),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
