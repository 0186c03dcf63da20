// A reader over a source of our own, and stopping one that waits for a pipe.
#include <pthread.h>
#include <unistd.h>

#include "base/buf.h"
#include "perfdata/read/reader.h"
#include "unit/unit.h"

static void put_record(struct psym_buf *out, uint32_t type, const void *body, size_t size)
{
	struct perf_event_header header = { type, 0, (uint16_t)(sizeof(header) + size) };
	buf_bytes(out, &header, sizeof(header));
	buf_bytes(out, body, size);
}

// A stream with one sample for each of `times`.
static void put_stream(struct psym_buf *out, const uint64_t *times, size_t count)
{
	buf_bytes(out, (uint64_t[]){ PERF_MAGIC, PERF_PIPE_HEADER_SIZE }, PERF_PIPE_HEADER_SIZE);
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.size = sizeof(attr),
					.sample_type = PERF_SAMPLE_TIME };
	put_record(out, PERF_RECORD_ATTR, &attr, sizeof(attr));
	for (size_t i = 0; i < count; i++)
		put_record(out, PERF_RECORD_SAMPLE, &times[i], sizeof(*times));
}

static void count_warning(void *context, __attribute__((unused)) const char *message)
{
	++*(int *)context;
}

static void assert_times(struct psym_reader *reader, const uint64_t *times, size_t count)
{
	struct psym_record record;
	size_t got;
	for (size_t i = 0; i < count; i++) {
		assert_ok(psym_reader_read(reader, &record, 1, &got));
		assert_int_equal(got, 1);
		assert_int_equal(record.time, times[i]);
	}
	assert_ok(psym_reader_read(reader, &record, 1, &got));
	assert_int_equal(got, 0);
}

static struct psym_error *give_three_bytes(void *context, uint8_t *to, size_t room,
					   size_t *ret_size)
{
	struct psym_span *rest = context;
	*ret_size = min_u64(min_u64(room, 3), rest->size);
	memcpy(to, rest->data, *ret_size);
	*rest = (struct psym_span){ rest->data + *ret_size, rest->size - *ret_size };
	return NULL;
}

static void source_may_cut_records_anywhere(__attribute__((unused)) void **state)
{
	AUTO_BUF stream = { 0 };
	put_stream(&stream, (uint64_t[]){ 30, 10, 20 }, 3);
	struct psym_span rest = buf_span(&stream);
	struct psym_byte_source source = { .read = give_three_bytes, .context = &rest };
	CLEANUP(psym_reader_close_guard) struct psym_reader *reader = NULL;
	assert_ok(psym_reader_open(&(struct psym_input_location){ NULL, "ours", -1, &source }, NULL,
				   &reader));
	assert_string_equal(psym_reader_header(reader)->path, "ours");
	assert_times(reader, (uint64_t[]){ 10, 20, 30 }, 3);
}

static void *stop_reader(void *reader)
{
	usleep(20000); // so that it most likely waits by now; either order must work
	psym_reader_stop(reader);
	return NULL;
}

static void stop_ends_a_pipe_that_stays_open(__attribute__((unused)) void **state)
{
	AUTO_BUF stream = { 0 };
	put_stream(&stream, (uint64_t[]){ 2, 1, 3 }, 3);
	int ends[2], warnings = 0;
	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], stream.data, stream.size - 4), stream.size - 4);
	struct psym_diag diag = { count_warning, &warnings };
	CLEANUP(psym_reader_close_guard) struct psym_reader *reader = NULL;
	assert_ok(psym_reader_open(&(struct psym_input_location){ NULL, "pipe", ends[0] }, &diag,
				   &reader));
	pthread_t stopper;
	assert_int_equal(pthread_create(&stopper, NULL, stop_reader, reader), 0);
	assert_times(reader, (uint64_t[]){ 1, 2 }, 2);
	pthread_join(stopper, NULL);
	assert_int_equal(warnings, 0);
	close(ends[1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(source_may_cut_records_anywhere),
		cmocka_unit_test(stop_ends_a_pipe_that_stays_open),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
