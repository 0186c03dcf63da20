#include "symbols/jit_table.h"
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
		}
		assert_true(psym_jit_table_index(&table));
		for (uint64_t addr = 0; addr < 310; addr++) {
			size_t known = next_random(&seed) % (count + 2);
			struct psym_jit_cover got = psym_jit_table_find(&table, addr, known);
			struct psym_jit_cover want = find_by_scanning(&table, addr, known);
			assert_int_equal(got.current, want.current);
			assert_int_equal(got.next, want.next);
			assert_int_equal(got.ambiguous, want.ambiguous);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_a_scan_of_all_entries),
		cmocka_unit_test(holds_many_entries_that_all_overlap),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
