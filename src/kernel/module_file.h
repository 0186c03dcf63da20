// Where the code sections of a module's file lay in memory.
//
// The file is relocatable: the kernel's loader chose the places. They are worked out as the loader
// does it, or read off the module's symbols in kallsyms. A section whose place is not certain is
// left out.
#pragma once

#include "kernel/facts.h"
#include "symbols/elf_symbols.h"
#include "symbols/kallsyms.h"

struct psym_placed_section {
	uint64_t start, end;
	uint32_t index;
};

// All zeros is an empty one.
struct psym_module_file {
	const struct psym_elf *elf;
	struct psym_elf_symbols symbols;
	VECTOR(struct psym_placed_section) sections; // ascending
};

// A module's symbols in kallsyms.
struct psym_module_listing {
	struct psym_kallsyms *kallsyms;
	struct psym_kallsyms_part *part; // NULL if there are none
	uint64_t shift; // added to their addresses, it gives the recorded ones
};

// `elf` must outlive `file`, which must be freed even after a failure.
struct psym_error *psym_module_file_load(struct psym_module_file *file, const struct psym_elf *elf);
void psym_module_file_free(struct psym_module_file *file);

// Places the sections for a module whose map starts at `start`.
void psym_module_file_lay_out(struct psym_module_file *file, const struct psym_kernel_facts *facts,
			      uint64_t start);

// Places them by the listing. False, with none placed, if it describes another build.
bool psym_module_file_match(struct psym_module_file *file,
			    const struct psym_module_listing *listing);

struct psym_symbol_range {
	const struct psym_symbol *first, *end;
};

// The symbols in the section of that number.
struct psym_symbol_range psym_module_file_symbols(const struct psym_module_file *file,
						  size_t index);

// NULL if no placed section holds `addr`.
const struct psym_placed_section *psym_module_file_section(const struct psym_module_file *file,
							   uint64_t addr);

// What to add to the file's addresses in `section` to get those in memory.
static inline uint64_t section_shift(const struct psym_placed_section *section)
{
	return section->start - relocatable_addr(section->index, 0);
}
