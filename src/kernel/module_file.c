// Places a module file's sections, by the loader's rules or by the symbols in kallsyms.
#include "kernel/module_file.h"

// Each costs a pass over the module's listing, and is needed only where the loader surprises us.
enum { MAX_SEARCHES = 32 };

struct psym_error *psym_module_file_load(struct psym_module_file *file, const struct psym_elf *elf)
{
	if (elf->type != ET_REL)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a kernel module", elf->path);
	if (!vector_reserve(&file->sections, elf->section_count + 1))
		return psym_out_of_memory();
	struct psym_error *err =
		psym_elf_symbols_load(elf, NULL, PSYM_SYMBOLS_KERNEL, &file->symbols);
	if (!err)
		file->elf = elf;
	return err;
}

void psym_module_file_free(struct psym_module_file *file)
{
	psym_elf_symbols_free(&file->symbols);
	vector_free(&file->sections);
	*file = (struct psym_module_file){ 0 };
}

static bool is_code(const struct psym_section *section)
{
	return (section->flags & SHF_ALLOC) && (section->flags & SHF_EXECINSTR) &&
	       section->size <= UINT32_MAX;
}

static uint64_t aligned(uint64_t addr, const struct psym_section *section)
{
	uint64_t alignment = max_u64(section->alignment, 1);
	return addr + (alignment - addr % alignment) % alignment;
}

static void place(struct psym_module_file *file, size_t index, uint64_t start)
{
	uint64_t end = start + file->elf->sections[index].size;
	if (start < end)
		file->sections.data[file->sections.count++] =
			(struct psym_placed_section){ start, end, (uint32_t)index };
}

// The loader fills these with as many stubs as the relocations need.
static bool is_resized(const struct psym_section *section)
{
	static const char *const names[] = { ".plt",	      ".got",
					     ".got.plt",      ".stubs",
					     ".ftrace.tramp", ".text.ftrace_trampoline",
					     ".plt.idx",      ".ftrace_trampoline" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(section->name, names[i]))
			return true;
	return false;
}

// A kernel that cannot unload modules drops their exit code with their init code.
static bool keeps_exit_code(const struct psym_elf *elf)
{
	struct psym_span info = psym_elf_section_data(elf, psym_elf_section(elf, ".modinfo"));
	return info.size && memmem(info.data, info.size, " mod_unload ", strlen(" mod_unload "));
}

// On s390 the module's GOT and PLT come first, and the recorder moves the map's start to .text.
static size_t first_section(const struct psym_elf *elf, const struct psym_kernel_facts *facts,
			    uint64_t start)
{
	if (elf->machine != EM_S390)
		return 0;
	bool left_alone = facts->version && facts->version < linux_version(4, 9) && !(start % 4096);
	size_t index = 0;
	while (index < elf->section_count &&
	       (left_alone || strcmp(elf->sections[index].name, ".text") != 0))
		index++;
	return index;
}

// Code comes first in a module's memory, in the order of the file, both before and since 6.4.
void psym_module_file_lay_out(struct psym_module_file *file, const struct psym_kernel_facts *facts,
			      uint64_t start)
{
	const struct psym_elf *elf = file->elf;
	bool keeps_exit = keeps_exit_code(elf);
	file->sections.count = 0;
	uint64_t addr = start;
	for (size_t i = first_section(elf, facts, start); i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (!is_code(section))
			continue;
		bool init = starts_with(section->name, ".init");
		// Some ppc64 kernels keep the init code among the rest.
		if (is_resized(section) || (init && elf->machine == EM_PPC64) ||
		    (!keeps_exit && starts_with(section->name, ".exit")))
			return;
		if (init)
			continue;
		uint64_t next = addr == start ? start : aligned(addr, section);
		if (next < addr || next + section->size < next)
			return;
		place(file, i, next);
		addr = next + section->size;
	}
}

struct psym_symbol_range psym_module_file_symbols(const struct psym_module_file *file, size_t index)
{
	const struct psym_symbol *all = file->symbols.table.symbols.data;
	size_t count = file->symbols.table.symbols.count;
	if (!count || !index)
		return (struct psym_symbol_range){ 0 };
	return (struct psym_symbol_range){
		all + count_keys_up_to(all, count, sizeof(*all), relocatable_addr(index, 0) - 1),
		all + count_keys_up_to(all, count, sizeof(*all),
				       relocatable_addr(index + 1, 0) - 1),
	};
}

// Whether the listing has every symbol of the section, if that starts at `listed_start`.
static bool fits(const struct psym_module_file *file, const struct psym_module_listing *listing,
		 size_t index, uint64_t listed_start)
{
	struct psym_symbol_range range = psym_module_file_symbols(file, index);
	bool named = false;
	for (const struct psym_symbol *piece = range.first; piece != range.end; piece++) {
		struct psym_symbol symbol = *piece;
		psym_elf_symbols_find(&file->symbols, piece->start, &symbol);
		uint64_t addr = listed_start + (symbol.start - relocatable_addr(index, 0));
		if (psym_kallsyms_has(listing->kallsyms, listing->part, addr, symbol.name))
			named = true;
		else if (!psym_kallsyms_has(listing->kallsyms, listing->part, addr, NULL))
			return false;
	}
	return named;
}

// Static functions can share a name, so this tries more than one symbol.
static bool search(const struct psym_module_file *file, const struct psym_module_listing *listing,
		   size_t index, unsigned int *searches, uint64_t *ret)
{
	struct psym_symbol_range range = psym_module_file_symbols(file, index);
	for (size_t i = 0; i < 4 && range.first + i != range.end && *searches < MAX_SEARCHES; i++) {
		const struct psym_symbol *symbol = &range.first[i];
		uint64_t addr;
		++*searches;
		if (!psym_kallsyms_address(listing->kallsyms, listing->part, symbol->name, &addr))
			continue;
		*ret = addr - (symbol->start - relocatable_addr(index, 0));
		if (fits(file, listing, index, *ret))
			return true;
	}
	return false;
}

static int by_start(const void *left, const void *right)
{
	const struct psym_placed_section *a = left, *b = right;
	return a->start != b->start ? compare_u64(a->start, b->start) :
				      compare_u64(a->index, b->index);
}

bool psym_module_file_match(struct psym_module_file *file,
			    const struct psym_module_listing *listing)
{
	const struct psym_elf *elf = file->elf;
	uint64_t addr = listing->part->first;
	unsigned int searches = 0;
	bool agrees = true;
	file->sections.count = 0;
	for (size_t i = 0; agrees && i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (!is_code(section))
			continue;
		bool temporary = starts_with(section->name, ".init") ||
				 starts_with(section->name, ".exit");
		struct psym_symbol_range range = psym_module_file_symbols(file, i);
		uint64_t start = aligned(addr, section);
		if (range.first == range.end) {
			addr = temporary ? addr : start + section->size;
		} else if (fits(file, listing, i, start) ||
			   search(file, listing, i, &searches, &start)) {
			place(file, i, start + listing->shift);
			addr = start + section->size;
		} else {
			agrees = temporary || searches == MAX_SEARCHES;
		}
	}
	if (!agrees)
		file->sections.count = 0;
	qsort(file->sections.data, file->sections.count, sizeof(*file->sections.data), by_start);
	return file->sections.count;
}

const struct psym_placed_section *psym_module_file_section(const struct psym_module_file *file,
							   uint64_t addr)
{
	const struct psym_placed_section *sections = file->sections.data;
	size_t count = count_keys_up_to(sections, file->sections.count, sizeof(*sections), addr);
	return count && addr < sections[count - 1].end ? &sections[count - 1] : NULL;
}
