// The effects of 32-bit ARM's two instruction sets, ARM and Thumb, by the encoding tables of the
// ARMv7 reference manual. Instructions are little-endian whatever the data is.
#include "arch/tables.h"

enum { IP = 12, SP, LR, PC };

// How far back a load may lie from the constant that it reads.
enum { LITERAL_REACH = 4096 };

static uint8_t slot_at(uint32_t word, unsigned int shift)
{
	uint8_t number = word >> shift & 15;
	return number == PC ? PSYM_SLOT_PC : number;
}

// As a source, the program counter's value is of no use.
static uint8_t source_at(uint32_t word, unsigned int shift)
{
	return slot_at(word, shift) == PSYM_SLOT_PC ? PSYM_NO_SLOT : slot_at(word, shift);
}

// Where 15 in such a field names the program counter, the caller sees to the jump.
static void clobber_at(struct psym_effect *effect, uint32_t word, unsigned int shift)
{
	effect_clobber(effect, source_at(word, shift));
}

static uint32_t rotate_right(uint32_t value, uint32_t count)
{
	return value >> count | value << (-count & 31);
}

static int64_t with_sign(bool is_positive, uint32_t magnitude)
{
	return is_positive ? magnitude : -(int64_t)magnitude;
}

static void leave_by_link(struct psym_effect *effect, enum psym_flow flow)
{
	effect->flow = (uint8_t)flow;
	effect_move(effect, PSYM_MOVE_ADD, PSYM_SLOT_PC, LR, 0);
}

static void jump_to_register(struct psym_effect *effect, uint32_t number)
{
	if (number == LR)
		leave_by_link(effect, PSYM_FLOW_RETURN);
	else if (number == PC) // Thumb's way into a PLT entry
		leave_by_link(effect, PSYM_FLOW_TAIL_CALL);
	else
		effect->flow = PSYM_FLOW_COMPUTED_JUMP;
}

static void describe_move(struct psym_effect *effect, uint32_t to, uint32_t from)
{
	if (to == PC)
		jump_to_register(effect, from);
	else
		effect_move(effect, PSYM_MOVE_ADD, to, source_at(from, 0), 0);
	effect->is_padding = to == from;
}

static void describe_access(struct psym_effect *effect, const struct psym_access *access,
			    const uint8_t *slots, size_t count)
{
	bool jumps = access->is_load && access->word_size && count &&
		     slots[count - 1] == PSYM_SLOT_PC;
	if (jumps && access->base == IP && access->update) { // a PLT entry
		leave_by_link(effect, PSYM_FLOW_TAIL_CALL);
		return;
	}
	psym_effect_access(effect, access, slots, count);
	if (jumps)
		effect->flow = access->base == SP ? PSYM_FLOW_RETURN : PSYM_FLOW_COMPUTED_JUMP;
}

// ldm and stm, which have the same bits in both sets.
static void describe_multiple(uint32_t word, struct psym_effect *effect)
{
	uint8_t slots[16];
	size_t count = 0;
	for (uint32_t list = word & 0xffff; list; list &= list - 1)
		slots[count++] = slot_at((uint32_t)__builtin_ctz(list), 0);
	bool steps_first = word & 1 << 24, goes_up = word & 1 << 23;
	int64_t size = with_sign(goes_up, 4 * (uint32_t)count);
	const struct psym_access access = {
		.is_load = word & 1 << 20,
		.word_size = 4,
		.base = source_at(word, 16),
		.offset = (goes_up ? 0 : size) + (steps_first == goes_up ? 4 : 0),
		.update = word & 1 << 21 ? size : 0,
	};
	describe_access(effect, &access, slots, count);
}

