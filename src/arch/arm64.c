// AArch64.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",	 "x7",	"x8",  "x9",	    "x10", "x11",
	"x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",	    "x22", "x23",
	"x24", "x25", "x26", "x27", "x28", "x29", "lr",	 "sp",	"pc",  [46] = "vg",
};

static const char *const exception_entries[] = {
	"el1h_64_irq", "el1h_64_fiq", "el1h_64_sync", "el1h_64_error", "el1_irq", "el1_sync", NULL
};

const struct psym_arch psym_arch_arm64 = {
	.name = "arm64",
	.machine = EM_AARCH64,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "adtx",
	.exception_entries = exception_entries,
	.compat = &psym_arch_arm,
};
