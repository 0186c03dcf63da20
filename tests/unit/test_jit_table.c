#include "symbols/perf_map.h"
#include "unit/unit.h"

static struct psym_jit_cover find_by_scanning(const struct psym_jit_table *table, uint64_t addr,
					      size_t known)
{
	struct psym_jit_cover cover = { PSYM_NO_ENTRY, PSYM_NO_ENTRY };
	const char *name = NULL;
	for (uint32_t i = 0; i < table->entries.count; i++) {
		const struct psym_jit_entry *entry = &table->entries.data[i];
		if (addr < entry->start || addr >= entry->end)
			continue;
		if (i < known)
			cover.current = i;
		else if (cover.next == PSYM_NO_ENTRY)
			cover.next = i;
		cover.ambiguous |= name && strcmp(name, entry->name) != 0;
		name = entry->name;
	}
	return cover;
}

TEST(agrees_with_a_scan_of_all_entries)
{
	uint64_t seed = 1;
	for (size_t count = 0; count < 60; count++) {
		struct psym_jit_table table = { 0 };
		for (size_t i = 0; i < count; i++) {
			uint64_t start = next_random(&seed) % 200;
			uint64_t size = next_random(&seed) % (i % 8 ? 12 : 100);
			const char *name =
				psym_arena_string(&table.names, next_random(&seed) % 4 ? "a" : "b");
			assert_true(
				vector_push(&table.entries,
					    (struct psym_jit_entry){ start, start + size, name }));
			if (count % 2 && next_random(&seed) % 3 == 0) // as a file that grows
				assert_true(psym_jit_table_index(&table));
		}
		assert_true(psym_jit_table_index(&table));
		for (uint64_t addr = 0; addr < 310; addr++) {
			size_t known = next_random(&seed) % (count + 2);
			struct psym_jit_cover got = psym_jit_table_find(&table, addr, known);
			struct psym_jit_cover want = find_by_scanning(&table, addr, known);
			assert_int_equal(got.current, want.current);
			assert_int_equal(got.next, want.next);
			assert_int_equal(got.ambiguous, want.ambiguous);
			struct psym_jit_candidates all =
				psym_jit_table_candidates(&table, addr, 0, SIZE_MAX);
			struct psym_jit_candidates some =
				psym_jit_table_candidates(&table, addr, 0, known);
			assert_int_equal(all.count > 1, want.ambiguous);
			assert_int_equal(some.count ? some.entries[0] : PSYM_NO_ENTRY,
					 want.current);
		}
		psym_jit_table_free(&table);
	}
}

// With a quadratic step this would not end.
TEST(holds_many_entries_that_all_overlap)
{
	enum { COUNT = 200000 };
	struct psym_jit_table table = { 0 };
	for (uint64_t i = 0; i < COUNT; i++)
		assert_true(vector_push(&table.entries,
					(struct psym_jit_entry){ i, 2ULL * COUNT - i, "f" }));
	assert_true(psym_jit_table_index(&table));
	for (uint64_t i = 0; i < COUNT; i++)
		assert_int_equal(psym_jit_table_find(&table, i, COUNT).current, i);
	psym_jit_table_free(&table);
}

static void add_and_mark(struct psym_perf_map *map, const char *lines, uint64_t time)
{
	assert_true(psym_perf_map_add(map,
				      (struct psym_span){ (const uint8_t *)lines, strlen(lines) }));
	assert_true(psym_perf_map_mark(map, time));
	assert_null(psym_perf_map_index(map, "map", NULL));
}

TEST(marks_of_time_settle_a_perf_maps_names)
{
	CLEANUP(psym_perf_map_free) struct psym_perf_map map = { 0 };
	add_and_mark(&map, "100 10 a\n", 10);
	add_and_mark(&map, "", 15);
	add_and_mark(&map, "", 20);
	add_and_mark(&map, "100 10 b\n200 10 late\n", 30);
	add_and_mark(&map, "100 10 c\n100 10 d\n", 40);
	static const struct {
		uint64_t addr, time;
		const char *names;
	} answers[] = { { 0x100, 5, "a" },	{ 0x100, 19, "a" },   { 0x100, 20, "a|b" },
			{ 0x100, 30, "b|c|d" }, { 0x100, 40, "c|d" }, { 0x200, 5, "late" },
			{ 0x300, 40, "" } };
	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		struct psym_perf_map_match match =
			psym_perf_map_find(&map, answers[i].addr, answers[i].time);
		AUTO_BUF names = { 0 };
		psym_jit_table_print(&map.table, &match.candidates, &names);
		assert_string_equal(psym_buf_text(&names), answers[i].names);
		assert_true(match.from <= answers[i].time && answers[i].time <= match.until);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_scan_of_all_entries),
		cmocka_unit_test(holds_many_entries_that_all_overlap),
		cmocka_unit_test(marks_of_time_settle_a_perf_maps_names),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