// VFP and other coprocessors, which have the same bits in both sets.
static void describe_coprocessor(uint32_t word, struct psym_effect *effect)
{
	if ((word & 0x0ff00000) == 0x0c500000) { // to two registers
		clobber_at(effect, word, 12);
		clobber_at(effect, word, 16);
	} else if ((word & 0x0e200000) == 0x0c200000) { // vpush, vpop and their like
		effect_move(effect, PSYM_MOVE_ADD, source_at(word, 16), source_at(word, 16),
			    with_sign(word & 1 << 23, 4 * (word & 0xff)));
	} else if ((word & 0x0f100010) == 0x0e100010) { // to one register
		clobber_at(effect, word, 12);
	}
}

// NEON's loads and stores update their base, unless they name the program counter as the step.
static void describe_vector_access(uint32_t word, struct psym_effect *effect)
{
	if ((word & 15) != PC)
		clobber_at(effect, word, 16);
}

static struct psym_access indexed_access(uint32_t word, bool steps_first, bool updates,
					 int64_t step)
{
	return (struct psym_access){
		.is_load = word & 1 << 20,
		.word_size = 4,
		.base = source_at(word, 16),
		.offset = steps_first ? step : 0,
		.update = updates ? step : 0,
	};
}

// ARM

// `has_index` says that the step is a register, and `magnitude` of no use.
static struct psym_access arm_access(uint32_t word, uint32_t magnitude, bool has_index,
				     struct psym_effect *effect)
{
	bool steps_first = word & 1 << 24, updates = !steps_first || (word & 1 << 21);
	struct psym_access access =
		indexed_access(word, steps_first, updates, with_sign(word & 1 << 23, magnitude));
	if (has_index) {
		if (updates)
			clobber_at(effect, word, 16);
		access.base = PSYM_NO_SLOT;
	}
	return access;
}

// Halfwords, signed bytes and pairs.
static void describe_arm_extra_access(uint32_t word, struct psym_effect *effect)
{
	struct psym_access access =
		arm_access(word, (word >> 4 & 0xf0) | (word & 15), !(word & 1 << 22), effect);
	const uint8_t slots[] = { source_at(word, 12), source_at(word + (1 << 12), 12) };
	bool is_pair = (word & 0x00100040) == 0x40;
	if (is_pair)
		access.is_load = !(word & 0x20);
	else
		access.word_size = 0;
	describe_access(effect, &access, slots, is_pair ? 2 : 1);
}

static void describe_arm_data(uint32_t word, struct psym_effect *effect)
{
	uint32_t result = bit_field(word, 12, 4), operation = bit_field(word, 21, 5);
	if ((word & 0x0fffffd0) == 0x012fff10) { // bx and blx
		if (word & 0x20)
			effect->flow = PSYM_FLOW_CALL;
		else
			jump_to_register(effect, word & 15);
	} else if ((word & 0x02000090) == 0x90 && (word & 0x60)) {
		describe_arm_extra_access(word, effect);
	} else if ((word & 0x0f0000f0) == 0x01000090) { // exclusive accesses, of up to a pair
		clobber_at(effect, word, 12);
		if (bit_field(word, 20, 3) == 3)
			clobber_at(effect, word + (1 << 12), 12);
	} else if ((word & 0x0f0000f0) == 0x90 || (word & 0x0f900090) == 0x01000080) { // products
		clobber_at(effect, word, 12);
		clobber_at(effect, word, 16);
	} else if ((word & 0x0fef0ff0) == 0x01a00000) {
		describe_move(effect, result, word & 15);
	} else if ((word & 0x01900000) == 0x01100000 || (word & 0x01b00000) == 0x01200000) {
		effect->is_padding = word == 0xe320f000; // else a comparison, a hint or msr
	} else if (result == PC) {
		effect->flow = PSYM_FLOW_COMPUTED_JUMP;
	} else if (operation == 0x14 || operation == 0x12) { // add and sub with a constant
		effect_move(effect, PSYM_MOVE_ADD, result, source_at(word, 16),
			    with_sign(operation == 0x14,
				      rotate_right(word & 0xff, word >> 7 & 30)));
	} else {
		effect_clobber(effect, result);
	}
}

