// For each instruction set: LLVM's name for it, its instructions' lengths and their targets.
#include "disasm/isa.h"

#include <elf.h>

#include "base/bits.h"
#include "base/cursor.h"

bool psym_isa_of(uint16_t machine, unsigned int word_size, bool big_endian, enum psym_isa *ret)
{
	switch (machine) {
	case EM_X86_64:
		*ret = PSYM_ISA_X86_64;
		return true;
	case EM_386:
		*ret = PSYM_ISA_I386;
		return true;
	case EM_AARCH64:
		*ret = PSYM_ISA_AARCH64;
		return true;
	case EM_ARM:
		*ret = PSYM_ISA_ARM;
		return true;
	case EM_PPC64:
		*ret = big_endian ? PSYM_ISA_PPC64 : PSYM_ISA_PPC64LE;
		return true;
	case EM_S390:
		*ret = PSYM_ISA_S390X;
		return true;
	case EM_RISCV:
		*ret = word_size == 4 ? PSYM_ISA_RISCV32 : PSYM_ISA_RISCV64;
		return true;
	default:
		return false;
	}
}

static bool is_riscv(enum psym_isa isa)
{
	return isa == PSYM_ISA_RISCV64 || isa == PSYM_ISA_RISCV32;
}

unsigned int psym_isa_alignment(enum psym_isa isa)
{
	if (isa == PSYM_ISA_X86_64 || isa == PSYM_ISA_I386)
		return 1;
	return isa == PSYM_ISA_THUMB || isa == PSYM_ISA_S390X || is_riscv(isa) ? 2 : 4;
}

size_t psym_isa_skip(enum psym_isa isa, struct psym_span bytes)
{
	size_t size = psym_isa_alignment(isa);
	uint8_t first = bytes.data[0];
	if (isa == PSYM_ISA_S390X)
		size = first < 0x40 ? 2 : first < 0xc0 ? 4 : 6;
	else if ((is_riscv(isa) && (first & 3) == 3) ||
		 (isa == PSYM_ISA_THUMB && bytes.size > 1 && bytes.data[1] >= 0xe8))
		size = 4;
	return min_u64(size, bytes.size);
}

// `width` bits of `word` from bit `low`, moved to bit `to`.
static uint64_t bits(uint32_t word, unsigned int low, unsigned int width, unsigned int to)
{
	return (word >> low & ((1ULL << width) - 1)) << to;
}

// Each of these gives the distance from the instruction's first byte, or NO_TARGET.
#define NO_TARGET (1ULL << 63)

static uint64_t x86_distance(struct psym_cursor *cur)
{
	static const uint8_t prefixes[] = { 0x2e, 0x3e, 0x48, 0x66, 0x67, 0xf2 };
	size_t size = cursor_left(cur);
	uint8_t opcode = cursor_u8(cur);
	while (memchr(prefixes, opcode, sizeof(prefixes)))
		opcode = cursor_u8(cur);
	bool is_branch = (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0 || opcode == 0xe8 ||
			 opcode == 0xe9 || opcode == 0xeb ||
			 (opcode == 0x0f && (cursor_u8(cur) & 0xf0) == 0x80) ||
			 (opcode == 0xc7 && cursor_u8(cur) == 0xf8); // xbegin
	unsigned int width = (unsigned int)cursor_left(cur);
	if (!is_branch || (width != 1 && width != 4))
		return NO_TARGET;
	return size + extend_sign(cursor_uint(cur, width), 8 * width);
}

static uint64_t aarch64_distance(uint32_t word, uint64_t addr)
{
	if ((word & 0x7c000000) == 0x14000000) // b, bl
		return extend_sign(bits(word, 0, 26, 2), 28);
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000 ||
	    (word & 0x3b000000) == 0x18000000) // b.cond, cbz, ldr of a literal
		return extend_sign(bits(word, 5, 19, 2), 21);
	if ((word & 0x7e000000) == 0x36000000) // tbz
		return extend_sign(bits(word, 5, 14, 2), 16);
	if ((word & 0x1f000000) != 0x10000000) // adr, adrp
		return NO_TARGET;
	uint64_t distance = extend_sign(bits(word, 5, 19, 2) | bits(word, 29, 2, 0), 21);
	return word >> 31 ? (distance << 12) - (addr & 0xfff) : distance;
}

