// Parts a stream into records, files them, and hands them to readers.
#include "output/top/window.h"

#include <pthread.h>

#include "record/baseline.h"

enum { PIPE_HEADER_SIZE = 16, SEGMENT_NS = 1000000000, MOST_BYTES = 256 << 20 };

struct segment {
	uint64_t start_ns;
	struct psym_buf records;
};

struct psym_window {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	uint64_t span_ns;
	struct psym_buf partial; // of a record
	struct psym_buf preamble;
	struct psym_baseline baseline;
	VECTOR(struct segment) segments; // none until the preamble is whole
	uint64_t first_segment; // the number of the oldest
	size_t bytes; // in the segments
	bool ended;
};

struct psym_error *psym_window_create(uint64_t span_ns, struct psym_window **ret)
{
	struct psym_window *window = calloc(1, sizeof(*window));
	if (!window)
		return psym_out_of_memory();
	pthread_mutex_init(&window->lock, NULL);
	pthread_cond_init(&window->changed, NULL);
	window->span_ns = span_ns;
	*ret = window;
	return NULL;
}

void psym_window_destroy(struct psym_window *window)
{
	vector_for_each(segment, &window->segments)
		psym_buf_free(&segment->records);
	vector_free(&window->segments);
	psym_baseline_free(&window->baseline);
	psym_buf_free(&window->partial);
	psym_buf_free(&window->preamble);
	pthread_cond_destroy(&window->changed);
	pthread_mutex_destroy(&window->lock);
	free(window);
}

uint64_t psym_window_span(const struct psym_window *window)
{
	return window->span_ns;
}

// With the tracing data that follows such a record. It may be more than `bytes` has.
static size_t record_size(struct psym_span bytes)
{
	if (bytes.size < PERF_RECORD_HEADER_SIZE)
		return PERF_RECORD_HEADER_SIZE;
	size_t size = max_u64(load_u16(bytes.data + 6, false), PERF_RECORD_HEADER_SIZE);
	if (load_u32(bytes.data, false) == PERF_RECORD_TRACING_DATA && size >= 12 &&
	    bytes.size >= 12)
		size += load_u32(bytes.data + PERF_RECORD_HEADER_SIZE, false);
	return size;
}

static bool drop_oldest_segment(struct psym_window *window)
{
	struct psym_buf *records = &window->segments.data->records;
	for (struct psym_span left = buf_span(records); left.size;) {
		size_t size = record_size(left);
		if (!psym_baseline_apply(&window->baseline, (struct psym_span){ left.data, size }))
			return false;
		left = (struct psym_span){ left.data + size, left.size - size };
	}
	window->bytes -= records->size;
	psym_buf_free(records);
	memmove(window->segments.data, window->segments.data + 1,
		--window->segments.count * sizeof(struct segment));
	window->first_segment++;
	return true;
}

static bool start_segment(struct psym_window *window, uint64_t now_ns)
{
	if (!vector_push(&window->segments, (struct segment){ now_ns }))
		return false;
	while (window->segments.count > 2 &&
	       (window->bytes > MOST_BYTES ||
		now_ns - window->segments.data[1].start_ns > window->span_ns))
		if (!drop_oldest_segment(window))
			return false;
	return true;
}

static bool file_record(struct psym_window *window, struct psym_span record, uint64_t now_ns)
{
	uint32_t type = load_u32(record.data, false);
	if (!window->segments.count && type >= PERF_RECORD_ATTR &&
	    type != PERF_RECORD_FINISHED_ROUND) {
		buf_bytes(&window->preamble, record.data, record.size);
		return !window->preamble.failed;
	}
	if ((!window->segments.count ||
	     now_ns - vector_last(&window->segments)->start_ns >= SEGMENT_NS) &&
	    !start_segment(window, now_ns))
		return false;
	struct psym_buf *records = &vector_last(&window->segments)->records;
	buf_bytes(records, record.data, record.size);
	window->bytes += record.size;
	return !records->failed;
}

static bool file_records(struct psym_window *window, uint64_t now_ns)
{
	struct psym_span left = buf_span(&window->partial);
	if (!left.data)
		return true;
	for (size_t size;
	     (size = window->preamble.size ? record_size(left) : PIPE_HEADER_SIZE) <= left.size;) {
		if (!window->preamble.size)
			buf_bytes(&window->preamble, left.data, size);
		else if (!file_record(window, (struct psym_span){ left.data, size }, now_ns))
			return false;
		left = (struct psym_span){ left.data + size, left.size - size };
	}
	if (left.size)
		memmove(window->partial.data, left.data, left.size);
	window->partial.size = left.size;
	return !window->preamble.failed;
}

