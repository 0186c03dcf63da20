#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <zstd.h>

#include "base/escape.h"
#include "base/id_table.h"
#include "base/inflate.h"
#include "base/intern.h"
#include "base/once.h"
#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "unit/unit.h"

#define SPAN(literal) ((struct psym_span){ (const uint8_t *)(literal), sizeof(literal) - 1 })

TEST(a_cursor_reads_either_order_and_fails_for_good)
{
	struct psym_cursor cur = cursor_of(SPAN("\x01\x02\xe5\x8e\x26\x7f"
						"ab\0c"),
					   !HOST_IS_BIG_ENDIAN);
	assert_int_equal(cursor_u16(&cur), 0x0102);
	assert_int_equal(cursor_uleb(&cur), 624485);
	assert_int_equal(cursor_sleb(&cur), -1);
	assert_string_equal(cursor_string(&cur), "ab");
	assert_false(cur.failed);
	assert_null(cursor_array(&cur, 1ULL << 61, 8).data);
	assert_int_equal(cursor_u8(&cur), 0);
	assert_true(cur.failed);
}

TEST(a_table_agrees_with_an_array)
{
	uint64_t model[200] = { 0 }, seed = 1;
	struct psym_table table = { 0 };
	for (int step = 0; step < 20000; step++) {
		uint64_t key = next_random(&seed) % ARRAY_SIZE(model);
		model[key] = next_random(&seed) % 3;
		if (model[key])
			assert_true(psym_table_set_number(&table, key, model[key]));
		else
			psym_table_remove(&table, key);
		key = next_random(&seed) % ARRAY_SIZE(model);
		assert_int_equal(table_number(&table, key), model[key]);
	}
	psym_table_free(&table);
}

TEST(interned_ids_are_dense_and_stable)
{
	struct psym_intern set = { 0 };
	for (uint32_t i = 0; i < 20000; i++) {
		char text[16];
		size_t length = (size_t)snprintf(text, sizeof(text), "%" PRIu32, i % 10000);
		assert_int_equal(psym_intern_find(&set, text, length),
				 i < 10000 ? PSYM_NO_ID : i - 10000);
		assert_int_equal(psym_intern(&set, text, length), i % 10000);
	}
	assert_ptr_equal(psym_intern_string(&set, "42"), set.items.data[42].data);
	psym_intern_free(&set);
}

enum { IDS = 20000 };

// Three ids share each hash.
static uint32_t hash_of_id(uint32_t id)
{
	return (uint32_t)hash_u64(id / 3);
}

static bool has_id(const struct psym_id_table *table, uint32_t wanted)
{
	struct psym_id_search search = id_table_search(table, hash_of_id(wanted));
	for (uint32_t id; id_search_next(&search, &id);)
		if (id == wanted)
			return true;
	return false;
}

struct growing_table {
	struct psym_id_table table;
	_Atomic uint32_t added;
};

static void *add_ids(void *context)
{
	struct growing_table *growing = context;
	for (uint32_t id = 0; id < IDS; growing->added = ++id)
		if (!psym_id_table_add(&growing->table, hash_of_id(id), id))
			abort();
	return NULL;
}

TEST(an_id_table_can_be_searched_while_it_grows)
{
	static struct growing_table growing;
	assert_false(has_id(&growing.table, 0));
	pthread_t adder;
	assert_int_equal(pthread_create(&adder, NULL, add_ids, &growing), 0);
	uint64_t seed = 3;
	for (uint32_t added; (added = growing.added) < IDS;)
		if (added)
			assert_true(has_id(&growing.table, (uint32_t)(next_random(&seed) % added)));
	pthread_join(adder, NULL);
	for (uint32_t id = 0; id < 2 * IDS; id++)
		assert_int_equal(has_id(&growing.table, id), id < IDS);
	psym_id_table_free(&growing.table);
}

struct item {
	uint64_t key, order;
};

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;
	return a->key != b->key ? compare_u64(a->key, b->key) : compare_u64(a->order, b->order);
}

