// 32-bit ARM, with Thumb.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};

const struct psym_arch psym_arch_arm = {
	.name = "arm",
	.machine = EM_ARM,
	.word_size = 4,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "adtx",
	.thumb_bit = true,
};