struct psym_error *psym_window_append(struct psym_window *window, struct psym_span bytes,
				      uint64_t now_ns)
{
	pthread_mutex_lock(&window->lock);
	buf_bytes(&window->partial, bytes.data, bytes.size);
	bool ok = !window->partial.failed && file_records(window, now_ns);
	pthread_mutex_unlock(&window->lock);
	pthread_cond_broadcast(&window->changed);
	return ok ? NULL : psym_out_of_memory();
}

static void set_flag(struct psym_window *window, bool *flag, bool value)
{
	pthread_mutex_lock(&window->lock);
	*flag = value;
	pthread_mutex_unlock(&window->lock);
	pthread_cond_broadcast(&window->changed);
}

void psym_window_end(struct psym_window *window)
{
	set_flag(window, &window->ended, true);
}

bool psym_window_has_ended(struct psym_window *window)
{
	pthread_mutex_lock(&window->lock);
	bool ended = window->ended;
	pthread_mutex_unlock(&window->lock);
	return ended;
}

void psym_window_pause(struct psym_window *window, struct psym_window_reader *reader, bool paused)
{
	set_flag(window, &reader->paused, paused);
}

void psym_window_stop(struct psym_window *window, struct psym_window_reader *reader)
{
	set_flag(window, &reader->stopped, true);
}

static void write_start(const struct psym_window *window, struct psym_buf *out)
{
	buf_bytes(out, window->preamble.data, window->preamble.size);
	psym_baseline_write(&window->baseline, out);
}

struct psym_error *psym_window_write(struct psym_window *window, const struct psym_sink *sink)
{
	AUTO_BUF out = { 0 };
	pthread_mutex_lock(&window->lock);
	write_start(window, &out);
	struct psym_error *err = psym_sink_flush(sink, &out);
	for (size_t i = 0; i < window->segments.count && !err; i++)
		err = psym_sink_write(sink, buf_span(&window->segments.data[i].records));
	pthread_mutex_unlock(&window->lock);
	return err;
}

// What the reader has yet to read of the start or of its segment. No data if that is gone.
static struct psym_span unread(struct psym_window *window, struct psym_window_reader *reader)
{
	static const struct psym_span nothing_yet = { (const uint8_t *)"", 0 };
	if (!window->segments.count)
		return nothing_yet;
	if (!reader->started) {
		write_start(window, &reader->start);
		reader->segment = window->first_segment;
		reader->started = true;
	}
	if (reader->start.size && reader->offset == reader->start.size) {
		psym_buf_free(&reader->start);
		reader->offset = 0;
	}
	const struct psym_buf *part = &reader->start;
	if (!part->size) {
		if (reader->segment < window->first_segment)
			return (struct psym_span){ 0 };
		size_t place = reader->segment - window->first_segment;
		if (reader->offset == window->segments.data[place].records.size &&
		    place + 1 < window->segments.count) {
			reader->offset = 0;
			reader->segment++;
			place++;
		}
		part = &window->segments.data[place].records;
	}
	return (struct psym_span){ (const uint8_t *)part->data + reader->offset,
				   part->size - reader->offset };
}

struct psym_error *psym_window_read(struct psym_window *window, struct psym_window_reader *reader,
				    uint8_t *to, size_t room, size_t *ret_size)
{
	pthread_mutex_lock(&window->lock);
	struct psym_span bytes = unread(window, reader);
	while (!reader->stopped &&
	       (reader->paused || (bytes.data && !bytes.size && !window->ended))) {
		pthread_cond_wait(&window->changed, &window->lock);
		bytes = unread(window, reader);
	}
	*ret_size = reader->stopped || reader->start.failed ? 0 : min_u64(bytes.size, room);
	if (bytes.data)
		memcpy(to, bytes.data, *ret_size);
	reader->offset += *ret_size;
	bool failed = reader->start.failed;
	pthread_mutex_unlock(&window->lock);
	return failed ? psym_out_of_memory() : NULL;
}

bool psym_window_is_read(struct psym_window *window, struct psym_window_reader *reader)
{
	pthread_mutex_lock(&window->lock);
	bool is_read = !unread(window, reader).size;
	pthread_mutex_unlock(&window->lock);
	return is_read;
}

bool psym_window_has_passed(struct psym_window *window, struct psym_window_reader *reader)
{
	pthread_mutex_lock(&window->lock);
	bool has_passed = !unread(window, reader).data;
	pthread_mutex_unlock(&window->lock);
	return has_passed;
}

void psym_window_reader_free(struct psym_window_reader *reader)
{
	psym_buf_free(&reader->start);
}
