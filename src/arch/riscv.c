// RISC-V.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"pc", "ra", "sp", "gp", "tp",  "t0",  "t1", "t2", "s0", "s1", "a0",
	"a1", "a2", "a3", "a4", "a5",  "a6",  "a7", "s2", "s3", "s4", "s5",
	"s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};

static const char *const exception_entries[] = { "handle_exception", "ret_from_exception", NULL };

static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	(void)big_endian;
	uint32_t before = load_u32(code, HOST_IS_BIG_ENDIAN),
		 word = load_u32(code + 4, HOST_IS_BIG_ENDIAN);
	if ((word & 0xfff) == 0x0ef) { // jal ra
		uint32_t low = (word & 0xff000) | (word >> 9 & 0x800) | (word >> 20 & 0x7fe);
		*ret_target = (int64_t)low - (word >> 31 << 20) - 4;
		return PSYM_CALL_WITH_TARGET;
	}
	if ((before & 0xfff) == 0x097 && (word & 0xfffff) == 0x080e7) { // auipc ra; jalr ra
		*ret_target = (int64_t)(int32_t)(before & ~0xfffU) + ((int32_t)word >> 20) - 8;
		return PSYM_CALL_WITH_TARGET;
	}
	bool is_call = (word & 0x7fff) == 0x0e7 || (word >> 16 & 0xf07f) == 0x9002; // jalr, c.jalr
	return is_call ? PSYM_CALL : PSYM_NOT_A_CALL;
}

// The program counter takes the place of x0.
static const struct psym_slot_run registers[] = { { 0, PSYM_SLOT_PC, 1 }, { 1, 1, 31 }, { 0 } };

static const struct psym_sigreturn sigreturns[] = {
	SIGRETURN("\x93\x08\xb0\x08\x73\0\0\0", 304), // li a7, 139; ecall
	{ 0 },
};

static const struct psym_abi abi = {
	.sp = 2,
	.fp = 8,
	.link = 1,
	.pc_column = 64, // as libgcc numbers it in signal frames
	.code_alignment = 2,
	.sampled = registers,
	.signal_context = registers,
	.sigreturns = sigreturns,
	.record = { .base = 8, .next_offset = -16, .return_offset = -8, .ends_frame = true },
	.decode_call = decode_call,
};

const struct psym_arch psym_arch_riscv64 = {
	.name = "riscv64",
	.machine = EM_RISCV,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "dx",
	.exception_entries = exception_entries,

	.abi = &abi,
};
