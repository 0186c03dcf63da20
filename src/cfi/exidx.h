// The unwind tables of ARM's exception-handling ABI: .ARM.exidx and .ARM.extab.
#pragma once

#include "cfi/row.h"
#include "elf/elf.h"

// False if the file has no entry for `elf_addr`, or one that says it cannot be unwound.
bool psym_exidx_find(const struct psym_elf *elf, uint64_t elf_addr, struct psym_cfi_row *ret);
