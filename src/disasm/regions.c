// Reads the mapping symbols, such as $t and $d, that divide code into regions.
#include "disasm/regions.h"

#include "arch/arch.h"
#include "base/sort.h"
#include "elf/tables.h"

static bool region_of(const struct psym_arch *arch, const struct psym_symbol_section *table,
		      const struct psym_raw_symbol *symbol, struct psym_region *ret)
{
	const struct psym_section *section = raw_symbol_section(table, symbol);
	if (!section || !(section->flags & SHF_EXECINSTR))
		return false;
	uint64_t value = symbol->value;
	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC) {
		ret->kind = arch->thumb_bit && (value & 1) ? PSYM_REGION_THUMB : PSYM_REGION_CODE;
		value &= ~1ULL;
	} else {
		const char *name = raw_symbol_name(table, symbol);
		if (symbol->type != STT_NOTYPE || !is_mapping_symbol(arch, name))
			return false;
		ret->kind = name[1] == 'd' ? PSYM_REGION_DATA :
			    name[1] == 't' ? PSYM_REGION_THUMB :
					     PSYM_REGION_CODE;
	}
	ret->elf_addr = table->elf->type == ET_REL ? relocatable_addr(symbol->section, value) :
						     value;
	return true;
}

bool psym_regions_load(struct psym_regions *regions, const struct psym_elf *elf)
{
	const struct psym_arch *arch = psym_arch_by_elf(elf->machine, elf->word_size);
	if (!arch->mapping_symbols[0])
		return true;
	struct psym_symbol_section table = psym_symbol_section_by_type(elf, SHT_SYMTAB);
	if (!table.count)
		table = psym_symbol_section_by_type(elf, SHT_DYNSYM);
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		struct psym_region region;
		if (region_of(arch, &table, &symbol, &region) &&
		    !vector_push(&regions->starts, region))
			return false;
	}
	return psym_sort_by_key(regions->starts.data, regions->starts.count,
				sizeof(struct psym_region));
}

enum psym_region_kind psym_regions_find(const struct psym_regions *regions, uint64_t elf_addr,
					uint64_t *ret_size)
{
	const struct psym_region *starts = regions->starts.data;
	size_t count = count_keys_up_to(starts, regions->starts.count, sizeof(*starts), elf_addr);
	*ret_size = count < regions->starts.count ? starts[count].elf_addr - elf_addr : UINT64_MAX;
	return count ? starts[count - 1].kind : PSYM_REGION_CODE;
}
