#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_perf_map_free) struct psym_perf_map map = { 0 };
	struct psym_span text = { data, size };
	for (size_t part = 0, done = 0; part < 3; part++) {
		size_t length = part < 2 ? size / 3 : size - done;
		assert(psym_perf_map_add(&map, span_slice(text, done, length)));
		assert(psym_perf_map_mark(&map, 10 * part));
		assert(!psym_perf_map_index(&map, "input", NULL));
		done += length;
	}
	for (size_t i = 0; i < map.table.entries.count; i++) {
		const struct psym_jit_entry *entry = &map.table.entries.data[i];
		assert(psym_jit_table_find(&map.table, entry->start, i + 1).current == i);
		assert(psym_jit_table_find(&map.table, entry->end - 1, i).next == i);
		struct psym_perf_map_match match = psym_perf_map_find(&map, entry->start, i % 30);
		assert(match.candidates.count && match.from <= i % 30 && i % 30 <= match.until);
	}
	return 0;
}
