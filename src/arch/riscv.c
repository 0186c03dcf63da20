// RISC-V.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"pc", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
	"a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
	"s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};

static const char *const exception_entries[] = { "handle_exception", "ret_from_exception", NULL };

const struct psym_arch psym_arch_riscv64 = {
	.name = "riscv64",
	.machine = EM_RISCV,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "dx",
	.exception_entries = exception_entries,

};
