// Go's table in an ELF file, which may have no section headers.
#include <assert.h>

#include "fuzz/fuzz.h"
#include "symbols/go_table.h"

static void check_address(const struct psym_go_table *table, uint64_t elf_addr)
{
	struct psym_go_function function;
	if (!psym_go_function_at(table, elf_addr, &function))
		return;
	assert(function.start <= elf_addr && elf_addr < function.end && *function.name);
	uint32_t size;
	if (psym_go_frame_size(table, &function, elf_addr, &size))
		assert(size <= INT32_MAX);
	struct psym_go_position positions[8];
	size_t count =
		psym_go_positions(table, &function, elf_addr, positions, ARRAY_SIZE(positions));
	assert(!count || positions[count - 1].function == function.name);
	for (size_t i = 0; i < count; i++)
		assert(strlen(positions[i].function) &&
		       (!positions[i].file || strlen(positions[i].file) < SIZE_MAX));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	psym_error_free(
		psym_elf_open_memory("input", (struct psym_span){ data, size }, NULL, &elf));
	struct psym_go_table table;
	if (!elf || !psym_go_table_load(elf, &table))
		return 0;
	for (size_t i = 0; i < min_u64(table.function_count, 64); i++) {
		struct psym_go_function function;
		if (!psym_go_function_by_index(&table, i, &function))
			continue;
		for (uint64_t inside = 0; inside < 32; inside += 3)
			check_address(&table, function.start + inside);
		check_address(&table, function.end - 1);
	}
	return 0;
}
