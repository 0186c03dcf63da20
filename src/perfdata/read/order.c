#include "perfdata/read/order.h"

// How many runs may wait for a round to end: 640 MiB of them.
enum { RUN_LIMIT = 1 << 24 };

static void relieve_queue(struct psym_order *order)
{
	const struct psym_queue *queue = order->queue;
	if (queue->buffer_count < PSYM_BUFFER_LIMIT && queue->heap.count < RUN_LIMIT)
		return;
	order->limit = UINT64_MAX;
	if (!order->warned_of_overflow)
		psym_warn(order->diag,
			  "%s: too many records wait to be sorted; some may come out of order",
			  queue->preamble->header.path);
	order->warned_of_overflow = true;
}

static struct psym_error *admit(struct psym_order *order, struct psym_scanned_chunk *stretch)
{
	struct psym_queue *queue = order->queue;
	if (stretch->err)
		return take_ptr(stretch->err);
	if (!psym_queue_add(queue, stretch->runs.data, stretch->runs.count, stretch->latest))
		return psym_out_of_memory();
	stretch->runs.count = 0;
	if (order->onlooker.map &&
	    !psym_preview_show(&stretch->preview, queue->preamble, &order->onlooker))
		return psym_out_of_memory();
	order->stats->bytes_read += stretch->stored_size;
	order->limit = stretch->floor;
	if (stretch->ends_round && queue->latest) {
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
		struct psym_scanned_chunk *stretch;
		struct psym_error *err = psym_chunk_queue_take(order->backlog, &stretch);
		if (err)
			return err;
		if (!stretch)
			break;
		err = admit(order, stretch);
		order->has_all = stretch->last;
		psym_chunk_queue_give_back(order->backlog, stretch);
		if (err)
			return err;
	}
	*ret_count = count;
	return NULL;
}
