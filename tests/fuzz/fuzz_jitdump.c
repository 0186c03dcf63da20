#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbols/jitdump.h"

static void read_dump(struct psym_span bytes, bool timed)
{
	CLEANUP(psym_jitdump_free) struct psym_jitdump dump = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_jitdump_read(&dump, bytes, "input", NULL);
	if (!err)
		err = psym_jitdump_index(&dump, timed);
	if (err)
		return;
	for (size_t i = 0; i < dump.events.count; i++) {
		const struct psym_jit_event *event = &dump.events.data[i];
		if (timed || !event->leaves)
			assert(psym_jit_table_find(&dump.table, event->start, i + 1).current == i);
	}
	vector_for_each(load, &dump.loads) {
		uint64_t last = load->offset + load->code.size - 1;
		assert(last < bytes.size && psym_jitdump_load_at(&dump, last) == load);
		const struct psym_jit_line *line = psym_jitdump_line_at(&dump, last);
		assert(!line || !line->file || strlen(line->file) < bytes.size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	read_dump((struct psym_span){ data, size }, true);
	read_dump((struct psym_span){ data, size }, false);
	return 0;
}
