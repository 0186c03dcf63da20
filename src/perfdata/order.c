#include "perfdata/order.h"

// What may wait in memory for a round to end: 2 GiB of buffers, or 640 MiB for the runs.
enum { BUFFER_LIMIT = 2048, RUN_LIMIT = 1 << 24 };

static struct psym_source *source_at(const struct psym_order *order, size_t index)
{
	return &order->container->parts.data[index]->source;
}

static struct psym_error *scan_rounds(struct psym_order *order, bool *ret_round_ended)
{
	struct psym_error *err =
		psym_scan_step(order->scanner, source_at(order, 0), ret_round_ended);
	uint64_t latest = order->scanner->queue->latest;
	order->limit = 0;
	if (*ret_round_ended && latest && order->container->parts.count == 1) {
		order->limit = order->next_limit;
		order->next_limit = latest;
	}
	return err;
}

struct psym_error *psym_order_start(struct psym_order *order)
{
	struct psym_scanner *scanner = order->scanner;
	const struct psym_header *header = &scanner->preamble->header;
	// Where only samples have times, sorting them would part them from their maps.
	scanner->queue->unordered = !header->streamed && !header->events.data[0]->sample_id_all;
	struct psym_error *err = NULL;
	for (bool round_ended = false; !err && !round_ended && !source_at(order, 0)->ended &&
				       !scanner->stats->records[PERF_RECORD_SAMPLE] &&
				       scanner->queue->blocks->buffer_count < BUFFER_LIMIT;)
		err = scan_rounds(order, &round_ended);
	scanner->header_closed = true;
	return err;
}

// Scans a copy of a source that has not been started, and keeps only the times.
static struct psym_error *survey_source(const struct psym_order *order, struct psym_source source,
					struct psym_survey *survey)
{
	struct psym_queue *real = order->scanner->queue;
	struct psym_queue queue = { .preamble = real->preamble,
				    .blocks = real->blocks,
				    .unordered = real->unordered };
	struct psym_reader_stats stats = { 0 };
	struct psym_scanner scanner = { order->scanner->preamble, &queue, &stats,
					.header_closed = true };
	struct psym_error *err = NULL;
	for (bool round_ended; !err && !source.ended;) {
		err = psym_scan_step(&scanner, &source, &round_ended);
		if (!err && !vector_push(&survey->floors, queue_earliest(&queue)))
			err = psym_out_of_memory();
		psym_queue_clear(&queue);
	}
	psym_source_close(&source, queue.blocks);
	uint64_t *floors = survey->floors.data;
	for (size_t i = survey->floors.count; i > 1; i--)
		floors[i - 2] = min_u64(floors[i - 2], floors[i - 1]);
	return err;
}

static struct psym_error *survey_all(struct psym_order *order)
{
	size_t count = order->container->parts.count;
	order->surveys = calloc(count, sizeof(*order->surveys));
	if (!order->surveys)
		return psym_out_of_memory();
	struct psym_error *err = NULL;
	for (size_t i = 1; !err && i < count; i++)
		err = survey_source(order, *source_at(order, i), &order->surveys[i]);
	return err;
}

static uint64_t floor_of(const struct psym_survey *survey)
{
	return survey->step < survey->floors.count ? survey->floors.data[survey->step] : UINT64_MAX;
}

// The thread's file that is furthest behind, or 0 if all have ended.
static size_t find_laggard(const struct psym_order *order)
{
	size_t laggard = 0;
	for (size_t i = 1; i < order->container->parts.count; i++)
		if (!source_at(order, i)->ended &&
		    (!laggard || floor_of(&order->surveys[i]) < floor_of(&order->surveys[laggard])))
			laggard = i;
	return laggard;
}

static struct psym_error *scan_threads(struct psym_order *order)
{
	struct psym_error *err = order->surveys ? NULL : survey_all(order);
	if (err)
		return err;
	size_t laggard = find_laggard(order);
	if (laggard) {
		bool round_ended;
		order->surveys[laggard].step++;
		err = psym_scan_step(order->scanner, source_at(order, laggard), &round_ended);
		laggard = find_laggard(order);
	}
	order->ended = !laggard;
	order->limit = laggard ? floor_of(&order->surveys[laggard]) : UINT64_MAX;
	return err;
}

static void relieve_queue(struct psym_order *order)
{
	const struct psym_queue *queue = order->scanner->queue;
	if (queue->blocks->buffer_count < BUFFER_LIMIT && queue->heap.count < RUN_LIMIT)
		return;
	order->limit = UINT64_MAX;
	if (!order->warned_of_overflow)
		psym_warn(order->scanner->diag,
			  "%s: too many records wait to be sorted; some may come out of order",
			  queue->preamble->header.path);
	order->warned_of_overflow = true;
}

static struct psym_error *scan_more(struct psym_order *order)
{
	bool round_ended;
	struct psym_error *err = source_at(order, 0)->ended ? scan_threads(order) :
							      scan_rounds(order, &round_ended);
	relieve_queue(order);
	return err;
}

struct psym_error *psym_order_take(struct psym_order *order, struct psym_record *records,
				   size_t max, size_t *ret_count)
{
	bool may_wait = source_at(order, 0)->stored.input.kind == PSYM_INPUT_PIPE;
	size_t count = 0;
	for (;;) {
		count += psym_queue_take(order->scanner->queue, order->limit, records + count,
					 max - count);
		if (count == max || order->ended || (count && may_wait))
			break;
		struct psym_error *err = scan_more(order);
		if (err)
			return err;
	}
	*ret_count = count;
	return NULL;
}

void psym_order_free(struct psym_order *order)
{
	for (size_t i = 0; order->surveys && i < order->container->parts.count; i++)
		vector_free(&order->surveys[i].floors);
	free(take_ptr(order->surveys));
}