TEST(the_radix_sort_agrees_with_qsort_and_is_stable)
{
	static struct item sorted[5000], expected[5000];
	uint64_t seed = 2;
	for (int round = 0; round < 200; round++) {
		size_t count = next_random(&seed) % (round % 2 ? 100 : ARRAY_SIZE(sorted));
		uint64_t mask = next_random(&seed) >> next_random(&seed) % 64;
		for (size_t i = 0; i < count; i++)
			sorted[i] = expected[i] =
				(struct item){ (next_random(&seed) & mask) << round % 64, i };
		assert_true(psym_sort_by_key(sorted, count, sizeof(*sorted)));
		qsort(expected, count, sizeof(*expected), compare_items);
		assert_memory_equal(sorted, expected, count * sizeof(*sorted));
		for (size_t i = 1; i < count; i++)
			if (sorted[i - 1].key < sorted[i].key)
				assert_int_equal(count_keys_up_to(sorted, count, sizeof(*sorted),
								  sorted[i].key - 1),
						 i);
	}
}

TEST(escaping_leaves_only_printable_utf8)
{
	static const char *const cases[][3] = {
		{ "a\xc3\xa9\"\\", "a\xc3\xa9\"\\", "\"a\xc3\xa9\\\"\\\\\"" },
		{ "\n\x7f", "\\x0a\\x7f", "\"\\u000a\\u007f\"" },
		{ "\xc0\x80", "\\xc0\\x80", "\"\\\\xc0\\\\x80\"" }, // overlong
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80", "\"\\\\xed\\\\xa0\\\\x80\"" }, // a surrogate
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8", "\"\\u2028\"" },
		{ "\xf0\x9f", "\\xf0\\x9f", "\"\\\\xf0\\\\x9f\"" }, // cut short
	};
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUF text = { 0 };
		AUTO_BUF json = { 0 };
		psym_escape_text(&text, cases[i][0]);
		psym_escape_json(&json, cases[i][0]);
		assert_string_equal(psym_buf_text(&text), cases[i][1]);
		assert_string_equal(psym_buf_text(&json), cases[i][2]);
	}
}

TEST(text_is_read_as_users_save_it)
{
	struct psym_text text = text_of(SPAN("\xef\xbb\xbf 0XaB\tx\r\n\r\n10000000000000000")),
			 line;
	uint64_t value = 0;
	assert_true(text_line(&text, &line) && text_to_hex(text_field(&line), &value));
	assert_int_equal(value, 0xab);
	assert_true(text_equals(line, "x"));
	assert_true(text_line(&text, &line));
	assert_false(text_to_hex(line, &value));
	assert_false(text_line(&text, &line));
}

static enum psym_error_code inflate_zeros(size_t size, uint64_t stated)
{
	static uint8_t packed[1 << 16];
	AUTO_FREE void *zeros = calloc(1, size);
	struct psym_span input = { packed, ZSTD_compress(packed, sizeof(packed), zeros, size, 1) },
			 result = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_inflate(psym_codec_of(input), input, stated, &result);
	assert_int_equal(result.size, err ? 0 : size);
	free((void *)result.data);
	return err ? err->code : 0;
}

TEST(inflating_refuses_bombs_and_wrong_sizes)
{
	assert_int_equal(inflate_zeros(1 << 20, 0), 0);
	assert_int_equal(inflate_zeros(1 << 20, 1 << 20), 0);
	assert_int_equal(inflate_zeros(1 << 20, 1000), PSYM_ERROR_FORMAT);
	assert_int_equal(inflate_zeros(1 << 20, 1ULL << 40), PSYM_ERROR_LIMIT);
	assert_int_equal(inflate_zeros(65 << 20, 0), PSYM_ERROR_LIMIT);
}

TEST(trying_a_once_never_waits_and_only_the_first_succeeds)
{
	struct psym_once once = { 0 };
	assert_true(once_try(&once));
	assert_false(once_try(&once));
	assert_false(once_is_done(&once));
	once_end(&once);
	assert_false(once_try(&once));
	assert_false(once_begin(&once));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cursor_reads_either_order_and_fails_for_good),
		cmocka_unit_test(a_table_agrees_with_an_array),
		cmocka_unit_test(interned_ids_are_dense_and_stable),
		cmocka_unit_test(an_id_table_can_be_searched_while_it_grows),
		cmocka_unit_test(the_radix_sort_agrees_with_qsort_and_is_stable),
		cmocka_unit_test(escaping_leaves_only_printable_utf8),
		cmocka_unit_test(text_is_read_as_users_save_it),
		cmocka_unit_test(inflating_refuses_bombs_and_wrong_sizes),
		cmocka_unit_test(trying_a_once_never_waits_and_only_the_first_succeeds),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
