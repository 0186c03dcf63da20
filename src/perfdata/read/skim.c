// Scans a file a second time, with a source and blocks that the reader does not share.
#include "perfdata/read/skim.h"

enum { PIPE_HEADER_SIZE = 16 };

static bool visit_runs(const struct psym_header_builder *preamble,
		       const struct psym_scanned_chunk *stretch,
		       bool (*visit)(void *context, const struct psym_record *record),
		       void *context)
{
	struct psym_record record;
	vector_for_each(run, &stretch->runs) {
		for (const uint8_t *pos = run->pos; pos < run->end; pos += record.size) {
			header_builder_describe(preamble, pos,
						load_u16(pos + 6, preamble->header.swap), &record);
			if ((record.event || record.type != PERF_RECORD_SAMPLE) &&
			    !visit(context, &record))
				return false;
		}
	}
	return true;
}

struct psym_error *psym_skim(const struct psym_container *container,
			     struct psym_header_builder *preamble,
			     bool (*visit)(void *context, const struct psym_record *record),
			     void *context)
{
	const struct psym_header *header = &preamble->header;
	const struct psym_part *part = container->parts.data[0];
	const struct psym_input *stored = &part->source.stored.input;
	if (!part->file.bytes.size)
		return NULL;
	uint64_t limit = part->file.bytes.size;
	if (!header->streamed && !header->interrupted)
		limit = min_u64(limit, add_saturated(header->data_offset, header->data_size));
	struct psym_source source = { .stored.input = {
					      .kind = PSYM_INPUT_FILE,
					      .name = stored->name,
					      .file = &part->file,
					      .limit = limit,
					      .end_offset = min_u64(header->streamed ?
									    PIPE_HEADER_SIZE :
									    header->data_offset,
								    limit),
				      } };
	struct psym_blocks blocks = { PTHREAD_MUTEX_INITIALIZER };
	struct psym_reader_stats stats = { 0 };
	struct psym_scanner scanner = { preamble, &blocks, &stats, .header_closed = true };
	struct psym_scanned_chunk stretch = { 0 };
	struct psym_error *err = NULL;
	for (bool wanted = true; wanted && !err && !source.ended;) {
		err = psym_scan_step(&scanner, &source, &stretch);
		wanted = visit_runs(preamble, &stretch, visit, context);
		psym_scanned_chunk_clear(&stretch, &blocks);
	}
	psym_scanned_chunk_free(&stretch, &blocks);
	psym_source_close(&source, &blocks);
	psym_blocks_free(&blocks);
	return err;
}
