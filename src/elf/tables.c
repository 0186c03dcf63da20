// Finds the tables of symbols and relocations among the sections, and decodes their entries.
#include "elf/tables.h"

// Drops what follows the last terminator, so that any offset inside starts a whole string.
static struct psym_span whole_strings(struct psym_span strings)
{
	const uint8_t *last = strings.size ? memrchr(strings.data, 0, strings.size) : NULL;
	return (struct psym_span){ strings.data, last ? (size_t)(last - strings.data) + 1 : 0 };
}

static struct psym_section *linked_section(const struct psym_elf *elf,
					   const struct psym_section *section)
{
	return section->link < elf->section_count ? &elf->sections[section->link] : NULL;
}

static struct psym_span section_numbers_of(const struct psym_elf *elf,
					   const struct psym_section *symbols)
{
	for (size_t i = elf->section_count; i--;)
		if (elf->sections[i].type == SHT_SYMTAB_SHNDX &&
		    linked_section(elf, &elf->sections[i]) == symbols)
			return psym_elf_section_data(elf, &elf->sections[i]);
	return (struct psym_span){ 0 };
}

uint32_t psym_indirect_section(const struct psym_symbol_section *table, size_t index,
			       const struct psym_raw_symbol *symbol)
{
	const struct psym_elf *elf = table->elf;
	if (symbol->section == SHN_XINDEX && index < table->section_numbers.size / 4)
		return load_u32(table->section_numbers.data + 4 * index, elf->swap);
	if (symbol->section == SHN_UNDEF)
		return SHN_UNDEF;
	// The number is of a header that is gone, so the address must tell.
	bool has_address = symbol->section < SHN_LORESERVE || symbol->section == SHN_XINDEX;
	for (uint32_t i = 1; has_address && elf->sections_inferred && i < elf->section_count; i++)
		if (symbol->value - elf->sections[i].elf_addr < elf->sections[i].size)
			return i;
	return PSYM_NO_SECTION;
}

static struct psym_symbol_section symbol_section_of(const struct psym_elf *elf,
						    struct psym_section *section)
{
	if (!elf || !section || (section->type != SHT_SYMTAB && section->type != SHT_DYNSYM))
		return (struct psym_symbol_section){ 0 };
	struct psym_span entries = psym_elf_section_data(elf, section);
	return (struct psym_symbol_section){
		.elf = elf,
		.entries = entries,
		.strings = whole_strings(psym_elf_section_data(elf, linked_section(elf, section))),
		.section_numbers = section_numbers_of(elf, section),
		.count = entries.size /
			 (elf->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)),
	};
}

struct psym_symbol_section psym_symbol_section_by_type(const struct psym_elf *elf, uint32_t type)
{
	return symbol_section_of(elf, elf ? psym_elf_section_of_type(elf, type) : NULL);
}

static bool holds_relocations(const struct psym_section *section)
{
	return section && (section->type == SHT_RELA || section->type == SHT_REL);
}

static size_t relocation_size(const struct psym_relocation_section *table)
{
	return (size_t)table->elf->word_size * (table->has_addends ? 3 : 2);
}

struct psym_relocation_section psym_relocation_section_of(const struct psym_elf *elf,
							  struct psym_section *section)
{
	if (!holds_relocations(section))
		return (struct psym_relocation_section){ 0 };
	struct psym_relocation_section table = {
		.symbols = symbol_section_of(elf, linked_section(elf, section)),
		.elf = elf,
		.entries = psym_elf_section_data(elf, section),
		.has_addends = section->type == SHT_RELA,
	};
	table.count = table.entries.size / relocation_size(&table);
	return table;
}

struct psym_relocation_section psym_relocations_for(const struct psym_elf *elf,
						    size_t section_index)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (holds_relocations(&elf->sections[i]) && elf->sections[i].info == section_index)
			return psym_relocation_section_of(elf, &elf->sections[i]);
	return (struct psym_relocation_section){ 0 };
}

struct psym_relocation psym_relocation_at(const struct psym_relocation_section *table, size_t index)
{
	unsigned int word = table->elf->word_size;
	struct psym_cursor cur =
		cursor_at(table->entries, index * relocation_size(table), table->elf->swap);
	uint64_t place = cursor_uint(&cur, word);
	uint64_t info = cursor_uint(&cur, word);
	uint64_t addend = table->has_addends ? cursor_uint(&cur, word) : 0;
	uint32_t symbol = (uint32_t)(word == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info));
	return (struct psym_relocation){
		.place = place,
		.addend = word == 8 ? (int64_t)addend : (int32_t)addend,
		.type = (uint32_t)(word == 8 ? ELF64_R_TYPE(info) : ELF32_R_TYPE(info)),
		.symbol = symbol < table->symbols.count ? symbol : 0,
	};
}
