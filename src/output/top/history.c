// Parts a stream into records, files them, and hands them to readers.
#include "output/top/history.h"

#include <pthread.h>

#include "output/top/baseline.h"

enum { PIPE_HEADER_SIZE = 16, SEGMENT_NS = 1000000000, MOST_BYTES = 256 << 20 };

struct segment {
	uint64_t start_ns;
	struct psym_buf records;
};

struct psym_history {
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

struct psym_error *psym_history_create(uint64_t span_ns, struct psym_history **ret)
{
	struct psym_history *history = calloc(1, sizeof(*history));
	if (!history)
		return psym_out_of_memory();
	pthread_mutex_init(&history->lock, NULL);
	pthread_cond_init(&history->changed, NULL);
	history->span_ns = span_ns;
	*ret = history;
	return NULL;
}

void psym_history_destroy(struct psym_history *history)
{
	vector_for_each(segment, &history->segments)
		psym_buf_free(&segment->records);
	vector_free(&history->segments);
	psym_baseline_free(&history->baseline);
	psym_buf_free(&history->partial);
	psym_buf_free(&history->preamble);
	pthread_cond_destroy(&history->changed);
	pthread_mutex_destroy(&history->lock);
	free(history);
}

uint64_t psym_history_span(const struct psym_history *history)
{
	return history->span_ns;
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

static bool drop_oldest_segment(struct psym_history *history)
{
	struct psym_buf *records = &history->segments.data->records;
	for (struct psym_span left = buf_span(records); left.size;) {
		size_t size = record_size(left);
		if (!psym_baseline_apply(&history->baseline, (struct psym_span){ left.data, size }))
			return false;
		left = (struct psym_span){ left.data + size, left.size - size };
	}
	history->bytes -= records->size;
	psym_buf_free(records);
	memmove(history->segments.data, history->segments.data + 1,
		--history->segments.count * sizeof(struct segment));
	history->first_segment++;
	return true;
}

static bool start_segment(struct psym_history *history, uint64_t now_ns)
{
	if (!vector_push(&history->segments, (struct segment){ now_ns }))
		return false;
	while (history->segments.count > 2 &&
	       (history->bytes > MOST_BYTES ||
		now_ns - history->segments.data[1].start_ns > history->span_ns))
		if (!drop_oldest_segment(history))
			return false;
	return true;
}

static bool file_record(struct psym_history *history, struct psym_span record, uint64_t now_ns)
{
	uint32_t type = load_u32(record.data, false);
	if (!history->segments.count && type >= PERF_RECORD_ATTR &&
	    type != PERF_RECORD_FINISHED_ROUND) {
		buf_bytes(&history->preamble, record.data, record.size);
		return !history->preamble.failed;
	}
	if ((!history->segments.count ||
	     now_ns - vector_last(&history->segments)->start_ns >= SEGMENT_NS) &&
	    !start_segment(history, now_ns))
		return false;
	struct psym_buf *records = &vector_last(&history->segments)->records;
	buf_bytes(records, record.data, record.size);
	history->bytes += record.size;
	return !records->failed;
}

static bool file_records(struct psym_history *history, uint64_t now_ns)
{
	struct psym_span left = buf_span(&history->partial);
	for (size_t size;
	     (size = history->preamble.size ? record_size(left) : PIPE_HEADER_SIZE) <= left.size;) {
		if (!history->preamble.size)
			buf_bytes(&history->preamble, left.data, size);
		else if (!file_record(history, (struct psym_span){ left.data, size }, now_ns))
			return false;
		left = (struct psym_span){ left.data + size, left.size - size };
	}
	if (left.size)
		memmove(history->partial.data, left.data, left.size);
	history->partial.size = left.size;
	return !history->preamble.failed;
}

struct psym_error *psym_history_append(struct psym_history *history, struct psym_span bytes,
				       uint64_t now_ns)
{
	pthread_mutex_lock(&history->lock);
	buf_bytes(&history->partial, bytes.data, bytes.size);
	bool ok = !history->partial.failed && file_records(history, now_ns);
	pthread_mutex_unlock(&history->lock);
	pthread_cond_broadcast(&history->changed);
	return ok ? NULL : psym_out_of_memory();
}

static void set_flag(struct psym_history *history, bool *flag, bool value)
{
	pthread_mutex_lock(&history->lock);
	*flag = value;
	pthread_mutex_unlock(&history->lock);
	pthread_cond_broadcast(&history->changed);
}

void psym_history_end(struct psym_history *history)
{
	set_flag(history, &history->ended, true);
}

bool psym_history_has_ended(struct psym_history *history)
{
	pthread_mutex_lock(&history->lock);
	bool ended = history->ended;
	pthread_mutex_unlock(&history->lock);
	return ended;
}

void psym_history_pause(struct psym_history *history, struct psym_history_reader *reader,
			bool paused)
{
	set_flag(history, &reader->paused, paused);
}

void psym_history_stop(struct psym_history *history, struct psym_history_reader *reader)
{
	set_flag(history, &reader->stopped, true);
}

static void write_start(const struct psym_history *history, struct psym_buf *out)
{
	buf_bytes(out, history->preamble.data, history->preamble.size);
	psym_baseline_write(&history->baseline, out);
}

struct psym_error *psym_history_write(struct psym_history *history, const struct psym_sink *sink)
{
	AUTO_BUF out = { 0 };
	pthread_mutex_lock(&history->lock);
	write_start(history, &out);
	struct psym_error *err = psym_sink_flush(sink, &out);
	for (size_t i = 0; i < history->segments.count && !err; i++)
		err = psym_sink_write(sink, buf_span(&history->segments.data[i].records));
	pthread_mutex_unlock(&history->lock);
	return err;
}

// What the reader has yet to read of the start or of its segment. No data if that is gone.
static struct psym_span unread(struct psym_history *history, struct psym_history_reader *reader)
{
	static const struct psym_span nothing_yet = { (const uint8_t *)"", 0 };
	if (!history->segments.count)
		return nothing_yet;
	if (!reader->started) {
		write_start(history, &reader->start);
		reader->segment = history->first_segment;
		reader->started = true;
	}
	if (reader->start.size && reader->offset == reader->start.size) {
		psym_buf_free(&reader->start);
		reader->offset = 0;
	}
	const struct psym_buf *part = &reader->start;
	if (!part->size) {
		if (reader->segment < history->first_segment)
			return (struct psym_span){ 0 };
		size_t place = reader->segment - history->first_segment;
		if (reader->offset == history->segments.data[place].records.size &&
		    place + 1 < history->segments.count) {
			reader->offset = 0;
			reader->segment++;
			place++;
		}
		part = &history->segments.data[place].records;
	}
	return (struct psym_span){ (const uint8_t *)part->data + reader->offset,
				   part->size - reader->offset };
}

struct psym_error *psym_history_read(struct psym_history *history,
				     struct psym_history_reader *reader, uint8_t *to, size_t room,
				     size_t *ret_size)
{
	pthread_mutex_lock(&history->lock);
	struct psym_span bytes = unread(history, reader);
	while (!reader->stopped &&
	       (reader->paused || (bytes.data && !bytes.size && !history->ended))) {
		pthread_cond_wait(&history->changed, &history->lock);
		bytes = unread(history, reader);
	}
	*ret_size = reader->stopped || reader->start.failed ? 0 : min_u64(bytes.size, room);
	if (*ret_size)
		memcpy(to, bytes.data, *ret_size);
	reader->offset += *ret_size;
	bool failed = reader->start.failed;
	pthread_mutex_unlock(&history->lock);
	return failed ? psym_out_of_memory() : NULL;
}

bool psym_history_is_read(struct psym_history *history, struct psym_history_reader *reader)
{
	pthread_mutex_lock(&history->lock);
	bool is_read = !unread(history, reader).size;
	pthread_mutex_unlock(&history->lock);
	return is_read;
}

bool psym_history_has_passed(struct psym_history *history, struct psym_history_reader *reader)
{
	pthread_mutex_lock(&history->lock);
	bool has_passed = !unread(history, reader).data;
	pthread_mutex_unlock(&history->lock);
	return has_passed;
}

void psym_history_reader_free(struct psym_history_reader *reader)
{
	psym_buf_free(&reader->start);
}
