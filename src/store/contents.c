#include "store/contents.h"

#include "base/cursor.h"

enum psym_richness psym_elf_richness(const struct psym_elf *elf)
{
	if (psym_elf_section(elf, ".debug_info") || psym_elf_section(elf, ".debug_line"))
		return PSYM_HAS_DWARF;
	return psym_elf_section_of_type(elf, SHT_SYMTAB) ? PSYM_HAS_SYMBOLS : PSYM_STRIPPED;
}

bool psym_elf_lacks_its_code(const struct psym_elf *elf)
{
	bool lacks = false;
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (!(section->flags & SHF_EXECINSTR) || !section->size)
			continue;
		if (section->type != SHT_NOBITS)
			return false;
		lacks = true;
	}
	return lacks;
}

// Linkers put the section headers last.
bool psym_elf_is_cut_short(const struct psym_elf *elf)
{
	size_t field = elf->word_size == 8 ? offsetof(Elf64_Ehdr, e_shoff) :
					     offsetof(Elf32_Ehdr, e_shoff);
	struct psym_cursor cur = cursor_at(elf->bytes, field, elf->swap);
	return !elf->section_count && cursor_uint(&cur, elf->word_size);
}
