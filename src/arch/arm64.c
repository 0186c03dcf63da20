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

// Instructions are little-endian whatever the data is.
static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	(void)big_endian;
	uint32_t instruction = load_u32(code + 4, HOST_IS_BIG_ENDIAN);
	if ((instruction & 0xfc000000) == 0x94000000) { // bl
		*ret_target = (int64_t)((int32_t)(instruction << 6) >> 4) - 4;
		return PSYM_CALL_WITH_TARGET;
	}
	// blr, with or without authentication
	return (instruction & 0xfefff000) == 0xd63f0000 ? PSYM_CALL : PSYM_NOT_A_CALL;
}

static const struct psym_slot_run sampled[] = {
	{ 0, 0, 32 },
	{ 32, PSYM_SLOT_PC, 1 },
	{ 46, PSYM_SLOT_EXTRA, 1 },
	{ 0 },
};

static const struct psym_slot_run signal_context[] = { { 0, 0, 32 },
						       { 32, PSYM_SLOT_PC, 1 },
						       { 0 } };

static const struct psym_sigreturn sigreturns[] = {
	SIGRETURN("\x68\x11\x80\xd2\x01\0\0\xd4", 312), // mov x8, #139; svc #0
	{ 0 },
};

static const struct psym_abi abi = {
	.sp = 31,
	.fp = 29,
	.link = 30,
	.pc_column = 32,
	.extra_column = 46, // the size of SVE's vectors, on which a frame's size may depend
	.code_alignment = 4,
	.signs_returns = true,
	.sampled = sampled,
	.signal_context = signal_context,
	.sigreturns = sigreturns,
	.record = { .base = 29, .return_offset = 8, .end_offset = 16 },
	.decode_call = decode_call,
	.instructions = &psym_arm64_instructions,
	.chain_link = PSYM_LINK_SAMPLED,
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
	.abi = &abi,
};