static void describe_arm(uint32_t word, struct psym_effect *effect)
{
	uint32_t group = bit_field(word, 25, 3);
	if (group <= 1) {
		describe_arm_data(word, effect);
	} else if ((word & 0x0ff000f0) == 0x07f000f0) { // udf
		effect->flow = PSYM_FLOW_STOP;
	} else if (group == 3 && (word & 0x10)) { // media, whose products and quotients differ
		clobber_at(effect, word, 12);
		if (bit_field(word, 22, 3) >= 4 && bit_field(word, 21, 4) <= 12)
			clobber_at(effect, word, 16);
	} else if (group <= 3) {
		struct psym_access access = arm_access(word, word & 0xfff, group == 3, effect);
		const uint8_t slot = slot_at(word, 12);
		access.word_size = word & 1 << 22 ? 0 : 4;
		describe_access(effect, &access, &slot, 1);
	} else if (group == 4) {
		describe_multiple(word, effect);
	} else if (group == 5) {
		effect_go(effect, word & 1 << 24 ? PSYM_FLOW_CALL : PSYM_FLOW_JUMP,
			  8 + signed_bit_field(word, 0, 24) * 4);
	} else if (bit_field(word, 24, 4) == 15) { // svc
		effect_clobber(effect, 0);
	} else {
		describe_coprocessor(word, effect);
	}
}

static void decode_arm(struct psym_span code, struct psym_effect *effect)
{
	if (code.size < 4) {
		effect->flow = PSYM_FLOW_STOP;
		return;
	}
	uint32_t word = load_u32(code.data, HOST_IS_BIG_ENDIAN), condition = word >> 28;
	effect->size = 4;
	if (condition < 15)
		describe_arm(word, effect);
	else if (word >> 25 == 0x7d) // blx
		effect->flow = PSYM_FLOW_CALL;
	else if ((word & 0xff100000) == 0xf4000000)
		describe_vector_access(word, effect);
	effect->is_conditional = condition < 14 &&
				 (effect->move_count || effect->flow != PSYM_FLOW_NEXT);
}

// vldr of a constant that lies `reach` ahead, which has the same bits in both sets.
static bool loads_floating_literal(uint32_t word, uint64_t reach)
{
	return (word & 0x0fbf0e00) == 0x0d9f0a00 && 4 * (word & 0xffULL) == reach;
}

static bool is_arm_literal(struct psym_span code, uint64_t position)
{
	for (uint64_t distance = 4; distance <= min_u64(position, LITERAL_REACH); distance += 4) {
		uint32_t word = load_u32(code.data + position - distance, HOST_IS_BIG_ENDIAN);
		if ((word & 0x0f7f0000) == 0x051f0000 &&
		    8 + with_sign(word & 1 << 23, word & 0xfff) == (int64_t)distance)
			return true;
		if (loads_floating_literal(word, distance - 8))
			return true;
	}
	return false;
}

// Thumb's 32-bit instructions, with the first halfword in the upper half of `word`

static void describe_thumb_pair(uint32_t word, struct psym_effect *effect)
{
	if (word & 0x01200000) { // ldrd and strd
		const struct psym_access access =
			indexed_access(word, word & 1 << 24, word & 1 << 21,
				       with_sign(word & 1 << 23, 4 * (word & 0xff)));
		const uint8_t slots[] = { source_at(word, 12), source_at(word, 8) };
		describe_access(effect, &access, slots, 2);
	} else if ((word & 0xfff000e0) == 0xe8d00000) { // tbb and tbh
		effect->flow = PSYM_FLOW_COMPUTED_JUMP;
	} else { // exclusive
		clobber_at(effect, word, 8);
		clobber_at(effect, word, word & 1 << 20 ? 12 : word & 1 << 23 ? 0 : 8);
	}
}

