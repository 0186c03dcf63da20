// Joins the reader's stages: container, input, scan, chunk queue, order with its queue, assembler.
#include "perfdata/read/reader.h"

#include <inttypes.h>

#include "perfdata/read/assemble.h"
#include "perfdata/read/order.h"

struct psym_reader {
	struct psym_header_builder builder;
	struct psym_reader_stats stats;
	struct psym_blocks blocks;
	struct psym_container container;
	struct psym_scanner scanner;
	struct psym_part_scheduler scheduler;
	struct psym_chunk_queue chunks;
	struct psym_queue queue;
	struct psym_order order;
	struct psym_assembler assembler;
	bool assembles, finished;
	size_t next_ready; // in the assembler's results
	uint64_t delivered;
};

struct psym_error *psym_reader_open(const struct psym_input_location *location,
				    const struct psym_diag *diag, struct psym_reader **ret)
{
	CLEANUP(psym_reader_close_guard) struct psym_reader *reader = calloc(1, sizeof(*reader));
	if (!reader) {
		psym_close_guard(&location->fd);
		return psym_out_of_memory();
	}
	psym_blocks_init(&reader->blocks);
	psym_scanner_init(&reader->scanner, &reader->builder, &reader->blocks, &reader->stats,
			  diag);
	reader->scanner.announces = location->delivery.announced;
	psym_part_scheduler_init(&reader->scheduler, &reader->container, &reader->scanner);
	psym_chunk_queue_init(&reader->chunks, &reader->scheduler);
	psym_queue_init(&reader->queue, &reader->builder, &reader->blocks);
	psym_order_init(&reader->order, &reader->chunks, &reader->queue, &reader->stats, diag);
	psym_assembler_init(&reader->assembler, &reader->builder, &reader->blocks);
	reader->assembler.leaves_deferred = location->delivery.unjoined;

	struct psym_error *err =
		psym_container_open(&reader->container, location, &reader->scanner);
	if (err)
		return err;
	// Where only samples have times, sorting them would part them from their maps.
	const struct psym_header *header = &reader->builder.header;
	reader->builder.unordered = location->delivery.unsorted ||
				    (!header->streamed && !header->events.data[0]->sample_id_all);
	if ((err = psym_chunk_queue_start(&reader->chunks)) ||
	    (err = psym_header_builder_finish(&reader->builder)))
		return err;
	reader->stats.bytes_total = reader->container.size;
	reader->assembles = psym_assembler_needed(&reader->builder.header);
	*ret = take_ptr(reader);
	return NULL;
}

void psym_reader_close(struct psym_reader *reader)
{
	if (!reader)
		return;
	psym_assembler_free(&reader->assembler);
	psym_queue_clear(&reader->queue);
	psym_chunk_queue_free(&reader->chunks);
	psym_part_scheduler_free(&reader->scheduler);
	psym_container_close(&reader->container, &reader->blocks);
	psym_blocks_drop(&reader->blocks, reader->scanner.copies);
	psym_blocks_free(&reader->blocks);
	psym_header_builder_free(&reader->builder);
	free(reader);
}

const struct psym_header *psym_reader_header(const struct psym_reader *reader)
{
	return &reader->builder.header;
}

const struct psym_reader_stats *psym_reader_stats(const struct psym_reader *reader)
{
	return &reader->stats;
}

// Fills the assembler's results, unless the records run out. `scratch` has room for `max`.
static struct psym_error *assemble_more(struct psym_reader *reader, struct psym_record *scratch,
					size_t max)
{
	struct psym_assembler *assembler = &reader->assembler;
	assembler->ready.count = reader->next_ready = 0;
	for (size_t count = 1; count && !assembler->ready.count;) {
		psym_blocks_stamp(&reader->blocks, reader->delivered);
		struct psym_error *err = psym_order_take(&reader->order, scratch, max, &count);
		if (err)
			return err;
		for (size_t i = 0; i < count; i++)
			if (!psym_assembler_add(assembler, &scratch[i]))
				return psym_out_of_memory();
		if (!count && order_is_drained(&reader->order) && !psym_assembler_flush(assembler))
			return psym_out_of_memory();
	}
	return NULL;
}

