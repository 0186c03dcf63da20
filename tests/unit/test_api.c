// The public functions, through the shared library alone.
#include <errno.h>
#include <perfsym.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "unit/unit.h"

static struct perfsym_symbolizer *open_self(uint64_t flags)
{
	struct perfsym_options options = { .size = sizeof(options), .flags = flags };
	struct perfsym_symbolizer *symbolizer = NULL;
	assert_null(perfsym_symbolizer_open_process(getpid(), &options, &symbolizer));
	return symbolizer;
}

static const struct perfsym_frame *frame_at(struct perfsym_symbolizer *symbolizer, uint64_t address)
{
	const struct perfsym_frame *frame = NULL;
	assert_null(perfsym_symbolize(symbolizer, address, &frame));
	return frame;
}

static const char *real_function(const struct perfsym_frame *frame)
{
	return perfsym_frame_function(frame, perfsym_frame_levels(frame) - 1);
}

static void assert_fails(struct perfsym_error *err, enum perfsym_error_code code)
{
	assert_non_null(err);
	assert_int_equal(perfsym_error_code(err), code);
	perfsym_error_free(err);
}

TEST(names_a_live_process)
{
	struct perfsym_symbolizer *self = open_self(0);
	const struct perfsym_frame *frame = frame_at(self, (uintptr_t)names_a_live_process + 1);
	assert_string_equal(real_function(frame), "names_a_live_process");
	assert_int_equal(perfsym_frame_offset(frame), 1);
	assert_int_equal(perfsym_frame_kind(frame), PERFSYM_KIND_USER);
	assert_int_equal(perfsym_frame_status(frame), PERFSYM_NAMED);
	assert_true(ends_with(perfsym_frame_object(frame), "/test_api"));
	assert_true(ends_with(perfsym_frame_file(frame, 0), "test_api.c"));
	assert_null(perfsym_frame_function(frame, perfsym_frame_levels(frame)));

	frame = frame_at(self, 8);
	assert_int_equal(perfsym_frame_status(frame), PERFSYM_NOT_MAPPED);
	assert_null(perfsym_frame_object(frame));
	assert_null(real_function(frame));
	perfsym_symbolizer_close(self);

	self = open_self(PERFSYM_NO_LINES);
	assert_null(perfsym_frame_file(frame_at(self, (uintptr_t)names_a_live_process), 0));
	perfsym_symbolizer_close(self);
}

static void *look_up_often(void *symbolizer)
{
	const struct perfsym_frame *frame = NULL;
	for (uintptr_t offset = 2000; offset--;)
		perfsym_error_free(
			perfsym_symbolize(symbolizer, (uintptr_t)look_up_often + offset, &frame));
	return (void *)frame;
}

TEST(threads_share_a_symbolizer_and_its_frames)
{
	struct perfsym_symbolizer *self = open_self(0);
	pthread_t thread;
	void *theirs;
	assert_int_equal(pthread_create(&thread, NULL, look_up_often, self), 0);
	void *ours = look_up_often(self);
	pthread_join(thread, &theirs);
	assert_ptr_equal(ours, theirs);
	assert_string_equal(real_function(ours), "look_up_often");
	perfsym_symbolizer_close(self);
}

// Opens a process, or with pid 0 the kernel alone.
static struct perfsym_symbolizer *open_with_kallsyms(int32_t pid, const char *kallsyms)
{
	FILE *file = tmpfile(); // it is read lazily, so it stays open
	assert_non_null(file);
	assert_true(fputs(kallsyms, file) >= 0 && fflush(file) == 0);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fileno(file));
	struct perfsym_options options = { .size = sizeof(options), .kallsyms = path };
	struct perfsym_symbolizer *symbolizer = NULL;
	assert_null(pid ? perfsym_symbolizer_open_process(pid, &options, &symbolizer) :
			  perfsym_symbolizer_open_kernel(&options, &symbolizer));
	return symbolizer;
}

TEST(names_a_kernel_from_its_kallsyms)
{
	struct perfsym_symbolizer *kernel = open_with_kallsyms(
		0, "ffffffff81000000 T _text\nffffffff81000100 T schedule\n"
		   "ffffffff81000200 T _etext\nffffffffc0000000 t probe\t[nic]\n");
	const struct perfsym_frame *core = frame_at(kernel, 0xffffffff81000180);
	const struct perfsym_frame *module = frame_at(kernel, 0xffffffffc0000004);
	assert_string_equal(real_function(core), "schedule");
	assert_int_equal(perfsym_frame_offset(core), 0x80);
	assert_int_equal(perfsym_frame_kind(core), PERFSYM_KIND_KERNEL);
	assert_string_equal(real_function(module), "probe");
	assert_int_equal(perfsym_frame_kind(module), PERFSYM_KIND_MODULE);
	perfsym_symbolizer_close(kernel);
}

