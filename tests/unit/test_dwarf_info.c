// Reads this program's own DWARF.
#include <pthread.h>

#include "dwarf/info.h"
#include "unit/unit.h"

enum { THREADS = 4, LOOKUPS = 5000, EVERYTHING = PSYM_DETAIL_INLINES | PSYM_DETAIL_LINES };

struct survey {
	struct psym_dwarf *dwarf;
	const struct psym_section *text;
	uint64_t first; // of the lookups, which go round
	uint64_t digest, inlined;
};

static uint64_t hash_text(const char *text)
{
	return text ? hash_bytes(text, strlen(text)) : 0;
}

static uint64_t nth_addr(const struct psym_section *text, uint64_t index)
{
	return text->elf_addr + text->size * (index % LOOKUPS) / LOOKUPS;
}

static void *run_survey(void *context)
{
	struct survey *survey = context;
	for (uint64_t i = 0; i < LOOKUPS; i++) {
		struct psym_position found[PSYM_MAX_INLINE_DEPTH];
		uint64_t hash = nth_addr(survey->text, survey->first + i);
		size_t count = psym_dwarf_lookup(survey->dwarf, hash, EVERYTHING, found);
		survey->inlined += count > 1;
		while (count--)
			hash = hash_add(hash, hash_text(found[count].function) ^
						      hash_text(found[count].file) ^
						      found[count].line);
		survey->digest += hash;
	}
	return NULL;
}

TEST(threads_that_share_it_get_the_answers_of_one)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	assert_ok(psym_elf_open("/proc/self/exe", NULL, &elf));
	CLEANUP(psym_dwarf_destroy_guard) struct psym_dwarf *own = NULL;
	CLEANUP(psym_dwarf_destroy_guard) struct psym_dwarf *shared = NULL;
	assert_ok(psym_dwarf_create(elf, NULL, &own));
	assert_ok(psym_dwarf_create(elf, NULL, &shared));
	struct survey alone = { own, psym_elf_section(elf, ".text") }, surveys[THREADS];
	run_survey(&alone);
	assert_true(alone.inlined > 100);

	pthread_t threads[THREADS];
	for (uint64_t i = 0; i < THREADS; i++) {
		surveys[i] = (struct survey){ shared, alone.text, i / 2 * LOOKUPS / 2 };
		assert_int_equal(pthread_create(&threads[i], NULL, run_survey, &surveys[i]), 0);
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		assert_int_equal(surveys[i].digest, alone.digest);
	}
}

TEST(each_detail_alone_agrees_with_both)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_dwarf_destroy_guard) struct psym_dwarf *dwarf = NULL;
	assert_ok(psym_elf_open("/proc/self/exe", NULL, &elf));
	assert_ok(psym_dwarf_create(elf, NULL, &dwarf));
	size_t compared = 0;
	for (uint64_t i = 0; i < LOOKUPS; i++) {
		uint64_t addr = nth_addr(psym_elf_section(elf, ".text"), i);
		struct psym_position both[PSYM_MAX_INLINE_DEPTH], one[PSYM_MAX_INLINE_DEPTH];
		size_t count = psym_dwarf_lookup(dwarf, addr, EVERYTHING, both);
		if (!count || !both[0].function || !both[0].line)
			continue;
		assert_int_equal(psym_dwarf_lookup(dwarf, addr, PSYM_DETAIL_LINES, one), 1);
		assert_int_equal(one[0].line, both[0].line);
		assert_ptr_equal(one[0].file, both[0].file);
		assert_int_equal(psym_dwarf_lookup(dwarf, addr, PSYM_DETAIL_INLINES, one), count);
		for (size_t level = 0; level < count; level++) {
			assert_ptr_equal(one[level].function, both[level].function);
			assert_null(one[level].file);
		}
		compared++;
	}
	assert_true(compared > LOOKUPS / 50); // a sanitizer's own code has no lines
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(threads_that_share_it_get_the_answers_of_one),
		cmocka_unit_test(each_detail_alone_agrees_with_both),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
