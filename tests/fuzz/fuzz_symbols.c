// An ELF file's symbols, PLT stubs, mapping symbols and relocations, and the demangling of its
// names.
#include <assert.h>

#include "demangle/demangle.h"
#include "disasm/regions.h"
#include "fuzz/fuzz.h"
#include "output/annotate/targets.h"
#include "symbols/plt.h"

static bool check_symbol(void *context, const struct psym_symbol *symbol)
{
	const struct psym_elf_symbols *symbols = context;
	struct psym_symbol found;
	assert(symbol->start < symbol->end);
	if (psym_elf_symbols_find(symbols, symbol->end, &found))
		assert(found.start <= symbol->end && symbol->end < found.end);
	return true;
}

static bool demangle_symbol(void *context, const struct psym_symbol *symbol)
{
	AUTO_BUF text = { 0 };
	psym_demangle(&text, symbol->name, PSYM_DEMANGLE_FULL);
	return check_symbol(context, symbol);
}

static void read_as_user(const struct psym_elf *elf)
{
	CLEANUP(psym_elf_symbols_free) struct psym_elf_symbols symbols = { 0 };
	psym_error_free(psym_elf_symbols_load(elf, NULL, 0, &symbols));
	psym_elf_symbols_each(&symbols, demangle_symbol, &symbols);
	CLEANUP(psym_plt_free) struct psym_plt plt = { 0 };
	psym_error_free(psym_plt_load(&plt, elf, &symbols));
	vector_for_each(stub, &plt.stubs.symbols)
		assert(strlen(stub->name) >= 4);
}

static void read_as_kernel(const struct psym_elf *elf)
{
	CLEANUP(psym_elf_symbols_free) struct psym_elf_symbols symbols = { 0 };
	psym_error_free(psym_elf_symbols_load(elf, elf, PSYM_SYMBOLS_KERNEL, &symbols));
	uint64_t end = 0;
	vector_for_each(symbol, &symbols.table.symbols) {
		assert(end <= symbol->start && symbol->start < symbol->end);
		end = symbol->end;
	}
	psym_elf_symbol_value(elf, "_text", &end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	psym_error_free(
		psym_elf_open_memory("input", (struct psym_span){ data, size }, NULL, &elf));
	if (!elf)
		return 0;
	read_as_user(elf);
	read_as_kernel(elf);
	struct psym_regions regions = { 0 };
	CLEANUP(psym_link_data_free) struct psym_link_data links = { 0 };
	bool loaded = psym_regions_load(&regions, elf) && psym_link_data_load(&links, elf);
	vector_free(&regions.starts);
	return loaded ? 0 : -1;
}
