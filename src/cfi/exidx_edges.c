// Decodes the ARM and Thumb instructions of prologues and epilogues.
#include "cfi/exidx_edges.h"

#include "base/cursor.h"

enum { SP = 13, LOOKAHEAD = 24 };

enum flow { GOES_ON, LEAVES, RETURNS };

struct effect {
	int64_t popped; // in bytes; negative for a push
	enum flow flow;
	bool pushes_link;
};

static struct effect push(uint32_t registers, uint32_t link_bit)
{
	return (struct effect){ -4L * __builtin_popcount(registers), GOES_ON,
				registers & link_bit };
}

static struct effect pop(uint32_t registers, uint32_t pc_bit)
{
	return (struct effect){ 4L * __builtin_popcount(registers),
				registers & pc_bit ? RETURNS : GOES_ON };
}

static uint32_t rotate_right(uint32_t value, uint32_t count)
{
	return value >> count | value << (-count & 31);
}

// These have the same bits in ARM and in Thumb-2.
static struct effect decode_multiple(uint32_t word)
{
	if (word >> 16 == 0xe92d)
		return push(word & 0xffff, 1 << 14);
	if (word >> 16 == 0xe8bd)
		return pop(word & 0xffff, 1 << 15);
	if ((word & 0xffbf0e00) == 0xed2d0a00) // vpush
		return (struct effect){ -4L * (word & 0xff) };
	if ((word & 0xffbf0e00) == 0xecbd0a00) // vpop
		return (struct effect){ 4L * (word & 0xff) };
	return (struct effect){ 0 };
}

static struct effect decode_arm(uint32_t word)
{
	int64_t immediate = rotate_right(word & 0xff, word >> 7 & 30);
	if (word >> 12 == 0xe24dd || word >> 12 == 0xe28dd) // sub or add sp, sp, #immediate
		return (struct effect){ word >> 12 == 0xe24dd ? -immediate : immediate };
	if ((word & 0xffff0fff) == 0xe52d0004)
		return push(1U << (word >> 12 & 15), 1 << 14);
	if ((word & 0xffff0fff) == 0xe49d0004)
		return pop(1U << (word >> 12 & 15), 1 << 15);
	if (word == 0xe12fff1e) // bx lr
		return (struct effect){ .flow = RETURNS };
	// A branch, a call, or other arithmetic into sp or pc.
	if ((word & 0xee000000) == 0xea000000 || (word & 0xec00d000) == 0xe000d000)
		return (struct effect){ .flow = LEAVES };
	return decode_multiple(word);
}

static struct effect decode_wide_thumb(uint32_t word)
{
	uint32_t field = (word >> 15 & 0x800) | (word >> 4 & 0x700) | (word & 0xff);
	int64_t rotated = field < 0x100 ? field : rotate_right(0x80 | (field & 0x7f), field >> 7);
	switch (word & 0xfbff8f00) {
	case 0xf1ad0d00: // sub.w sp, sp, #rotated
		return (struct effect){ -rotated };
	case 0xf10d0d00:
		return (struct effect){ rotated };
	case 0xf2ad0d00: // subw sp, sp, #field
		return (struct effect){ -(int64_t)field };
	case 0xf20d0d00:
		return (struct effect){ field };
	default:
		break;
	}
	if ((word & 0xffff0fff) == 0xf84d0d04)
		return push(1U << (word >> 12 & 15), 1 << 14);
	if ((word & 0xffff0fff) == 0xf85d0b04)
		return pop(1U << (word >> 12 & 15), 1 << 15);
	// A call or a branch that is always taken, a table branch, or other arithmetic into sp.
	if (((word & 0xf8008000) == 0xf0008000 && (word & 0x5000)) ||
	    (word & 0xfff0ffe0) == 0xe8d0f000 || (word & 0xfe008f00) == 0xea000d00 ||
	    (word & 0xf8008f00) == 0xf0000d00)
		return (struct effect){ .flow = LEAVES };
	return decode_multiple(word);
}

static struct effect decode_thumb(struct psym_cursor *cur)
{
	uint32_t half = cursor_u16(cur);
	if (half >= 0xe800)
		return decode_wide_thumb(half << 16 | cursor_u16(cur));
	if ((half & 0xfe00) == 0xb400)
		return push(half & 0x1ff, 0x100);
	if ((half & 0xfe00) == 0xbc00)
		return pop(half & 0x1ff, 0x100);
	if ((half & 0xff00) == 0xb000) // sub or add sp, #immediate
		return (struct effect){ (half & 0x80 ? -4L : 4L) * (half & 0x7f) };
	if (half == 0x4770) // bx lr
		return (struct effect){ .flow = RETURNS };
	// b, bx and blx, or mov and add into sp or pc.
	bool leaves = half >= 0xe000 || half >> 8 == 0x47 || (half & 0xfd85) == 0x4485;
	return (struct effect){ .flow = leaves ? LEAVES : GOES_ON };
}

// Samples do not hold the processor's mode. Most ARM instructions have the condition "always".
static bool looks_like_arm(struct psym_cursor cur, uint64_t elf_addr)
{
	unsigned int always = 0;
	for (int i = 0; i < 4; i++)
		always += cursor_u32(&cur) >> 28 == 0xe;
	return elf_addr % 4 == 0 && always >= 3;
}

void psym_exidx_correct(struct psym_span code, uint64_t elf_addr, struct psym_cfi_row *row)
{
	struct psym_cursor cur = cursor_of(code, HOST_IS_BIG_ENDIAN);
	bool is_arm = looks_like_arm(cur, elf_addr);
	struct effect sum = { 0 };
	for (int i = 0; i < LOOKAHEAD && sum.flow == GOES_ON; i++) {
		struct effect effect = is_arm ? decode_arm(cursor_u32(&cur)) : decode_thumb(&cur);
		sum = (struct effect){ sum.popped + effect.popped, effect.flow,
				       sum.pushes_link || effect.pushes_link };
	}
	bool is_by_sp = row->cfa.slot == SP;
	if (sum.flow == RETURNS || (sum.flow == LEAVES && sum.popped > 0 && is_by_sp))
		row->cfa = recover_from_register(SP, sum.popped);
	else if (sum.popped < 0 && is_by_sp)
		row->cfa.offset += sum.popped;
	else if (sum.pushes_link)
		row->cfa = recover_from_register(SP, 0);
}
