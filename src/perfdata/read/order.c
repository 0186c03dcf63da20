// Admits chunks to the queue, and raises the time up to which records may leave it.
#include "perfdata/read/order.h"

// How many runs may wait for a round to end: 640 MiB of them.
enum { RUN_LIMIT = 1 << 24 };

void psym_order_init(struct psym_order *order, struct psym_chunk_queue *chunks,
		     struct psym_queue *queue, struct psym_reader_stats *stats,
		     const struct psym_diag *diag)
{
	*order = (struct psym_order){
		.chunks = chunks, .queue = queue, .stats = stats, .diag = diag
	};
}

static void relieve_queue(struct psym_order *order)
{
	const struct psym_queue *queue = order->queue;
	if (queue->buffer_count < PSYM_BUFFER_LIMIT && queue->heap.count < RUN_LIMIT)
		return;
	order->limit = UINT64_MAX;
	if (!order->warned_of_overflow)
		psym_warn(order->diag,
			  "%s: too many records wait to be sorted; some may come out of order",
			  queue->builder->header.path);
	order->warned_of_overflow = true;
}

static struct psym_error *admit(struct psym_order *order, struct psym_scanned_chunk *chunk)
{
	struct psym_queue *queue = order->queue;
	if (chunk->err)
		return take_ptr(chunk->err);
	if (!psym_queue_add(queue, chunk->runs.data, chunk->runs.count, chunk->latest))
		return psym_out_of_memory();
	chunk->runs.count = 0;
	if (order->hooks.map && !psym_preview_show(&chunk->preview, queue->builder, &order->hooks))
		return psym_out_of_memory();
	order->stats->bytes_read += chunk->stored_size;
	order->limit = chunk->floor;
	if (chunk->ends_round && queue->latest) {
		order->limit = order->next_limit;
		order->next_limit = queue->latest;
	}
	relieve_queue(order);
	return NULL;
}

struct psym_error *psym_order_take(struct psym_order *order, struct psym_record *records,
				   size_t max, size_t *ret_count)
{
	size_t count = 0;
	for (;;) {
		count += psym_queue_take(order->queue, order->limit, records + count, max - count);
		if (count == max || order->has_all)
			break;
		struct psym_scanned_chunk *chunk;
		struct psym_error *err = psym_chunk_queue_take(order->chunks, &chunk);
		if (err)
			return err;
		if (!chunk)
			break;
		err = admit(order, chunk);
		order->has_all = chunk->last;
		psym_chunk_queue_give_back(order->chunks, chunk);
		if (err)
			return err;
	}
	*ret_count = count;
	return NULL;
}
