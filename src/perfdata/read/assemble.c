// Joins samples with their deferred frames, and splits those that read several counters.
#include "perfdata/read/assemble.h"

#include "base/buf.h"
#include "base/sort.h"
#include "perfdata/format/sample.h"

// A sample whose chain ends in PERF_CONTEXT_USER_DEFERRED and a cookie.
struct incomplete {
	uint64_t arrival;
	uint64_t cookie;
	struct psym_record record; // its `data` is not kept up to date
	const struct psym_buf *bytes;
	size_t start; // in `bytes`
	uint32_t chain_offset, chain_count;
};

// The incomplete samples of one thread. They are copied, because they may wait until the end.
struct waiting {
	VECTOR(struct incomplete) samples;
	struct psym_buf bytes;
};

void psym_assembler_init(struct psym_assembler *assembler,
			 const struct psym_header_builder *builder, struct psym_blocks *blocks)
{
	*assembler = (struct psym_assembler){ .builder = builder, .blocks = blocks };
}

static bool reads_counters(const struct psym_event *event)
{
	return (event->layout.fields & PERF_SAMPLE_READ) && (event->read_format & PERF_FORMAT_ID);
}

bool psym_assembler_needed(const struct psym_header *header)
{
	vector_for_each(event, &header->events)
		if (reads_counters(*event) || (*event)->defer_callchain || (*event)->off_cpu)
			return true;
	return false;
}

static bool add_count(struct psym_assembler *assembler, struct psym_record record, uint64_t id,
		      uint64_t count)
{
	const struct psym_event *sampler = record.event;
	record.event = table_pointer(&assembler->builder->events_by_id, id);
	if (!record.event)
		return true;
	// An inherited counter counts for each thread apart. The kernel numbers ids from 1.
	uint64_t key = sampler->inherit ? id ^ (uint64_t)(uint32_t)record.tid << 32 : id;
	uint64_t stored = table_number(&assembler->counts, key);
	record.read_period = count - (stored ? stored - 1 : 0);
	record.sampler = record.event == sampler ? NULL : sampler;
	return !record.read_period ||
	       (psym_table_set_number(&assembler->counts, key, add_saturated(count, 1)) &&
		vector_push(&assembler->ready, record));
}

// Takes a sample that has its whole chain.
static bool add_complete(struct psym_assembler *assembler, const struct psym_record *record)
{
	struct psym_sample sample;
	if (!reads_counters(record->event) ||
	    !psym_decode_sample(&assembler->builder->header, record, &sample))
		return vector_push(&assembler->ready, *record);
	const struct psym_words *words = &sample.counts;
	uint64_t format = record->event->read_format;
	size_t first = 1 + !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
		       !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	if (!(format & PERF_FORMAT_GROUP))
		return add_count(assembler, *record, word_at(words, first), word_at(words, 0));
	for (size_t i = first; i < words->count; i += format & PERF_FORMAT_LOST ? 3 : 2)
		if (!add_count(assembler, *record, word_at(words, i + 1), word_at(words, i)))
			return false;
	return true;
}

static uint8_t *allocate(struct psym_assembler *assembler, size_t size)
{
	if (!assembler->block || assembler->block_used + size > PSYM_BLOCK_SIZE) {
		psym_blocks_drop(assembler->blocks, assembler->block);
		assembler->block = psym_blocks_buffer(assembler->blocks);
		assembler->block_used = 0;
		if (!assembler->block)
			return NULL;
		assembler->block->lent = true;
	}
	assembler->block_used += size;
	return assembler->block->buffer + assembler->block_used - size;
}

static void store_word(uint8_t *to, uint64_t value, bool swap)
{
	value = swap ? __builtin_bswap64(value) : value;
	memcpy(to, &value, sizeof(value));
}

// Puts `frames` in place of the cookie. Without any, the marker goes too.
static bool complete(struct psym_assembler *assembler, const struct incomplete *sample,
		     struct psym_span frames)
{
	bool swap = assembler->builder->header.swap;
	const uint8_t *from = (const uint8_t *)sample->bytes->data + sample->start;
	size_t tail = sample->chain_offset + (size_t)sample->chain_count * 8, head = tail - 16;
	size_t added = frames.size ? 8 + frames.size : 0, tail_size = sample->record.size - tail;
	uint8_t *to = allocate(assembler, head + added + tail_size);
	if (!to)
		return false;
	memcpy(to, from, head);
	store_word(to + sample->chain_offset - 8, sample->chain_count - 2 + added / 8, swap);
	if (added) {
		store_word(to + head, PERF_CONTEXT_USER, swap);
		memcpy(to + head + 8, frames.data, frames.size);
	}
	memcpy(to + head + added, from + tail, tail_size);
	struct psym_record record = sample->record;
	record.data = to;
	record.size = (uint32_t)(head + added + tail_size);
	return add_complete(assembler, &record);
}

