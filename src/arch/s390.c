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

static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	(void)big_endian;
	if (code[2] == 0xc0 && code[3] == 0xe5) { // brasl %r14
		*ret_target = (int64_t)(int32_t)load_u32(code + 4, !HOST_IS_BIG_ENDIAN) * 2 - 6;
		return PSYM_CALL_WITH_TARGET;
	}
	return code[6] == 0x0d && code[7] >> 4 == 14 ? PSYM_CALL : PSYM_NOT_A_CALL; // basr %r14
}

// Leaf functions save general registers in floating-point ones, which DWARF lists out of order.
static const struct psym_slot_run sampled[] = {
	{ 0, 0, 16 },  { 16, 16, 1 },		{ 18, 17, 1 }, { 20, 18, 1 },
	{ 22, 19, 1 }, { 17, 20, 1 },		{ 19, 21, 1 }, { 21, 22, 1 },
	{ 23, 23, 1 }, { 33, PSYM_SLOT_PC, 1 }, { 0 },
};

static const struct psym_slot_run signal_context[] = { { 1, PSYM_SLOT_PC, 1 },
						       { 2, 0, 16 },
						       { 0 } };

static const struct psym_sigreturn sigreturns[] = {
	SIGRETURN("\x0a\x77", 176), // svc 119
	SIGRETURN("\x0a\xad", 336), // svc 173
	{ 0 },
};

static const struct psym_abi abi = {
	.sp = 15,
	.fp = 11,
	.link = 14,
	.pc_column = 65,
	.cfa_bias = 160,
	.code_alignment = 2,
	.sampled = sampled,
	.signal_context = signal_context,
	.sigreturns = sigreturns,
	.record = { .base = 15, .return_offset = 112, .ends_frame = true, .in_next = true },
	.decode_call = decode_call,
	.instructions = &psym_s390x_instructions,
};

const struct psym_arch psym_arch_s390x = {
	.name = "s390x",
	.machine = EM_S390,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_OVERLAP,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",
	.exception_entries = exception_entries,

	.abi = &abi,
};
