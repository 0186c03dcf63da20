// An ELF file's tables of symbols and relocations, entry by entry, in any class and byte order.
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"
#include "elf/elf.h"

// All zeros is an empty one.
struct psym_symbol_section {
	const struct psym_elf *elf;
	struct psym_span entries, strings;
	struct psym_span section_numbers; // of symbols in a file with over 65,279 sections
	size_t count;
};

// For an absolute or common symbol.
#define PSYM_NO_SECTION UINT32_MAX

struct psym_raw_symbol {
	uint64_t value, size;
	uint32_t name; // an offset in the strings
	uint32_t section; // its number, SHN_UNDEF or PSYM_NO_SECTION
	uint8_t type, binding, visibility;
};

// The file's SHT_SYMTAB or SHT_DYNSYM. Empty if it has none, or if `elf` is NULL.
struct psym_symbol_section psym_symbol_section_by_type(const struct psym_elf *elf, uint32_t type);

// The section of a symbol whose own field does not simply give it. Private to raw_symbol_at().
uint32_t psym_indirect_section(const struct psym_symbol_section *table, size_t index,
			       const struct psym_raw_symbol *symbol);

// `index` must be below table->count.
static inline struct psym_raw_symbol raw_symbol_at(const struct psym_symbol_section *table,
						   size_t index)
{
	bool swap = table->elf->swap, wide = table->elf->word_size == 8;
	const uint8_t *entry =
		table->entries.data + index * (wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym));
	const uint8_t *info = entry + (wide ? 4 : 12);
	struct psym_raw_symbol symbol = {
		.value = wide ? load_u64(entry + 8, swap) : load_u32(entry + 4, swap),
		.size = wide ? load_u64(entry + 16, swap) : load_u32(entry + 8, swap),
		.name = load_u32(entry, swap),
		.section = load_u16(info + 2, swap),
		.type = ELF64_ST_TYPE(info[0]),
		.binding = ELF64_ST_BIND(info[0]),
		.visibility = ELF64_ST_VISIBILITY(info[1]),
	};
	if (unlikely(symbol.section >= SHN_LORESERVE || table->elf->sections_inferred))
		symbol.section = psym_indirect_section(table, index, &symbol);
	return symbol;
}

// "" if it has none. The strings' pages are not touched until the caller reads the name.
static inline const char *raw_symbol_name(const struct psym_symbol_section *table,
					  const struct psym_raw_symbol *symbol)
{
	return symbol->name < table->strings.size ?
		       (const char *)table->strings.data + symbol->name :
		       "";
}

// The section that the symbol is defined in, or NULL.
static inline const struct psym_section *raw_symbol_section(const struct psym_symbol_section *table,
							    const struct psym_raw_symbol *symbol)
{
	return symbol->section && symbol->section < table->elf->section_count ?
		       &table->elf->sections[symbol->section] :
		       NULL;
}

// Whether a name such as "$d" or "$x.1" only marks where code or data starts.
static inline bool is_mapping_symbol(const struct psym_arch *arch, const char *name)
{
	return name[0] == '$' && name[1] && strchr(arch->mapping_symbols, name[1]) &&
	       (!name[2] || name[2] == '.' || arch->machine == EM_RISCV);
}

struct psym_relocation_section {
	struct psym_symbol_section symbols;
	const struct psym_elf *elf;
	struct psym_span entries;
	size_t count;
	bool has_addends; // else each addend is in the place itself
};

struct psym_relocation {
	uint64_t place;
	int64_t addend;
	uint32_t type;
	uint32_t symbol; // below symbols.count, or 0
};

// Empty if `section` is NULL or holds no relocations.
struct psym_relocation_section psym_relocation_section_of(const struct psym_elf *elf,
							  struct psym_section *section);

// The same for the relocations that apply to one section of a relocatable file.
struct psym_relocation_section psym_relocations_for(const struct psym_elf *elf,
						    size_t section_index);

// `index` must be below table->count.
struct psym_relocation psym_relocation_at(const struct psym_relocation_section *table,
					  size_t index);
