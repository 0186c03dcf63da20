// IBM Z.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"R0",  "R1",  "R2",   "R3",   "R4",   "R5",   "R6",   "R7",   "R8",   "R9",  "R10", "R11",
	"R12", "R13", "R14",  "R15",  "FP0",  "FP1",  "FP2",  "FP3",  "FP4",  "FP5", "FP6", "FP7",
	"FP8", "FP9", "FP10", "FP11", "FP12", "FP13", "FP14", "FP15", "MASK", "PC",
};

static const char *const exception_entries[] = { "ext_int_handler", "io_int_handler",
						 "pgm_check_handler", "mcck_int_handler", NULL };

const struct psym_arch psym_arch_s390x = {
	.name = "s390x",
	.machine = EM_S390,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_OVERLAP,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",
	.exception_entries = exception_entries,

};
