// x86-64 and i386.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"AX", "BX", "CX", "DX", "SI", "DI", "BP",  "SP",  "IP",	 "FLAGS", "CS",	 "SS",
	"DS", "ES", "FS", "GS", "R8", "R9", "R10", "R11", "R12", "R13",	  "R14", "R15",
};

static const char *const exception_entries[] = { "asm_sysvec_*",
						 "asm_exc_*",
						 "asm_common_interrupt",
						 "asm_spurious_interrupt",
						 "ret_from_intr",
						 "apic_timer_interrupt",
						 "page_fault",
						 "async_page_fault",
						 NULL };

const struct psym_arch psym_arch_i386 = {
	.name = "i386",
	.machine = EM_386,
	.word_size = 4,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",
	.exception_entries = exception_entries,

};

const struct psym_arch psym_arch_x86_64 = {
	.name = "x86-64",
	.machine = EM_X86_64,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_TOP_BIT,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",
	.exception_entries = exception_entries,
	.compat = &psym_arch_i386,
};
