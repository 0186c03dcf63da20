// Applies the relocations of a kernel module or an object file to its debug sections.
#pragma once

#include "elf/elf.h"

// Gives each loaded section of a relocatable file an address of its own, as a linker would. Unlike
// relocatable_addr(), these fit the address fields of a 32-bit file. None is zero.
struct psym_placement {
	uint64_t *section_addrs; // by index; 0 for a section that is not loaded
};

MUST_CHECK bool psym_placement_init(struct psym_placement *placement, const struct psym_elf *elf);
void psym_placement_free(struct psym_placement *placement);

// Converts from relocatable_addr(). It gives 0 for an address outside every loaded section.
uint64_t psym_placement_addr(const struct psym_placement *placement, const struct psym_elf *elf,
			     uint64_t elf_addr);

// A relocated copy of the section for the caller to free, or an empty span if nothing applies.
struct psym_error *psym_elf_relocate(const struct psym_elf *elf,
				     const struct psym_placement *placement,
				     struct psym_section *section, struct psym_span *ret);