TEST(names_a_kernel_whose_addresses_are_low)
{
	struct perfsym_symbolizer *kernel =
		open_with_kallsyms(0, "c0008000 T _text\nc0008100 T schedule\nc0008200 T _etext\n");
	assert_string_equal(real_function(frame_at(kernel, 0xc0008104)), "schedule");
	perfsym_symbolizer_close(kernel);
}

TEST(a_hidden_kernel_does_not_claim_unmapped_user_addresses)
{
	struct perfsym_symbolizer *self = open_with_kallsyms(
		getpid(), "0000000000000000 T _text\n0000000000000000 T schedule\n");
	assert_int_equal(perfsym_frame_status(frame_at(self, 8)), PERFSYM_NOT_MAPPED);
	assert_int_equal(perfsym_frame_kind(frame_at(self, 0xffffffff81000180)),
			 PERFSYM_KIND_KERNEL);
	perfsym_symbolizer_close(self);
}

TEST(options_may_be_of_an_earlier_or_a_later_release)
{
	struct {
		struct perfsym_options known;
		uint64_t later;
	} options = { { .size = sizeof(options) } };
	struct perfsym_symbolizer *file = NULL;
	assert_null(perfsym_symbolizer_open_elf("/proc/self/exe", &options.known, &file));
	perfsym_symbolizer_close(file);

	options.later = 1;
	assert_fails(perfsym_symbolizer_open_elf("/proc/self/exe", &options.known, &file),
		     PERFSYM_ERROR_UNSUPPORTED);

	// What lies beyond `size` is not read.
	options.known = (struct perfsym_options){ .size = sizeof(size_t), .flags = UINT64_MAX };
	assert_null(perfsym_symbolizer_open_elf("/proc/self/exe", &options.known, &file));
	perfsym_symbolizer_close(file);

	options.known.size = 0;
	assert_fails(perfsym_symbolizer_open_kernel(&options.known, &file), PERFSYM_ERROR_ARGUMENT);
}

TEST(errors_are_values)
{
	struct perfsym_recording *recording = NULL;
	struct perfsym_error *err = perfsym_recording_open("/no/such/file", NULL, &recording);
	assert_int_equal(perfsym_error_errno(err), ENOENT);
	assert_true(starts_with(perfsym_error_message(err), "/no/such/file: "));
	assert_fails(err, PERFSYM_ERROR_SYSTEM);
	assert_fails(perfsym_recording_open("/proc/self/exe", NULL, &recording),
		     PERFSYM_ERROR_FORMAT);
	assert_null(recording);
}

TEST(iterates_over_the_demo)
{
	struct perfsym_recording *recording = NULL;
	assert_null(perfsym_recording_open(DEMO, NULL, &recording));
	const struct perfsym_sample *sample = NULL;
	uint64_t time = 0;
	while (!perfsym_recording_next(recording, &sample) && sample) {
		assert_string_equal(perfsym_sample_comm(sample), "words");
		assert_true(starts_with(perfsym_sample_event(sample), "cpu-clock"));
		assert_true(perfsym_sample_time_ns(sample) > time);
		time = perfsym_sample_time_ns(sample);
		assert_int_equal(perfsym_sample_pid(sample), perfsym_sample_tid(sample));
		assert_int_equal(perfsym_sample_cpu(sample), -1);
		assert_int_equal(perfsym_sample_stack_end(sample), PERFSYM_STACK_WHOLE);
		size_t depth = perfsym_sample_depth(sample);
		const struct perfsym_frame *root = perfsym_sample_frame(sample, depth - 1);
		assert_string_equal(real_function(root), "_start");
		char id[PERFSYM_BUILD_ID_SIZE];
		perfsym_frame_build_id(root, id);
		assert_int_equal(strlen(id), 40);
		assert_true(perfsym_sample_address(sample, 0) &&
			    !perfsym_sample_address(sample, depth));
		assert_null(perfsym_sample_frame(sample, depth));
	}
	assert_true(time && !sample);
	perfsym_recording_close(recording);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_a_live_process),
		cmocka_unit_test(threads_share_a_symbolizer_and_its_frames),
		cmocka_unit_test(names_a_kernel_from_its_kallsyms),
		cmocka_unit_test(names_a_kernel_whose_addresses_are_low),
		cmocka_unit_test(a_hidden_kernel_does_not_claim_unmapped_user_addresses),
		cmocka_unit_test(options_may_be_of_an_earlier_or_a_later_release),
		cmocka_unit_test(errors_are_values),
		cmocka_unit_test(iterates_over_the_demo),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
