// The parts of a capture that need no kernel: rings, copies of stacks, and the writer.
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/configure.h"
#include "capture/ring.h"
#include "capture/stack_copy.h"
#include "perfdata/format/sample.h"
#include "perfdata/read/reader.h"
#include "perfdata/write/writer.h"
#include "unit/unit.h"

#define UNUSED_STATE __attribute__((unused)) void **state

enum { ID = 7, STACK_POINTER = 0x7000, ROOM = 4096, DATA_SOURCE = 0x55 };

static void ring_joins_a_record_that_wraps(UNUSED_STATE)
{
	uint64_t words[8] = { [7] = 0, [0] = 11, [1] = 22 };
	memcpy(&words[7], &(struct perf_event_header){ PERF_RECORD_SAMPLE, 0, 24 }, 8);
	struct perf_event_mmap_page page = { .data_head = 120 + 24, .data_tail = 120 };
	struct psym_ring ring = {
		.page = &page, .data = (uint8_t *)words, .size = 64, .tail = 120
	};
	static uint8_t scratch[UINT16_MAX + 1];
	ring_refresh(&ring);
	struct psym_span record = psym_ring_peek(&ring, scratch);
	assert_int_equal(record.size, 24);
	assert_memory_equal(record.data + 8, ((uint64_t[]){ 11, 22 }), 16);
	ring_consume(&ring, record.size);
	assert_int_equal(page.data_tail, page.data_head);
	assert_int_equal(psym_ring_peek(&ring, scratch).size, 0);
}

static struct perf_event_attr attr_with_stack(void)
{
	return (struct perf_event_attr){
		.type = PERF_TYPE_SOFTWARE,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
			       PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
			       PERF_SAMPLE_DATA_SRC,
		.sample_regs_user = 1ULL << psym_host_stack_pointer | 1,
		.sample_id_all = true,
	};
}

// The stack's bytes are noise, so that they do not shrink.
static void put_sample(struct psym_buf *out, uint64_t time, uint64_t room, uint64_t filled)
{
	size_t start = psym_encode_record_start(out, PERF_RECORD_SAMPLE, PERF_CPUMODE_USER);
	buf_bytes(out, (uint64_t[]){ ID, time, 1, 0x400000 }, 32);
	buf_bytes(out, (uint32_t[]){ 4, 0 }, 8);
	buf_bytes(out, (uint64_t[]){ PERF_REGS_ABI_64, 1, STACK_POINTER, room }, 32);
	for (uint64_t i = 0; i < room / 8; i++)
		encode_u64(out, hash_u64(time << 20 | i));
	buf_bytes(out, (uint64_t[]){ filled, DATA_SOURCE }, 16);
	assert_true(psym_encode_record_end(out, start));
}

static struct psym_error *give_all(void *context, uint8_t *to, size_t room, size_t *ret_size)
{
	struct psym_span *rest = context;
	*ret_size = min_u64(room, rest->size);
	memcpy(to, rest->data, *ret_size);
	*rest = (struct psym_span){ rest->data + *ret_size, rest->size - *ret_size };
	return NULL;
}

// A reader of a stream with one event, a host name, and some records.
struct stream {
	struct psym_buf bytes;
	struct psym_span rest;
	struct psym_byte_source source;
	struct psym_reader *reader;
};

static void stream_init(struct stream *stream, struct psym_span records)
{
	*stream = (struct stream){ .source = { give_all, NULL, &stream->rest } };
	struct psym_described_event event = { .attr.fields = attr_with_stack(),
					      "mine",
					      { (const uint8_t *)&(uint64_t){ ID }, 8 } };
	AUTO_BUF host = { 0 };
	psym_encode_feature_string(&host, "far");
	struct psym_description description = { &event, 1, 1 << PERF_FEATURE_HOSTNAME };
	description.features[PERF_FEATURE_HOSTNAME] = buf_span(&host);
	assert_true(psym_encode_pipe_header(&stream->bytes, &description));
	buf_bytes(&stream->bytes, records.data, records.size);
	stream->rest = buf_span(&stream->bytes);
	assert_ok(psym_reader_open(&(struct psym_input_location){ NULL, "-", -1, &stream->source },
				   NULL, &stream->reader));
	assert_int_equal(psym_reader_header(stream->reader)->features[PERF_FEATURE_HOSTNAME].size,
			 host.size);
}

static void stream_free(struct stream *stream)
{
	psym_reader_close(stream->reader);
	psym_buf_free(&stream->bytes);
}

