// The interpreter of DWARF's call-frame instructions.
#pragma once

#include "cfi/table.h"

// Runs an entry of `table` up to `elf_addr`. False if it is damaged.
bool psym_cfi_run(const struct psym_cfi_table *table, const struct psym_fde *fde,
		  const struct psym_abi *abi, uint64_t elf_addr, struct psym_cfi_row *ret);
