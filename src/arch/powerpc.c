// PowerPC, in either byte order.
#include <elf.h>

#include "arch/tables.h"

static const char *const register_names[] = {
	"r0",	 "r1",	 "r2",	  "r3",	  "r4",	     "r5",    "r6",    "r7",	"r8",	 "r9",
	"r10",	 "r11",	 "r12",	  "r13",  "r14",     "r15",   "r16",   "r17",	"r18",	 "r19",
	"r20",	 "r21",	 "r22",	  "r23",  "r24",     "r25",   "r26",   "r27",	"r28",	 "r29",
	"r30",	 "r31",	 "nip",	  "msr",  "orig_r3", "ctr",   "link",  "xer",	"ccr",	 "softe",
	"trap",	 "dar",	 "dsisr", "sier", "mmcra",   "mmcr0", "mmcr1", "mmcr2", "mmcr3", "sier2",
	"sier3", "pmc1", "pmc2",  "pmc3", "pmc4",    "pmc5",  "pmc6",  "sdar",	"siar",
};

static enum psym_call decode_call(const uint8_t code[PSYM_CALL_BYTES], bool big_endian,
				  int64_t *ret_target)
{
	uint32_t instruction = load_u32(code + 4, big_endian != HOST_IS_BIG_ENDIAN);
	if ((instruction & 0xfc000003) == 0x48000001) { // bl
		*ret_target = (int64_t)((int32_t)((instruction & ~3U) << 6) >> 6) - 4;
		return PSYM_CALL_WITH_TARGET;
	}
	return (instruction & 0xfc0003ff) == 0x4c000021 ? PSYM_CALL :
							  PSYM_NOT_A_CALL; // blrl, bctrl
}

static const struct psym_slot_run sampled[] = {
	{ 0, 0, 32 },
	{ 32, PSYM_SLOT_PC, 1 },
	{ 36, PSYM_SLOT_EXTRA, 1 },
	{ 0 },
};

static const struct psym_abi abi = {
	.sp = 1,
	.fp = 31,
	.link = PSYM_SLOT_EXTRA,
	.pc_column = 67, // as the vdso's signal trampoline numbers it
	.extra_column = 65,
	.code_alignment = 4,
	.saves_below_sp = true,
	.sampled = sampled,
	.record = { .base = 1, .return_offset = 16, .ends_frame = true, .in_next = true },
	.decode_call = decode_call,
	.chain_link = PSYM_LINK_IN_CHAIN,
};

const struct psym_arch psym_arch_ppc64 = {
	.name = "ppc64",
	.machine = EM_PPC64,
	.word_size = 8,
	.kernel_split = PSYM_SPLIT_LOWEST_START,
	.register_names = register_names,
	.register_count = ARRAY_SIZE(register_names),
	.mapping_symbols = "",

	.abi = &abi,
};
