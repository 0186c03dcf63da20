#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbols/perf_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_jit_table_free) struct psym_jit_table table = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		psym_perf_map_read(&table, (struct psym_span){ data, size }, "input", NULL);
	for (size_t i = 0; !err && i < table.entries.count; i++) {
		const struct psym_jit_entry *entry = &table.entries.data[i];
		assert(psym_jit_table_find(&table, entry->start, i + 1).current == i);
		assert(psym_jit_table_find(&table, entry->end - 1, i).next == i);
	}
	return 0;
}