static struct psym_error *take_assembled(struct psym_reader *reader, struct psym_record *records,
					 size_t max, size_t *ret_count)
{
	const struct psym_assembler *assembler = &reader->assembler;
	if (reader->next_ready == assembler->ready.count) {
		struct psym_error *err = assemble_more(reader, records, max);
		if (err)
			return err;
	}
	*ret_count = min_u64(max, assembler->ready.count - reader->next_ready);
	for (size_t i = 0; i < *ret_count; i++)
		records[i] = assembler->ready.data[reader->next_ready++];
	return NULL;
}

static void finish(struct psym_reader *reader)
{
	uint64_t unusable = reader->stats.unusable_samples;
	if (unusable && !reader->finished && !reader->scanner.warned_of_damage)
		psym_warn(reader->scanner.diag,
			  "%s: %" PRIu64
			  " of its samples are damaged or of an unknown event, and are skipped",
			  reader->builder.header.path, unusable);
	reader->finished = true;
}

struct psym_error *psym_reader_take(struct psym_reader *reader, struct psym_record *records,
				    size_t max, size_t *ret_count)
{
	size_t count = 0;
	struct psym_error *err = reader->assembles ?
					 take_assembled(reader, records, max, &count) :
					 psym_order_take(&reader->order, records, max, &count);
	if (err)
		return err;
	reader->delivered += count;
	if (reader->next_ready == reader->assembler.ready.count)
		psym_blocks_stamp(&reader->blocks, reader->delivered);
	if (!count && order_is_drained(&reader->order))
		finish(reader);
	*ret_count = count;
	return NULL;
}

bool psym_reader_finished(const struct psym_reader *reader)
{
	return reader->finished;
}

void psym_reader_scan(struct psym_reader *reader)
{
	psym_chunk_queue_supply(&reader->chunks);
}

bool psym_reader_scan_ahead(struct psym_reader *reader)
{
	return psym_chunk_queue_work_ahead(&reader->chunks);
}

struct psym_error *psym_reader_read(struct psym_reader *reader, struct psym_record *records,
				    size_t max, size_t *ret_count)
{
	struct psym_error *err;
	while (!(err = psym_reader_take(reader, records, max, ret_count)) && !*ret_count &&
	       !reader->finished)
		psym_reader_scan(reader);
	return err;
}

struct skim {
	const struct psym_header_builder *builder;
	bool (*visit)(void *context, const struct psym_record *record);
	void *context;
};

static bool skim_chunk(void *context, const struct psym_scanned_chunk *chunk)
{
	const struct skim *skim = context;
	struct psym_record record;
	vector_for_each(run, &chunk->runs) {
		for (const uint8_t *pos = run->pos; pos < run->end; pos += record.size) {
			// A mapped file can be rewritten after the scan has checked a size.
			uint16_t size = load_u16(pos + 6, skim->builder->header.swap);
			if (size < PERF_RECORD_HEADER_SIZE || size > run->end - pos)
				break;
			header_builder_describe(skim->builder, pos, size, &record);
			if ((record.event || record.type != PERF_RECORD_SAMPLE) &&
			    !skim->visit(skim->context, &record))
				return false;
		}
	}
	return true;
}

struct psym_error *psym_reader_skim(struct psym_reader *reader,
				    bool (*visit)(void *context, const struct psym_record *record),
				    void *context)
{
	struct psym_input records = reader->container.parts.data[0]->records;
	struct skim skim = { &reader->builder, visit, context };
	return records.kind == PSYM_INPUT_FILE ?
		       psym_scan_aside(&reader->builder, records, skim_chunk, &skim) :
		       NULL;
}

void psym_reader_stop(struct psym_reader *reader)
{
	const struct psym_byte_source *source = reader->container.source;
	reader->scanner.stopped = true;
	if (source && source->stop)
		source->stop(source->context);
}

void psym_reader_set_preload_hooks(struct psym_reader *reader,
				   const struct psym_preload_hooks *hooks)
{
	reader->order.hooks = *hooks;
}

void psym_reader_release(struct psym_reader *reader, uint64_t count)
{
	psym_blocks_release(&reader->blocks, count);
}
