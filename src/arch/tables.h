// The table of each architecture. Other folders find them through arch.h.
#pragma once

#include "arch/arch.h"
#include "base/cursor.h"

#define SIGRETURN(code, context_offset)                \
	{                                              \
		code, sizeof(code) - 1, context_offset \
	}

extern const struct psym_arch psym_arch_x86_64, psym_arch_i386, psym_arch_arm64, psym_arch_arm,
	psym_arch_ppc64, psym_arch_s390x, psym_arch_riscv64;

extern const struct psym_instruction_set psym_x86_64_instructions, psym_arm64_instructions,
	psym_arm_instructions, psym_thumb_instructions, psym_s390x_instructions;
