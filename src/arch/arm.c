// 32-bit ARM, with Thumb.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"r0", "r1", "r2",  "r3", "r4", "r5", "r6", "r7",
	"r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};

static const char *const exception_entries[] = { "__irq_svc",  "__fiq_svc", "__dabt_svc",
						 "__pabt_svc", "__und_svc", NULL };

// Accepts a call of either instruction set. Instructions are little-endian whatever the data is.
static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	(void)big_endian, (void)ret_target;
	uint32_t word = load_u32(code + 4, HOST_IS_BIG_ENDIAN);
	bool in_arm = (word & 0x0f000000) == 0x0b000000 || (word & 0xfe000000) == 0xfa000000 ||
		      (word & 0x0ffffff0) == 0x012fff30;
	bool in_thumb = (word & 0xc000f800) == 0xc000f000 || (word & 0xff870000) == 0x47800000;
	return in_arm || in_thumb ? PSYM_CALL : PSYM_NOT_A_CALL;
}

static const struct psym_slot_run registers[] = { { 0, 0, 15 }, { 15, PSYM_SLOT_PC, 1 }, { 0 } };

// mov r7, #119 or #173; svc #0. In ARM, Thumb and Thumb-2 code.
static const struct psym_sigreturn sigreturns[] = {
	SIGRETURN("\x77\x70\xa0\xe3\0\0\0\xef", 32),
	SIGRETURN("\xad\x70\xa0\xe3\0\0\0\xef", 160),
	SIGRETURN("\x77\x27\0\xdf", 32),
	SIGRETURN("\xad\x27\0\xdf", 160),
	SIGRETURN("\x4f\xf0\x77\x07\0\xdf", 32),
	SIGRETURN("\x4f\xf0\xad\x07\0\xdf", 160),
	{ 0 },
};

// mov r7, #1; svc #0. Likewise.
static const struct psym_known_code thread_exits[] = {
	{ "\x01\x70\xa0\xe3\0\0\0\xef", 8 },
	{ "\x01\x27\0\xdf", 4 },
	{ "\x4f\xf0\x01\x07\0\xdf", 6 },
	{ 0 },
};

static const struct psym_abi abi = {
	.sp = 13,
	.fp = 7, // Thumb's, which is what distributions compile to
	.link = 14,
	.pc_column = 15,
	.code_alignment = 2,
	.sampled = registers,
	.signal_context = registers,
	.sigreturns = sigreturns,
	.thread_exits = thread_exits,
	.record = { .base = 11, .return_offset = 4, .end_offset = 8 },
	.decode_call = decode_call,
	.instructions = &psym_arm_instructions,
};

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
	.abi = &abi,
};