static void describe_thumb_single(uint32_t word, struct psym_effect *effect)
{
	struct psym_access access = indexed_access(word, true, false, word & 0xfff);
	bool is_short = !(word & 1 << 23) && access.base != PSYM_NO_SLOT;
	if (is_short && (word & 0x800))
		access = indexed_access(word, word & 0x400, word & 0x100,
					with_sign(word & 0x200, word & 0xff));
	else if (is_short) // with an index
		access.base = PSYM_NO_SLOT;
	access.word_size = bit_field(word, 21, 2) == 2 ? 4 : 0;
	const uint8_t slot = access.word_size ? slot_at(word, 12) : source_at(word, 12);
	describe_access(effect, &access, &slot, 1);
}

static void describe_thumb_constant(uint32_t word, struct psym_effect *effect)
{
	uint32_t field = (word >> 15 & 0x800) | (word >> 4 & 0x700) | (word & 0xff);
	uint32_t operation = word >> 16 & 0xfbe0;
	bool is_plain = operation == 0xf200 || operation == 0xf2a0; // addw and subw
	bool is_rotated = (operation == 0xf100 || operation == 0xf1a0) && // add.w and sub.w
			  (field < 0x100 || field >= 0x400);
	if (is_rotated && field >= 0x400)
		field = rotate_right(0x80 | (field & 0x7f), field >> 7);
	if (is_plain || is_rotated)
		effect_move(effect, PSYM_MOVE_ADD, source_at(word, 8), source_at(word, 16),
			    with_sign(!(operation & 0x80), field));
	else
		clobber_at(effect, word, 8);
}

static void describe_thumb_control(uint32_t word, struct psym_effect *effect)
{
	uint32_t sign = bit_field(word, 26, 1), j1 = bit_field(word, 13, 1),
		 j2 = bit_field(word, 11, 1);
	if (word & 0x4000) {
		effect->flow = PSYM_FLOW_CALL;
	} else if (word & 0x1000) {
		uint32_t halfwords = sign << 23 | (j1 == sign) << 22 | (j2 == sign) << 21 |
				     bit_field(word, 16, 10) << 11 | (word & 0x7ff);
		effect_go(effect, PSYM_FLOW_JUMP, 4 + signed_bit_field(halfwords, 0, 24) * 2);
	} else if (bit_field(word, 23, 3) != 7) {
		uint32_t halfwords = sign << 19 | j2 << 18 | j1 << 17 |
				     bit_field(word, 16, 6) << 11 | (word & 0x7ff);
		effect_go(effect, PSYM_FLOW_BRANCH, 4 + signed_bit_field(halfwords, 0, 20) * 2);
	} else if (sign) { // udf
		effect->flow = PSYM_FLOW_STOP;
	} else if (word >> 21 == 0x79f) { // mrs
		clobber_at(effect, word, 8);
	}
	effect->is_padding = word == 0xf3af8000;
}

static void describe_wide_thumb(uint32_t word, struct psym_effect *effect)
{
	if ((word & 0xfe400000) == 0xe8000000)
		describe_multiple(word, effect);
	else if ((word & 0xfe400000) == 0xe8400000)
		describe_thumb_pair(word, effect);
	else if ((word & 0xffff70f0) == 0xea4f0000)
		describe_move(effect, bit_field(word, 8, 4), word & 15);
	else if ((word & 0xec000000) == 0xec000000)
		describe_coprocessor(word, effect);
	else if (word >> 27 == 0x1e)
		(word & 0x8000 ? describe_thumb_control : describe_thumb_constant)(word, effect);
	else if ((word & 0xff100000) == 0xf9000000)
		describe_vector_access(word, effect);
	else if (word >> 25 == 0x7c)
		describe_thumb_single(word, effect);
	else
		clobber_at(effect, word, 8);
	if (word >> 23 == 0x1f7) // long products
		clobber_at(effect, word, 12);
}

// Thumb's 16-bit instructions

static bool starts_wide_instruction(uint32_t half)
{
	return half >= 0xe800;
}

// `it` makes up to four instructions conditional. That counts as a branch around them all.
static void describe_if_then(struct psym_span code, uint32_t mask, struct psym_effect *effect)
{
	struct psym_cursor cur = cursor_at(code, 2, HOST_IS_BIG_ENDIAN);
	for (int count = 4 - __builtin_ctz(mask); count; count--)
		cursor_skip(&cur, starts_wide_instruction(cursor_u16(&cur)) ? 2 : 0);
	effect_go(effect, PSYM_FLOW_BRANCH, (int64_t)(code.size - cursor_left(&cur)));
}