static uint64_t arm_distance(uint32_t word)
{
	if ((word & 0x0e000000) != 0x0a000000) // b, bl, blx
		return NO_TARGET;
	return 8 + extend_sign(bits(word, 0, 24, 2), 26) +
	       (word >> 28 == 0xf ? bits(word, 24, 1, 1) : 0);
}

static uint64_t thumb_distance(struct psym_cursor *cur, uint64_t addr)
{
	uint32_t first = cursor_u16(cur), second = cursor_u16(cur);
	if ((first & 0xf000) == 0xd000 && (first & 0x0e00) != 0x0e00) // b.cond
		return 4 + extend_sign(bits(first, 0, 8, 1), 9);
	if ((first & 0xf800) == 0xe000) // b
		return 4 + extend_sign(bits(first, 0, 11, 1), 12);
	if ((first & 0xf500) == 0xb100) // cbz
		return 4 + bits(first, 3, 5, 1) + bits(first, 9, 1, 6);
	if ((first & 0xf800) != 0xf000 || !(second & 0x8000))
		return NO_TARGET;
	if (!(second & 0x5000)) { // b.cond.w, unless the condition is 111x
		uint64_t distance = bits(second, 0, 11, 1) | bits(first, 0, 6, 12) |
				    bits(second, 13, 1, 18) | bits(second, 11, 1, 19) |
				    bits(first, 10, 1, 20);
		return (first & 0x0380) == 0x0380 ? NO_TARGET : 4 + extend_sign(distance, 21);
	}
	uint32_t high = first & 0x400 ? second : ~second; // b.w, bl, blx
	uint64_t distance = bits(second, 0, 11, 1) | bits(first, 0, 10, 12) |
			    bits(high, 11, 1, 22) | bits(high, 13, 1, 23) | bits(first, 10, 1, 24);
	return 4 + extend_sign(distance, 25) - (second & 0x1000 ? 0 : addr & 3);
}

static uint64_t ppc64_distance(uint32_t word)
{
	enum { BRANCH_IF = 16, BRANCH = 18, ABSOLUTE = 2 };
	if ((word & ABSOLUTE) || (word >> 26 != BRANCH && word >> 26 != BRANCH_IF))
		return NO_TARGET;
	return extend_sign(word & ~3U, word >> 26 == BRANCH ? 26 : 16);
}

static uint64_t s390_distance(struct psym_cursor *cur)
{
	static const uint8_t compare_and_branch[] = { 0x44, 0x45, 0x64, 0x65, 0x76,
						      0x77, 0x7c, 0x7d, 0x7e, 0x7f };
	uint8_t opcode = cursor_u8(cur), minor = cursor_u8(cur) & 0xf;
	// brcl, brasl, larl, and the loads, stores and comparisons that are "relative long"
	if ((opcode == 0xc0 && (minor == 0 || minor == 4 || minor == 5)) || opcode == 0xc4 ||
	    opcode == 0xc6 || (opcode == 0xcc && minor == 6))
		return 2 * extend_sign(cursor_u32(cur), 32);
	uint64_t distance = 2 * extend_sign(cursor_u16(cur), 16);
	if (opcode == 0xec)
		return memchr(compare_and_branch, cursor_u16(cur) & 0xff,
			      sizeof(compare_and_branch)) ?
			       distance :
			       NO_TARGET;
	return (opcode == 0xa7 && (minor & 0xc) == 4) || opcode == 0x84 || opcode == 0x85 ?
		       distance :
		       NO_TARGET;
}