static bool add_incomplete(struct psym_assembler *assembler, const struct psym_record *record,
			   const struct psym_words *chain)
{
	struct waiting *waiting = table_pointer(&assembler->waiting, (uint32_t)record->tid);
	if (!waiting) {
		waiting = calloc(1, sizeof(*waiting));
		if (!waiting ||
		    !psym_table_set_pointer(&assembler->waiting, (uint32_t)record->tid, waiting)) {
			free(waiting);
			return false;
		}
	}
	struct incomplete sample = {
		.arrival = assembler->arrivals++,
		.cookie = word_at(chain, chain->count - 1),
		.record = *record,
		.bytes = &waiting->bytes,
		.start = waiting->bytes.size,
		.chain_offset = (uint32_t)(chain->data - record->data),
		.chain_count = chain->count,
	};
	buf_bytes(&waiting->bytes, record->data, record->size);
	return !waiting->bytes.failed && vector_push(&waiting->samples, sample);
}

// A thread's deferred frames end the wait of all its samples, also of those with another cookie.
static bool add_frames(struct psym_assembler *assembler, const struct psym_record *record)
{
	struct waiting *waiting = table_pointer(&assembler->waiting, (uint32_t)record->tid);
	if (!waiting)
		return true;
	struct psym_cursor cur = record_body(&assembler->builder->header, record);
	uint64_t cookie = cursor_u64(&cur);
	struct psym_span frames = cursor_array(&cur, cursor_u64(&cur), 8);
	vector_for_each(sample, &waiting->samples)
		if (!complete(assembler, sample,
			      sample->cookie == cookie ? frames : (struct psym_span){ 0 }))
			return false;
	waiting->samples.count = waiting->bytes.size = 0;
	return true;
}

bool psym_assembler_add(struct psym_assembler *assembler, const struct psym_record *record)
{
	if (record->type == PERF_RECORD_CALLCHAIN_DEFERRED)
		return add_frames(assembler, record);
	if (record->type != PERF_RECORD_SAMPLE)
		return vector_push(&assembler->ready, *record);
	struct psym_sample sample;
	if (!(record->event->defer_callchain || record->event->off_cpu) ||
	    !psym_decode_sample(&assembler->builder->header, record, &sample))
		return add_complete(assembler, record);
	if (record->event->off_cpu) {
		struct psym_record sleeper = *record;
		uint64_t ids = load_u64(sample.raw.data, assembler->builder->header.swap);
		sleeper.pid = (int32_t)(ids >> 32);
		sleeper.tid = (int32_t)ids;
		return add_complete(assembler, &sleeper);
	}
	if (!assembler->leaves_deferred && sample.chain.count >= 2 &&
	    word_at(&sample.chain, sample.chain.count - 2) == PERF_CONTEXT_USER_DEFERRED)
		return add_incomplete(assembler, record, &sample.chain);
	return add_complete(assembler, record);
}

bool psym_assembler_flush(struct psym_assembler *assembler)
{
	AUTO_VECTOR(struct incomplete) all = { 0 };
	table_for_each(slot, &assembler->waiting) {
		struct waiting *waiting = slot->pointer;
		vector_for_each(sample, &waiting->samples)
			if (!vector_push(&all, *sample))
				return false;
		waiting->samples.count = 0;
	}
	if (!psym_sort_by_key(all.data, all.count, sizeof(*all.data)))
		return false;
	vector_for_each(sample, &all)
		if (!complete(assembler, sample, (struct psym_span){ 0 }))
			return false;
	return true;
}

void psym_assembler_free(struct psym_assembler *assembler)
{
	table_for_each(slot, &assembler->waiting) {
		struct waiting *waiting = slot->pointer;
		vector_free(&waiting->samples);
		psym_buf_free(&waiting->bytes);
		free(waiting);
	}
	psym_table_free(&assembler->waiting);
	psym_table_free(&assembler->counts);
	vector_free(&assembler->ready);
	psym_blocks_drop(assembler->blocks, take_ptr(assembler->block));
}
