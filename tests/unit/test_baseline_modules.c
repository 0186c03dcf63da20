// What a switched file repeats of the modules that came and went.
#include "perfdata/format/record.h"
#include "perfdata/write/encode.h"
#include "record/baseline.h"
#include "unit/unit.h"

#define FIRST 0xffffffffc0001000
#define SECOND 0xffffffffc0000000

static void apply(struct psym_baseline *baseline, uint32_t type, const uint64_t words[4])
{
	AUTO_BUF record = { 0 };
	size_t start = psym_encode_record_start(&record, type, PERF_RECORD_MISC_KERNEL);
	buf_bytes(&record, words, 4 * sizeof(*words));
	assert_true(psym_encode_record_end(&record, start));
	assert_true(psym_baseline_apply(baseline, buf_span(&record)));
}

static void load(struct psym_baseline *baseline, uint64_t start, uint64_t size)
{
	apply(baseline, PERF_RECORD_MMAP2, (const uint64_t[]){ UINT64_MAX, start, size, 0 });
	apply(baseline, PERF_RECORD_BPF_EVENT, (const uint64_t[]){ 0, start, 0, 0 });
}

static void unload(struct psym_baseline *baseline, uint64_t start)
{
	apply(baseline, PERF_RECORD_KSYMBOL, (const uint64_t[]){ start, UINT64_MAX, 0, 0 });
}

static size_t mentions(const struct psym_baseline *baseline, uint64_t start)
{
	AUTO_BUF out = { 0 };
	psym_baseline_write(baseline, &out);
	size_t count = 0;
	for (size_t at = 0; at + sizeof(start) <= out.size; at += sizeof(start))
		count += !memcmp(out.data + at, &start, sizeof(start));
	return count;
}

static void only_its_own_unloading_removes_a_module(void **state)
{
	(void)state;
	struct psym_baseline baseline = { 0 };
	load(&baseline, FIRST, 0x3000);
	load(&baseline, SECOND, 0x10000);
	assert_int_equal(mentions(&baseline, FIRST), 2);
	unload(&baseline, SECOND);
	assert_int_equal(mentions(&baseline, FIRST), 2);
	assert_int_equal(mentions(&baseline, SECOND), 0);
	psym_baseline_free(&baseline);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		only_its_own_unloading_removes_a_module) };
	return cmocka_run_group_tests(tests, NULL, NULL);
}
