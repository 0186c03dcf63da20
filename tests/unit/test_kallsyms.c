#include <inttypes.h>
#include <stdio.h>

#include "base/buf.h"
#include "symbols/kallsyms.h"
#include "symbols/kallsyms_line.h"
#include "symbols/module_list.h"
#include "unit/unit.h"

#define TEXT 0xffffffff81000000

static struct psym_span span_of(const char *text)
{
	return (struct psym_span){ (const uint8_t *)text, strlen(text) };
}

TEST(eight_digits_at_once_agree_with_one_at_a_time)
{
	for (size_t place = 0; place < 8; place++) {
		for (int byte = 0; byte < 256; byte++) {
			char digits[] = "09afAF5c";
			digits[place] = (char)byte;
			uint64_t fast, plain = 0;
			for (size_t i = 0; i < 8; i++)
				plain = plain << 4 | (uint64_t)(hex_digit(digits[i]) & 15);
			assert_int_equal(read_hex8(digits, &fast), hex_digit((char)byte) >= 0);
			if (hex_digit((char)byte) >= 0)
				assert_int_equal(fast, plain);
		}
	}
}

struct listed {
	uint64_t addr;
	char type;
	bool label;
};

enum { LINES = 700 };

// The last listed of the best kind at the highest address up to `addr`, or -1.
static int naive_find(const struct listed *lines, uint64_t addr, uint64_t *ret_end)
{
	int best = -1;
	uint64_t next = UINT64_MAX;
	for (int i = 0; i < LINES; i++) {
		const struct listed *line = &lines[i];
		if (line->label || line->type == 'A')
			continue;
		if (line->addr > addr)
			next = min_u64(next, line->addr);
		else if (best < 0 || line->addr > lines[best].addr ||
			 (line->addr == lines[best].addr &&
			  (line->type == 't' || lines[best].type != 't')))
			best = i;
	}
	*ret_end = best >= 0 && next == UINT64_MAX ? page_bound(lines[best].addr) : next;
	return addr < *ret_end ? best : -1;
}

static void make_lines(struct listed *lines, uint64_t *seed, unsigned int swaps)
{
	uint64_t addr = TEXT;
	for (size_t i = 0; i < LINES; i++) {
		// Some stretches of aliases are longer than a run.
		bool alias = (i > 300 && i < 450) || next_random(seed) % 3 == 0;
		addr += alias ? 0 : next_random(seed) % 64;
		lines[i] = (struct listed){ addr, "tttdA"[next_random(seed) % 5],
					    next_random(seed) % 8 == 0 };
	}
	while (swaps--) {
		struct listed *a = &lines[next_random(seed) % LINES];
		struct listed *b = &lines[next_random(seed) % LINES], kept = *a;
		*a = *b;
		*b = kept;
	}
}

static void check_against_naive(uint64_t seed, unsigned int swaps)
{
	struct listed lines[LINES];
	make_lines(lines, &seed, swaps);
	AUTO_BUF text = { 0 };
	for (int i = 0; i < LINES; i++)
		psym_buf_printf(&text, "%s%" PRIx64 " %c %ss%d\n",
				next_random(&seed) % 200 ? "" : "0x", lines[i].addr, lines[i].type,
				lines[i].label ? ".L" : "", i);
	struct psym_kallsyms *kallsyms;
	assert_ok(psym_kallsyms_open_memory(buf_span(&text), false, &kallsyms));
	for (uint64_t addr = TEXT - 8; addr < kallsyms->image.last + 9000; addr += 13) {
		uint64_t end;
		int expected = naive_find(lines, addr, &end);
		struct psym_symbol symbol;
		assert_int_equal(psym_kallsyms_find(kallsyms, &kallsyms->image, addr, &symbol),
				 expected >= 0);
		if (expected < 0)
			continue;
		char name[16];
		snprintf(name, sizeof(name), "s%d", expected);
		assert_string_equal(symbol.name, name);
		assert_int_equal(symbol.start, lines[expected].addr);
		assert_int_equal(symbol.end, end);
	}
	psym_kallsyms_close(kallsyms);
}

TEST(lookups_agree_with_a_naive_search_in_any_order)
{
	for (uint64_t seed = 0; seed < 10; seed++) {
		check_against_naive(seed, 0);
		check_against_naive(seed, 1);
		check_against_naive(seed, LINES);
	}
}

TEST(a_sorted_file_is_indexed_sparsely_and_no_name_is_copied)
{
	AUTO_BUF text = { 0 };
	for (uint64_t i = 0; i < 6400; i++)
		psym_buf_printf(&text, "%" PRIx64 " T f\n", TEXT + 16 * i);
	struct psym_kallsyms *kallsyms;
	assert_ok(psym_kallsyms_open_memory(buf_span(&text), false, &kallsyms));
	assert_int_equal(kallsyms->image.runs.count, 800);
	assert_int_equal(kallsyms->names.items.count, 0);
	psym_kallsyms_close(kallsyms);
}

TEST(modules_and_aliases_are_found_by_name)
{
	struct psym_kallsyms *kallsyms;
	assert_ok(psym_kallsyms_open_memory(span_of("c0300000 T _stext\n"
						    "c0300000 T start\n"
						    "bf000100 t read\t[fs]\n"
						    "bf008000 t bpf_prog_0\t[bpf]\n"
						    "bf004000 d table\t[fs]\n"
						    "bf000000 t open\t[fs]\n"),
					    false, &kallsyms));
	uint64_t addr;
	assert_true(psym_kallsyms_address(kallsyms, &kallsyms->image, "_stext", &addr));
	assert_int_equal(addr, 0xc0300000);
	assert_false(psym_kallsyms_address(kallsyms, &kallsyms->image, "read", &addr));
	struct psym_kallsyms_part *fs = psym_kallsyms_module(kallsyms, "fs");
	assert_int_equal(fs->first, 0xbf000000);
	assert_int_equal(fs->last, 0xbf000100);
	assert_true(psym_kallsyms_has(kallsyms, fs, 0xbf000100, "read"));
	assert_false(psym_kallsyms_has(kallsyms, fs, 0xbf000100, "open"));
	assert_false(fs->generated);
	assert_true(psym_kallsyms_module(kallsyms, "bpf")->generated);
	assert_null(psym_kallsyms_module(kallsyms, "net"));
	psym_kallsyms_close(kallsyms);
}

TEST(the_module_list_passes_over_hidden_and_broken_lines)
{
	struct psym_module_list list = { 0 };
	assert_ok(psym_module_list_parse(span_of("hidden 4096 0 - Live 0x0000000000000000\n"
						 "broken\n"
						 "fs\t8192 1 a,b, Live 0xBF000000 (OE)\r\n"),
					 &list));
	assert_int_equal(list.modules.count, 1);
	assert_int_equal(psym_module_list_find(&list, "fs")->start, 0xbf000000);
	assert_int_equal(psym_module_list_find(&list, "fs")->size, 8192);
	psym_module_list_free(&list);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(eight_digits_at_once_agree_with_one_at_a_time),
		cmocka_unit_test(lookups_agree_with_a_naive_search_in_any_order),
		cmocka_unit_test(a_sorted_file_is_indexed_sparsely_and_no_name_is_copied),
		cmocka_unit_test(modules_and_aliases_are_found_by_name),
		cmocka_unit_test(the_module_list_passes_over_hidden_and_broken_lines),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