static void shrunk_copy_says_the_same(UNUSED_STATE)
{
	static const struct {
		uint64_t filled, limit, kept;
		bool stopped_short;
	} cases[] = {
		{ 100, 65536, 100, true },    { 96, 65536, 96, true },	   { 0, 65536, 0, true },
		{ ROOM, 65536, ROOM, false }, { 3000, 2048, 2048, false }, { 3000, 0, 0, false },
	};
	struct perf_event_attr attr = attr_with_stack();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_BUF whole = { 0 };
		AUTO_BUF shrunk = { 0 };
		put_sample(&whole, 1, ROOM, cases[i].filled);
		struct psym_stack_copy copy = psym_stack_copy_find(&attr, buf_span(&whole));
		assert_int_equal(copy.stack_pointer, STACK_POINTER);
		psym_stack_copy_shrink(buf_span(&whole), &copy, cases[i].limit, &shrunk);
		assert_true(shrunk.size <= whole.size - ROOM + cases[i].kept + 8);

		CLEANUP(stream_free) struct stream stream;
		stream_init(&stream, buf_span(&shrunk));
		struct psym_record record;
		struct psym_sample sample = { 0 };
		size_t count;
		assert_ok(psym_reader_read(stream.reader, &record, 1, &count));
		assert_true(count && psym_decode_sample(psym_reader_header(stream.reader), &record,
							&sample));
		assert_int_equal(sample.stack.size, cases[i].kept);
		assert_memory_equal(sample.stack.data, whole.data + copy.at + 8, cases[i].kept);
		assert_int_equal(sample.stack.size < sample.stack_limit, cases[i].stopped_short);
		assert_int_equal(sample.data_src, DATA_SOURCE);
	}
}

static void count_warning(void *context, __attribute__((unused)) const char *message)
{
	++*(int *)context;
}

static void assert_reads_back(int fd, struct psym_span records, bool is_file, bool finished)
{
	int warnings = 0;
	struct psym_diag diag = { count_warning, &warnings };
	CLEANUP(psym_reader_close_guard) struct psym_reader *reader = NULL;
	assert_ok(psym_reader_open(&(struct psym_input_location){ NULL, "file", dup(fd) }, &diag,
				   &reader));
	const struct psym_header *header = psym_reader_header(reader);
	assert_string_equal(header->hostname, "far");
	assert_string_equal(header->events.data[0]->name, "mine");
	assert_int_equal(header->interrupted, is_file && !finished);
	assert_int_equal(header->build_ids.count, !is_file || finished);
	assert_int_equal(header->last_sample_time, is_file && finished ? 9 : 0);
	AUTO_BUF got = { 0 };
	struct psym_record record;
	for (size_t count = 1; count;) {
		assert_ok(psym_reader_read(reader, &record, 1, &count));
		buf_bytes(&got, record.data, count ? record.size : 0);
	}
	assert_int_equal(got.size, records.size);
	assert_memory_equal(got.data, records.data, records.size);
	assert_int_equal(warnings, header->interrupted);
}

static void what_is_written_reads_back(UNUSED_STATE)
{
	static const uint64_t rooms[] = { 8, 65400, 30000, 30000, 65400, 65400, 8, 59000, 8 };
	AUTO_BUF records = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(rooms); i++)
		put_sample(&records, i + 1, rooms[i], 8);
	CLEANUP(stream_free) struct stream stream;
	stream_init(&stream, (struct psym_span){ 0 });
	for (int variant = 0; variant < 8; variant++) {
		struct psym_writer_options options = { .pipe = variant & 1,
						       .zstd_level = variant & 2 };
		bool finished = variant & 4;
		AUTO_CLOSE int fd = -1;
		CLEANUP(psym_writer_destroy_guard) struct psym_writer *writer = NULL;
		assert_ok(psym_temporary_file(&fd));
		assert_ok(psym_writer_create(fd, "file", psym_reader_header(stream.reader),
					     &options, &writer));
		assert_ok(psym_writer_add_build_id(
			writer, "/app", &(struct psym_build_id){ 4, "abcd" }, PERF_CPUMODE_USER));
		assert_ok(psym_writer_write(writer, buf_span(&records)));
		assert_ok(psym_writer_end_round(writer));
		if (finished)
			assert_ok(psym_writer_finish(writer, 1, 9));
		assert_int_equal(psym_writer_size(writer), lseek(fd, 0, SEEK_END));
		assert_reads_back(fd, buf_span(&records), !options.pipe, finished);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ring_joins_a_record_that_wraps),
		cmocka_unit_test(shrunk_copy_says_the_same),
		cmocka_unit_test(what_is_written_reads_back),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
