// The names are those of each architecture's regoffset_table in the kernel.
#include "probe/registers.h"

#include <elf.h>

#define TEN(prefix)                                                                         \
	prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6", \
		prefix "7", prefix "8", prefix "9"

// clang-format off
static const struct psym_probe_registers architectures[] = {
	{ EM_X86_64, 8,
	  { "%ax", "%dx", "%cx", "%bx", "%si", "%di", "%bp", "%sp",
	    "%r8", "%r9", "%r10", "%r11", "%r12", "%r13", "%r14", "%r15" },
	  { 5, 4, 1, 2, 8, 9 }, 6 },
	// In the kernel, pt_regs of old lacked the stack pointer, but $stack always had it.
	{ EM_386, 4,
	  { "%ax", "%cx", "%dx", "%bx", "$stack", "%bp", "%si", "%di" },
	  { 0, 2, 1 }, 3 },
	{ EM_AARCH64, 8,
	  { TEN("%x"), TEN("%x1"), TEN("%x2"), "%lr", "%sp" },
	  { 0, 1, 2, 3, 4, 5, 6, 7 }, 8 },
	{ EM_ARM, 4,
	  { TEN("%r"), "%r10", "%fp", "%ip", "%sp", "%lr", "%pc" },
	  { 0, 1, 2, 3 }, 4 },
	{ EM_PPC64, 8,
	  { TEN("%gpr"), TEN("%gpr1"), TEN("%gpr2"), "%gpr30", "%gpr31" },
	  { 3, 4, 5, 6, 7, 8, 9, 10 }, 8 },
	{ EM_S390, 8,
	  { TEN("%r"), "%r10", "%r11", "%r12", "%r13", "%r14", "%r15" },
	  { 2, 3, 4, 5, 6 }, 5 },
	{ EM_RISCV, 8,
	  { NULL, "%ra", "%sp", "%gp", "%tp", "%t0", "%t1", "%t2",
	    "%s0", "%s1", "%a0", "%a1", "%a2", "%a3", "%a4", "%a5",
	    "%a6", "%a7", "%s2", "%s3", "%s4", "%s5", "%s6", "%s7",
	    "%s8", "%s9", "%s10", "%s11", "%t3", "%t4", "%t5", "%t6" },
	  { 10, 11, 12, 13, 14, 15, 16, 17 }, 8 },
};
// clang-format on

const struct psym_probe_registers *psym_probe_registers_of(uint16_t machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (architectures[i].machine == machine)
			return &architectures[i];
	return NULL;
}