static void describe_thumb_miscellany(struct psym_span code, uint32_t half,
				      struct psym_effect *effect)
{
	if (half >> 8 == 0xb0)
		effect_move(effect, PSYM_MOVE_ADD, SP, SP,
			    with_sign(!(half & 0x80), 4 * (half & 0x7f)));
	else if ((half & 0x500) == 0x100) // cbz and cbnz
		effect_go(effect, PSYM_FLOW_BRANCH, 4 + ((half >> 3 & 0x40) | (half >> 2 & 0x3e)));
	else if (half >> 9 == 0x5a) // push
		describe_multiple(0xe92d0000 | (half & 0x100) << 6 | (half & 0xff), effect);
	else if (half >> 9 == 0x5e) // pop
		describe_multiple(0xe8bd0000 | (half & 0x100) << 7 | (half & 0xff), effect);
	else if (half >> 8 == 0xbe) // bkpt
		effect->flow = PSYM_FLOW_STOP;
	else if (half >> 8 != 0xbf)
		effect_clobber(effect, half & 7);
	else if (half & 15)
		describe_if_then(code, half & 15, effect);
	effect->is_padding = half == 0xbf00;
}

// add, cmp, mov and bx, on any register.
static void describe_thumb_high(uint32_t half, struct psym_effect *effect)
{
	uint32_t operation = bit_field(half, 8, 2), source = bit_field(half, 3, 4);
	uint32_t result = (half >> 4 & 8) | (half & 7);
	if (operation == 3 && (half & 0x80))
		effect->flow = PSYM_FLOW_CALL;
	else if (operation == 3)
		jump_to_register(effect, source);
	else if (operation == 2)
		describe_move(effect, result, source);
	else if (operation == 0 && result == PC)
		effect->flow = PSYM_FLOW_COMPUTED_JUMP;
	else if (operation == 0)
		effect_clobber(effect, result);
}

static bool writes_low_register(uint32_t half)
{
	if (half >> 10 == 0x10) // all arithmetic but tst, cmp and cmn
		return half >> 6 != 0x108 && half >> 7 != 0x85;
	if (half >> 12 == 5) // with an index, the first three are stores
		return bit_field(half, 9, 3) >= 3;
	return half < 0x2000 || (half & 0x800);
}

static void describe_thumb(struct psym_span code, uint32_t half, struct psym_effect *effect)
{
	uint32_t operation = half >> 11, named = bit_field(half, 8, 3), byte = half & 0xff;
	if (operation == 0x05) // cmp
		return;
	if (operation == 0x06 || operation == 0x07)
		effect_move(effect, PSYM_MOVE_ADD, named, named,
			    with_sign(operation == 0x06, byte));
	else if (operation == 0x04 || operation == 0x09 || operation == 0x14) // mov, ldr and adr
		effect_clobber(effect, named);
	else if (half >> 10 == 0x11)
		describe_thumb_high(half, effect);
	else if (operation < 0x12)
		effect_clobber(effect, writes_low_register(half) ? half & 7 : PSYM_NO_SLOT);
	else if (operation <= 0x15)
		effect_move(effect,
			    operation == 0x12 ? PSYM_MOVE_STORE :
			    operation == 0x13 ? PSYM_MOVE_LOAD :
						PSYM_MOVE_ADD,
			    named, SP, 4L * byte);
	else if (operation <= 0x17)
		describe_thumb_miscellany(code, half, effect);
	else if (operation <= 0x19) // stm and ldm
		effect->clobbered = 1U << named | (operation == 0x19 ? byte : 0);
	else if (operation == 0x1c)
		effect_go(effect, PSYM_FLOW_JUMP, 4 + signed_bit_field(half, 0, 11) * 2);
	else if (half >> 8 == 0xdf) // svc
		effect_clobber(effect, 0);
	else
		effect_go(effect, half >> 8 == 0xde ? PSYM_FLOW_STOP : PSYM_FLOW_BRANCH,
			  4 + signed_bit_field(half, 0, 8) * 2);
}

