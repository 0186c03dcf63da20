#include "perfdata/stretch.h"

void psym_stretch_clear(struct psym_stretch *stretch, struct psym_blocks *blocks)
{
	vector_for_each(run, &stretch->runs)
		psym_blocks_drop(blocks, run->block);
	psym_error_free(stretch->err);
	*stretch = (struct psym_stretch){ .runs = stretch->runs, .preview = stretch->preview };
	stretch->runs.count = stretch->preview.maps.size = stretch->preview.glimpses.count = 0;
}

void psym_stretch_free(struct psym_stretch *stretch, struct psym_blocks *blocks)
{
	psym_stretch_clear(stretch, blocks);
	vector_free(&stretch->runs);
	psym_buf_free(&stretch->preview.maps);
	vector_free(&stretch->preview.glimpses);
}
