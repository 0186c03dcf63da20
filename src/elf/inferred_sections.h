// Sections for a file that has lost its section headers, as after `sstrip`. Private to elf/.
#pragma once

#include "elf/elf.h"

// Makes those that the segments and the dynamic segment show: one for each loadable segment, the
// dynamic symbols and relocations, and the index of the unwind table. False without memory.
MUST_CHECK bool psym_elf_infer_sections(struct psym_elf *elf);