static void decode_thumb(struct psym_span code, struct psym_effect *effect)
{
	struct psym_cursor cur = cursor_of(code, HOST_IS_BIG_ENDIAN);
	uint32_t half = cursor_u16(&cur);
	if (starts_wide_instruction(half))
		describe_wide_thumb(half << 16 | cursor_u16(&cur), effect);
	else
		describe_thumb(code, half, effect);
	if (cur.failed)
		effect->flow = PSYM_FLOW_STOP;
	else
		effect->size = (uint8_t)(code.size - cursor_left(&cur));
}

static bool is_thumb_literal(struct psym_span code, uint64_t position)
{
	for (uint64_t distance = 2; distance <= min_u64(position, LITERAL_REACH); distance += 2) {
		uint64_t at = position - distance, reach = position - ((at + 4) & ~3ULL);
		uint32_t half = load_u16(code.data + at, HOST_IS_BIG_ENDIAN);
		if (half >> 11 == 0x09 && 4 * (half & 0xffULL) == reach)
			return true;
		if (!starts_wide_instruction(half) || distance < 4)
			continue;
		uint32_t word = half << 16 | load_u16(code.data + at + 2, HOST_IS_BIG_ENDIAN);
		if ((half == 0xf8df && (word & 0xfff) == reach) ||
		    loads_floating_literal(word, reach))
			return true;
	}
	return false;
}

// Most ARM instructions have the condition "always". Thumb code is full of wide
// instructions' starts, moves and loads, which ARM code seldom has in a word's lower half.
static int count_votes_for_arm(struct psym_span code, uint64_t start, int word_count)
{
	struct psym_cursor cur = cursor_at(code, start, HOST_IS_BIG_ENDIAN);
	int votes = 0;
	for (int i = 0; i < word_count; i++) {
		uint32_t word = cursor_u32(&cur), top = word >> 24;
		bool is_in_both = (top >= 0xe8 && top <= 0xef) || (top >= 0xf2 && top <= 0xf5);
		if (top >= 0xe0 && top < 0xe8)
			votes++;
		else if (!is_in_both &&
			 (starts_wide_instruction(word & 0xffff) || (word & 0xc000) == 0x4000 ||
			  word >> 30 == 1 || top >= 0xf0))
			votes--;
	}
	return votes;
}

// Samples do not hold the processor's mode. The words ahead count twice, as those behind may be
// another function's. But so may those ahead be, and they cannot overrule a clear vote of the
// others.
static const struct psym_instruction_set *guess_mode(struct psym_span code, uint64_t position)
{
	enum { WORDS = 8, MARGIN = 4 };
	if (position % 4)
		return &psym_thumb_instructions;
	int behind = (int)min_u64(position / 4, WORDS);
	int votes_behind = count_votes_for_arm(code, position - 4ULL * behind, behind);
	int votes = votes_behind + 2 * count_votes_for_arm(code, position, WORDS);
	if (votes >= MARGIN && votes_behind > -MARGIN)
		return &psym_arm_instructions;
	return votes <= -MARGIN && votes_behind < MARGIN ? &psym_thumb_instructions : NULL;
}

enum { PRESERVED = 0xff << 4 | 1 << SP }; // r4 to r11

const struct psym_instruction_set psym_thumb_instructions = {
	.decode = decode_thumb,
	.preserved = PRESERVED,
	.is_literal = is_thumb_literal,
	.entry_step = 2,
};

const struct psym_instruction_set psym_arm_instructions = {
	.decode = decode_arm,
	.preserved = PRESERVED,
	.is_literal = is_arm_literal,
	.entry_step = 4,
	.thumb = &psym_thumb_instructions,
	.guess_mode = guess_mode,
};
