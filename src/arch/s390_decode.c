// The effects of z/Architecture instructions, by the formats in IBM's Principles of Operation.
#include "arch/tables.h"

enum { LINK = 14, SP = 15 };

// An instruction's bytes, from the top of 48 bits. The fields are named as most formats have them.
struct instruction {
	uint64_t bits;
	uint8_t first, last; // the bytes that hold the opcode
	uint8_t r1, r2;
};

// `start` counts bits from the instruction's first, as the manual does.
static uint32_t field(const struct instruction *in, unsigned int start, unsigned int width)
{
	return (uint32_t)(in->bits >> (48 - start - width) & ((1ULL << width) - 1));
}

static uint8_t base_of(const struct instruction *in)
{
	return field(in, 16, 4) ? (uint8_t)field(in, 16, 4) : PSYM_NO_SLOT;
}

static int64_t long_displacement(const struct instruction *in)
{
	return (int8_t)field(in, 32, 8) * 4096L + field(in, 20, 12);
}

// DWARF lists the floating-point registers as 0, 2, 4, 6, 1, 3, 5, 7, and again from 8.
static unsigned int floating_slot(uint32_t number)
{
	return 16 + (number & 8) + (number & 1) * 4 + (number & 7) / 2;
}

static void branch_on_mask(uint8_t mask, int64_t target, struct psym_effect *effect)
{
	if (mask)
		effect_go(effect, mask == 15 ? PSYM_FLOW_JUMP : PSYM_FLOW_BRANCH, target);
}

static bool is_compare_and_branch(const struct instruction *in)
{
	uint8_t last = in->last;
	return in->first == 0xec &&
	       ((last & 0xfe) == 0x64 || (last & 0xfe) == 0x76 || (last & 0xfc) == 0x7c);
}

static bool describe_control(const struct instruction *in, struct psym_effect *effect)
{
	int64_t near = (int16_t)field(in, 16, 16) * 2L, far = (int32_t)field(in, 16, 32) * 2L;
	bool is_relative = in->first == 0xa7 || in->first == 0xc0;
	if (in->first == 0x07) { // bcr
		effect->is_padding = !in->r1;
		effect->is_conditional = in->r1 && in->r1 != 15 && in->r2;
		if (in->r1 && in->r2)
			effect->flow = in->r2 == LINK ? PSYM_FLOW_RETURN : PSYM_FLOW_COMPUTED_JUMP;
		effect_move(effect, PSYM_MOVE_ADD, PSYM_SLOT_PC, LINK, 0);
	} else if (is_relative && in->r2 == 4) { // brc and brcl
		branch_on_mask(in->r1, in->first == 0xa7 ? near : far, effect);
	} else if (in->r1 == LINK &&
		   ((is_relative && in->r2 == 5) || (in->first == 0x0d && in->r2))) {
		effect->flow = PSYM_FLOW_CALL; // bras, brasl and basr
	} else if (is_compare_and_branch(in)) {
		effect_go(effect, PSYM_FLOW_BRANCH, near);
	} else if ((in->first == 0xa7 && (in->r2 & 0xe) == 6) || (in->first & 0xfe) == 0x84 ||
		   (in->first == 0xec && (in->last & 0xfe) == 0x44)) { // on a count or an index
		effect_go(effect, PSYM_FLOW_BRANCH, near);
		effect_clobber(effect, in->r1);
	} else if (!in->first || (in->first == 0x47 && in->r1)) {
		effect->flow = in->first ? PSYM_FLOW_COMPUTED_JUMP : PSYM_FLOW_STOP;
		effect->is_conditional = in->first && in->r1 != 15;
	} else {
		return false;
	}
	return true;
}

// stmg and lmg.
static void describe_multiple(const struct instruction *in, struct psym_effect *effect)
{
	uint8_t slots[16];
	size_t count = ((in->r2 - in->r1) & 15) + 1;
	for (size_t i = 0; i < count; i++)
		slots[i] = (in->r1 + i) & 15;
	const struct psym_access access = {
		.is_load = in->last == 0x04,
		.word_size = 8,
		.base = base_of(in),
		.offset = long_displacement(in),
	};
	// Only a hook such as __fentry__ saves r0 with the link, and it may have been called by r0.
	if (!access.is_load && in->r2 < in->r1)
		effect_move(effect, PSYM_MOVE_ADD, LINK, PSYM_NO_SLOT, 0);
	psym_effect_access(effect, &access, slots, count);
}

