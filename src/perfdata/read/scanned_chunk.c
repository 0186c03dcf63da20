#include "perfdata/read/scanned_chunk.h"

void psym_scanned_chunk_clear(struct psym_scanned_chunk *stretch, struct psym_blocks *blocks)
{
	vector_for_each(run, &stretch->runs)
		psym_blocks_drop(blocks, run->block);
	psym_error_free(stretch->err);
	*stretch =
		(struct psym_scanned_chunk){ .runs = stretch->runs, .preview = stretch->preview };
	stretch->runs.count = stretch->preview.maps.size = stretch->preview.glimpses.count = 0;
}

void psym_scanned_chunk_free(struct psym_scanned_chunk *stretch, struct psym_blocks *blocks)
{
	psym_scanned_chunk_clear(stretch, blocks);
	vector_free(&stretch->runs);
	psym_buf_free(&stretch->preview.maps);
	vector_free(&stretch->preview.glimpses);
}
