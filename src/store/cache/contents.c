// Tells what an ELF file holds, by its section headers.
#include "store/cache/contents.h"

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

struct psym_span psym_elf_whole_id(const struct psym_elf *elf)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		if (elf->sections[i].type != SHT_NOTE)
			continue;
		struct psym_span id = psym_whole_build_id(
			psym_elf_section_data(elf, &elf->sections[i]), elf->swap);
		if (id.size > PSYM_BUILD_ID_MAX)
			return id;
	}
	return (struct psym_span){ elf->build_id.bytes, elf->build_id.size };
}

// Also where it has no contents, as in a debug file.
static const struct psym_section *text_section(const struct psym_elf *elf)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (strcmp(elf->sections[i].name, ".text") == 0)
			return &elf->sections[i];
	return NULL;
}

bool psym_elf_same_text(const struct psym_elf *a, const struct psym_elf *b)
{
	const struct psym_section *text_a = text_section(a), *text_b = text_section(b);
	return !text_a || !text_b ||
	       (text_a->elf_addr - psym_elf_debug_bias(a, b) == text_b->elf_addr &&
		text_a->size == text_b->size);
}

// Linkers put the section headers last.
bool psym_elf_is_cut_short(const struct psym_elf *elf)
{
	size_t field = elf->word_size == 8 ? offsetof(Elf64_Ehdr, e_shoff) :
					     offsetof(Elf32_Ehdr, e_shoff);
	struct psym_cursor cur = cursor_at(elf->bytes, field, elf->swap);
	return (!elf->section_count || elf->sections_inferred) && cursor_uint(&cur, elf->word_size);
}
