#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbols/jitdump.h"

// In two parts, as when it grows.
static bool read_dump(struct psym_jitdump *dump, struct psym_span bytes, bool timed)
{
	size_t first = psym_jitdump_whole_size(dump, span_slice(bytes, 0, bytes.size / 2));
	if (first) {
		assert(!psym_jitdump_add(dump, span_slice(bytes, 0, first), "input", NULL));
		assert(psym_jitdump_index(dump, timed));
	}
	struct psym_span rest = span_slice(bytes, first, bytes.size - first);
	return psym_ignore_error(NULL, psym_jitdump_add(dump, rest, "input", NULL)) &&
	       psym_jitdump_index(dump, timed);
}

static void check_dump(struct psym_span bytes, bool timed)
{
	CLEANUP(psym_jitdump_free) struct psym_jitdump dump = { 0 };
	if (!read_dump(&dump, bytes, timed))
		return;
	for (size_t i = 0; i < dump.events.count; i++) {
		const struct psym_jit_event *event = &dump.events.data[i];
		assert(!i || event[-1].time <= event->time);
		if (timed || !event->leaves)
			assert(psym_jit_table_find(&dump.table, event->start, i + 1).current == i);
	}
	vector_for_each(load, &dump.loads) {
		assert(!(*load)->code.size || (*load)->code.size == (*load)->size);
		const struct psym_jit_line *line =
			psym_jitdump_line_at(&dump, *load, (*load)->size - 1);
		assert(!line || !line->file || strlen(line->file) < bytes.size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	check_dump((struct psym_span){ data, size }, true);
	check_dump((struct psym_span){ data, size }, false);
	return 0;
}
