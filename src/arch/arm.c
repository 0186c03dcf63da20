// 32-bit ARM, with Thumb.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};

static const char *const exception_entries[] = { "__irq_svc",  "__fiq_svc", "__dabt_svc",
						 "__pabt_svc", "__und_svc", NULL };

const struct psym_arch psym_arch_arm = {
	.name = "arm",
	.machine = EM_ARM,
	.word_size = 4,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "adtx",
	.exception_entries = exception_entries,
	.thumb_bit = true,
};
