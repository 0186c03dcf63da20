// A binary heap of sorted runs, merged by time.
#include "perfdata/read/queue.h"

void psym_queue_init(struct psym_queue *queue, const struct psym_header_builder *builder,
		     struct psym_blocks *blocks)
{
	*queue = (struct psym_queue){ .builder = builder, .blocks = blocks };
}

static bool precedes(const struct psym_run *a, const struct psym_run *b)
{
	return a->time < b->time || (a->time == b->time && a->arrival < b->arrival);
}

static void insert(struct psym_queue *queue, struct psym_run run)
{
	run.arrival = queue->arrivals++;
	queue->buffer_count += !run.block->queued_runs++ && !run.block->file;
	struct psym_run *heap = queue->heap.data;
	size_t at = queue->heap.count++;
	for (; at && precedes(&run, &heap[(at - 1) / 2]); at = (at - 1) / 2)
		heap[at] = heap[(at - 1) / 2];
	heap[at] = run;
}

bool psym_queue_add(struct psym_queue *queue, const struct psym_run *runs, size_t count,
		    uint64_t latest)
{
	if (!vector_reserve(&queue->heap, count))
		return false;
	for (size_t i = 0; i < count; i++)
		insert(queue, runs[i]);
	queue->latest = max_u64(queue->latest, latest);
	return true;
}

static void let_go(struct psym_queue *queue, struct psym_block *block)
{
	queue->buffer_count -= !--block->queued_runs && !block->file;
	psym_blocks_drop(queue->blocks, block);
}

// The earlier of the two children of `at`, or 0 if it has none.
static size_t first_child(const struct psym_queue *queue, size_t at)
{
	size_t child = 2 * at + 1;
	if (child + 1 >= queue->heap.count)
		return child < queue->heap.count ? child : 0;
	return child + precedes(&queue->heap.data[child + 1], &queue->heap.data[child]);
}

static void replace_top(struct psym_queue *queue, struct psym_run run)
{
	struct psym_run *heap = queue->heap.data;
	size_t at = 0;
	for (size_t child; (child = first_child(queue, at)) && precedes(&heap[child], &run);
	     at = child)
		heap[at] = heap[child];
	heap[at] = run;
}

// The last time up to which the top run comes before all the others.
static uint64_t lead_of_top(const struct psym_queue *queue)
{
	const struct psym_run *heap = queue->heap.data, *rival = &heap[first_child(queue, 0)];
	return rival == heap ? UINT64_MAX : rival->time - (rival->arrival < heap->arrival);
}

static size_t take_from_run(const struct psym_queue *queue, struct psym_run *run, uint64_t limit,
			    struct psym_record *restrict records, size_t max)
{
	const uint8_t *pos = run->pos;
	size_t count = 0;
	while (count < max && pos < run->end) {
		// The sizes were checked when the run was made, but a mapped file can be rewritten.
		size_t left = (size_t)(run->end - pos);
		size_t size = left < PERF_RECORD_HEADER_SIZE ?
				      0 :
				      load_u16(pos + 6, queue->builder->header.swap);
		if (unlikely(size < PERF_RECORD_HEADER_SIZE || size > left)) {
			pos = run->end;
			break;
		}
		struct psym_record *record = &records[count];
		header_builder_describe(queue->builder, pos, (uint32_t)size, record);
		if (header_builder_sort_time(queue->builder, record) > limit) {
			run->time = record->time;
			break;
		}
		prefetch_records(pos, size);
		pos += size;
		count += record->event || record->type != PERF_RECORD_SAMPLE;
	}
	run->pos = pos;
	return count;
}

size_t psym_queue_take(struct psym_queue *queue, uint64_t limit, struct psym_record *records,
		       size_t max)
{
	size_t count = 0;
	while (count < max && queue->heap.count && queue->heap.data[0].time <= limit) {
		struct psym_run run = queue->heap.data[0];
		run.block->lent = true;
		count += take_from_run(queue, &run, min_u64(limit, lead_of_top(queue)),
				       records + count, max - count);
		if (run.pos == run.end) {
			let_go(queue, run.block);
			run = queue->heap.data[--queue->heap.count];
		}
		replace_top(queue, run);
	}
	if (!queue->heap.count)
		queue->latest = 0;
	return count;
}

void psym_queue_clear(struct psym_queue *queue)
{
	vector_for_each(run, &queue->heap)
		let_go(queue, run->block);
	vector_free(&queue->heap);
	queue->latest = 0;
}