static bool describe_move(const struct instruction *in, struct psym_effect *effect)
{
	uint32_t opcode = field(in, 0, 16), to = field(in, 24, 4), from = field(in, 28, 4);
	bool is_plain_address = in->first == 0xe3 && !in->r2;
	if (in->first == 0xeb && (in->last == 0x04 || in->last == 0x24))
		describe_multiple(in, effect);
	else if (is_plain_address && (in->last == 0x04 || in->last == 0x24)) // lg and stg
		effect_move(effect, in->last == 0x04 ? PSYM_MOVE_LOAD : PSYM_MOVE_STORE, in->r1,
			    base_of(in), long_displacement(in));
	else if (is_plain_address && in->last == 0x71) // lay
		effect_move(effect, PSYM_MOVE_ADD, in->r1, base_of(in), long_displacement(in));
	else if (in->first == 0x41 && !in->r2) // la
		effect_move(effect, PSYM_MOVE_ADD, in->r1, base_of(in), field(in, 20, 12));
	else if (in->first == 0xa7 && in->r2 == 0xb) // aghi
		effect_move(effect, PSYM_MOVE_ADD, in->r1, in->r1, (int16_t)field(in, 16, 16));
	else if (in->first == 0xc2 && in->r2 == 0x8) // agfi
		effect_move(effect, PSYM_MOVE_ADD, in->r1, in->r1, (int32_t)field(in, 16, 32));
	else if (opcode == 0xb904) // lgr
		effect_move(effect, PSYM_MOVE_ADD, to, from, 0);
	else if (opcode == 0xb3c1) // ldgr
		effect_move(effect, PSYM_MOVE_ADD, floating_slot(to), from, 0);
	else if (opcode == 0xb3cd) // lgdr
		effect_move(effect, PSYM_MOVE_ADD, to, floating_slot(from), 0);
	return effect->move_count;
}

// Whether the second byte is a length, a constant, or the numbers of other than general registers.
static bool names_no_register(const struct instruction *in)
{
	uint8_t first = in->first, last = in->last;
	if (first == 0xe7) // vector instructions, but vlgv and lcbb
		return last != 0x21 && last != 0x27;
	if (first == 0xeb)
		return (last >= 0x51 && last <= 0x57) || (last & 0xeb) == 0x6a;
	if (first >= 0xd0)
		return first != 0xe3 && first != 0xec;
	return first == 0x0a || (first >= 0x20 && first < 0x40) ||
	       (first >= 0x60 && first < 0x80) || (first >= 0x91 && first <= 0x97);
}

static void decode(struct psym_span code, struct psym_effect *effect)
{
	static const uint8_t sizes[] = { 2, 4, 4, 6 };
	uint8_t size = sizes[code.data[0] >> 6];
	if (code.size < size) {
		effect->flow = PSYM_FLOW_STOP;
		return;
	}
	struct instruction in = { .first = code.data[0],
				  .last = code.data[size - 1],
				  .r1 = code.data[1] >> 4,
				  .r2 = code.data[1] & 15 };
	for (unsigned int i = 0; i < size; i++)
		in.bits |= (uint64_t)code.data[i] << (40 - 8 * i);
	effect->size = size;
	if (describe_control(&in, effect) || describe_move(&in, effect) || names_no_register(&in))
		return;
	// Any other instruction is taken to write its first operand.
	bool has_long_opcode = in.first == 0xb2 || in.first == 0xb3 || in.first == 0xb9;
	effect_clobber(effect, has_long_opcode ? field(&in, 24, 4) : in.r1);
}

const struct psym_instruction_set psym_s390x_instructions = {
	.decode = decode,
	.preserved = 0xff << 6 | 1 << SP, // r6 to r13
};
