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

// The length of `call *operand`, from its ModRM and SIB bytes.
static unsigned int indirect_call_size(uint8_t modrm, uint8_t sib)
{
	unsigned int mode = modrm >> 6, base = modrm & 7, size = 2;
	if (mode == 3)
		return size;
	if (base == 4) {
		base = sib & 7;
		size++;
	}
	if (mode == 1)
		return size + 1;
	return mode == 2 || base == 5 ? size + 4 : size;
}

static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	(void)big_endian;
	const uint8_t *end = code + PSYM_CALL_BYTES;
	for (unsigned int size = 2; size < PSYM_CALL_BYTES; size++) {
		const uint8_t *start = end - size;
		if (start[0] == 0xff && (start[1] & 0x38) == 0x10 &&
		    indirect_call_size(start[1], size > 2 ? start[2] : 0) == size)
			return PSYM_CALL;
	}
	if (end[-5] != 0xe8)
		return PSYM_NOT_A_CALL;
	*ret_target = (int32_t)load_u32(end - 4, HOST_IS_BIG_ENDIAN);
	return PSYM_CALL_WITH_TARGET;
}

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

static const struct psym_slot_run sampled_32[] = {
	{ 0, EAX, 1 }, { 1, EBX, 1 }, { 2, ECX, 2 },	      { 4, ESI, 2 },
	{ 6, EBP, 1 }, { 7, ESP, 1 }, { 8, PSYM_SLOT_PC, 1 }, { 0 },
};

static const struct psym_slot_run signal_context_32[] = {
	{ 4, EDI, 1 }, { 5, ESI, 1 },  { 6, EBP, 1 },  { 7, ESP, 1 },		{ 8, EBX, 1 },
	{ 9, EDX, 1 }, { 10, ECX, 1 }, { 11, EAX, 1 }, { 14, PSYM_SLOT_PC, 1 }, { 0 },
};

static const struct psym_sigreturn sigreturns_32[] = {
	SIGRETURN("\x58\xb8\x77\0\0\0\xcd\x80", 4), // pop %eax; mov $119, %eax; int $0x80
	SIGRETURN("\xb8\x77\0\0\0\xcd\x80", 0), // the same after the pop
	SIGRETURN("\xb8\xad\0\0\0\xcd\x80", 160), // mov $173, %eax; int $0x80
	{ 0 },
};

static const struct psym_abi abi_32 = {
	.sp = ESP,
	.fp = EBP,
	.link = PSYM_NO_SLOT,
	.pc_column = EIP,
	.code_alignment = 1,
	.sampled = sampled_32,
	.signal_context = signal_context_32,
	.sigreturns = sigreturns_32,
	.record = { .base = EBP, .return_offset = 4, .end_offset = 8, .ends_frame = true },
	.decode_call = decode_call,
};

const struct psym_arch psym_arch_i386 = {
	.name = "i386",
	.machine = EM_386,
	.word_size = 4,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",
	.exception_entries = exception_entries,

	.abi = &abi_32,
};

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R13 = 13, RIP = 16 };

static const struct psym_slot_run sampled_64[] = {
	{ 0, RAX, 1 }, { 1, RBX, 1 },	       { 2, RCX, 1 }, { 3, RDX, 1 },
	{ 4, RSI, 4 }, { 8, PSYM_SLOT_PC, 1 }, { 16, R8, 8 }, { 0 },
};

static const struct psym_slot_run signal_context_64[] = {
	{ 0, R8, 8 },	{ 8, RDI, 1 },		 { 9, RSI, 1 },	 { 10, RBP, 1 },
	{ 11, RBX, 1 }, { 12, RDX, 1 },		 { 13, RAX, 1 }, { 14, RCX, 1 },
	{ 15, RSP, 1 }, { 16, PSYM_SLOT_PC, 1 }, { 0 },
};

static const struct psym_sigreturn sigreturns_64[] = {
	SIGRETURN("\x48\xc7\xc0\x0f\0\0\0\x0f\x05", 40), // mov $15, %rax; syscall
	{ 0 },
};

static const struct psym_abi abi_64 = {
	.sp = RSP,
	.fp = RBP,
	.link = PSYM_NO_SLOT,
	.pc_column = RIP,
	.code_alignment = 1,
	.popped_returns = 1 << RAX | 1 << R13, // HotSpot's, on entry and on exit
	.sampled = sampled_64,
	.signal_context = signal_context_64,
	.sigreturns = sigreturns_64,
	.record = { .base = RBP, .return_offset = 8, .end_offset = 16, .ends_frame = true },
	.decode_call = decode_call,
	.instructions = &psym_x86_64_instructions,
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
	.abi = &abi_64,
};