static uint64_t riscv_distance(uint32_t word, bool narrow)
{
	if ((word & 0x7f) == 0x6f) // jal
		return extend_sign(bits(word, 21, 10, 1) | bits(word, 20, 1, 11) |
					   bits(word, 12, 8, 12) | bits(word, 31, 1, 20),
				   21);
	if ((word & 0x7f) == 0x63) // beq and its kin
		return extend_sign(bits(word, 8, 4, 1) | bits(word, 25, 6, 5) |
					   bits(word, 7, 1, 11) | bits(word, 31, 1, 12),
				   13);
	if ((word & 0xe003) == 0xa001 || (narrow && (word & 0xe003) == 0x2001)) // c.j, c.jal
		return extend_sign(bits(word, 3, 3, 1) | bits(word, 11, 1, 4) |
					   bits(word, 2, 1, 5) | bits(word, 7, 1, 6) |
					   bits(word, 6, 1, 7) | bits(word, 9, 2, 8) |
					   bits(word, 8, 1, 10) | bits(word, 12, 1, 11),
				   12);
	if ((word & 0xc003) == 0xc001) // c.beqz, c.bnez
		return extend_sign(bits(word, 3, 2, 1) | bits(word, 10, 2, 3) |
					   bits(word, 2, 1, 5) | bits(word, 5, 2, 6) |
					   bits(word, 12, 1, 8),
				   9);
	return NO_TARGET;
}

static uint64_t distance_of(enum psym_isa isa, struct psym_span instruction, uint64_t addr)
{
	bool big_endian = isa == PSYM_ISA_PPC64 || isa == PSYM_ISA_S390X;
	struct psym_cursor cur = cursor_of(instruction, big_endian != HOST_IS_BIG_ENDIAN);
	switch (isa) {
	case PSYM_ISA_X86_64:
	case PSYM_ISA_I386:
		return x86_distance(&cur);
	case PSYM_ISA_AARCH64:
		return aarch64_distance(cursor_u32(&cur), addr);
	case PSYM_ISA_ARM:
		return arm_distance(cursor_u32(&cur));
	case PSYM_ISA_THUMB:
		return thumb_distance(&cur, addr);
	case PSYM_ISA_PPC64LE:
	case PSYM_ISA_PPC64:
		return ppc64_distance(cursor_u32(&cur));
	case PSYM_ISA_S390X:
		return s390_distance(&cur);
	default:
		return riscv_distance(instruction.size == 2 ? cursor_u16(&cur) : cursor_u32(&cur),
				      isa == PSYM_ISA_RISCV32);
	}
}

static uint64_t wrap(enum psym_isa isa, uint64_t addr)
{
	bool narrow = isa == PSYM_ISA_I386 || isa == PSYM_ISA_ARM || isa == PSYM_ISA_THUMB ||
		      isa == PSYM_ISA_RISCV32;
	return narrow ? (uint32_t)addr : addr;
}

bool psym_isa_target(enum psym_isa isa, struct psym_span instruction, uint64_t addr, uint64_t *ret)
{
	uint64_t distance = distance_of(isa, instruction, addr);
	if (distance != NO_TARGET)
		*ret = wrap(isa, addr + distance);
	return distance != NO_TARGET;
}

bool psym_isa_pair_target(enum psym_isa isa, struct psym_span pair, uint64_t addr, uint64_t *ret)
{
	struct psym_cursor cur = cursor_of(pair, HOST_IS_BIG_ENDIAN);
	uint32_t auipc = cursor_u32(&cur), jalr = cursor_u32(&cur);
	if (!is_riscv(isa) || (auipc & 0x7f) != 0x17 || (jalr & 0x707f) != 0x67 ||
	    bits(auipc, 7, 5, 0) != bits(jalr, 15, 5, 0))
		return false;
	*ret = wrap(isa, addr + extend_sign(auipc & ~0xfffU, 32) + extend_sign(jalr >> 20, 12));
	return true;
}
