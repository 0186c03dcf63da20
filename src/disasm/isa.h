// What is known of each instruction set without a disassembler: lengths, and where branches go.
//
// LLVM's C API gives only text, which shows targets differently in each version and architecture.
#pragma once

#include "base/util.h"

enum psym_isa {
	PSYM_ISA_X86_64,
	PSYM_ISA_I386,
	PSYM_ISA_AARCH64,
	PSYM_ISA_ARM,
	PSYM_ISA_THUMB,
	PSYM_ISA_PPC64LE,
	PSYM_ISA_PPC64,
	PSYM_ISA_S390X,
	PSYM_ISA_RISCV64,
	PSYM_ISA_RISCV32,
	PSYM_ISA_COUNT,
};

// False for an ELF machine that has none of these. ARM code may still turn out to be Thumb.
bool psym_isa_of(uint16_t machine, unsigned int word_size, bool big_endian, enum psym_isa *ret);

// Every instruction starts at a multiple of this.
unsigned int psym_isa_alignment(enum psym_isa isa);

// How many of the bytes, of which there is at least one, to pass over if they cannot be decoded.
size_t psym_isa_skip(enum psym_isa isa, struct psym_span bytes);

// For one whole instruction at `addr` whose last operand is relative to it: that operand's address.
bool psym_isa_target(enum psym_isa isa, struct psym_span instruction, uint64_t addr, uint64_t *ret);

// RISC-V calls far with a pair of instructions. `pair` holds both, and `addr` is that of the first.
bool psym_isa_pair_target(enum psym_isa isa, struct psym_span pair, uint64_t addr, uint64_t *ret);
