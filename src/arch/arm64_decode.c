// The effects of A64 instructions, by the encoding groups of Arm's reference manual.
#include "arch/tables.h"

enum { IP0 = 16, IP1 = 17, LINK = 30, SP = 31 };

// Most operands take number 31 for zero.
static unsigned int slot_or_zero(uint32_t number)
{
	return number == SP ? PSYM_NO_SLOT : number;
}

static void describe_jump_by_register(uint32_t word, struct psym_effect *effect)
{
	uint32_t operation = bit_field(word, 21, 3), target = bit_field(word, 5, 5);
	if (operation == 1) {
		effect->flow = PSYM_FLOW_CALL;
		return;
	}
	if (operation == 2 && (word & 0x800)) // retaa and retab
		target = LINK;
	// Stubs and tail calls go through the two registers that are set aside for them.
	bool is_tail_call = operation == 0 && (target == IP0 || target == IP1);
	effect->flow = operation == 2 ? PSYM_FLOW_RETURN :
		       is_tail_call   ? PSYM_FLOW_TAIL_CALL :
					PSYM_FLOW_COMPUTED_JUMP;
	effect_move(effect, PSYM_MOVE_ADD, PSYM_SLOT_PC, is_tail_call ? LINK : slot_or_zero(target),
		    0);
}

static void describe_control(uint32_t word, struct psym_effect *effect)
{
	if ((word & 0x7c000000) == 0x14000000) // b and bl
		effect_go(effect, word >> 31 ? PSYM_FLOW_CALL : PSYM_FLOW_JUMP,
			  signed_bit_field(word, 0, 26) * 4);
	else if ((word & 0x7e000000) == 0x34000000 || word >> 24 == 0x54) // cbz and b.cond
		effect_go(effect, PSYM_FLOW_BRANCH, signed_bit_field(word, 5, 19) * 4);
	else if ((word & 0x7e000000) == 0x36000000) // tbz
		effect_go(effect, PSYM_FLOW_BRANCH, signed_bit_field(word, 5, 14) * 4);
	else if (word >> 25 == 0x6b)
		describe_jump_by_register(word, effect);
	else if ((word & 0xffe0001f) == 0xd4000001) // svc
		effect_clobber(effect, 0);
	else if (word >> 24 != 0xd5) // brk, hlt and the like
		effect->flow = PSYM_FLOW_STOP;
	else if (word & 1 << 21) // mrs
		effect_clobber(effect, slot_or_zero(word & 31));
	effect->is_padding = word == 0xd503201f;
}

static void describe_arithmetic(uint32_t word, struct psym_effect *effect)
{
	uint32_t result = word & 31;
	bool may_write_sp =
		(word & 0x3f000000) == 0x11000000 || // add and sub with a constant
		(word & 0x3f200000) == 0x0b200000 || // or with an extended register
		((word & 0x1f800000) == 0x12000000 && bit_field(word, 29, 2) != 3); // and
	if ((word & 0xbf800000) == 0x91000000) {
		int64_t constant = (int64_t)bit_field(word, 10, 12) << (word & 1 << 22 ? 12 : 0);
		effect_move(effect, PSYM_MOVE_ADD, result, bit_field(word, 5, 5),
			    word & 1 << 30 ? -constant : constant);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0) { // mov
		effect_move(effect, PSYM_MOVE_ADD, slot_or_zero(result),
			    slot_or_zero(bit_field(word, 16, 5)), 0);
	} else if ((word & 0x1fe00000) != 0x1a400000) { // ccmp has flags in that field
		effect_clobber(effect, may_write_sp ? result : slot_or_zero(result));
	}
}

// Bit 0 of `mode` asks for the base to be updated, and without bit 1 that comes after the access.
static struct psym_access indexed_access(uint32_t word, uint32_t mode, int64_t offset)
{
	return (struct psym_access){
		.base = (uint8_t)bit_field(word, 5, 5),
		.offset = mode == 1 ? 0 : offset,
		.update = mode & 1 ? offset : 0,
	};
}

static void describe_pair(uint32_t word, struct psym_effect *effect)
{
	uint32_t size_code = word >> 30;
	bool is_vector = word & 1 << 26, is_load = word & 1 << 22;
	int64_t scale = is_vector		   ? 4 << size_code :
			size_code == 1 && !is_load ? 16 : // stgp
			size_code == 2		   ? 8 :
						     4;
	struct psym_access access =
		indexed_access(word, bit_field(word, 23, 2), signed_bit_field(word, 15, 7) * scale);
	access.is_load = is_load;
	access.word_size = size_code == 2 ? 8 : 0;
	const uint8_t slots[] = { (uint8_t)slot_or_zero(word & 31),
				  (uint8_t)slot_or_zero(bit_field(word, 10, 5)) };
	psym_effect_access(effect, &access, slots, is_vector ? 0 : 2);
}

static void describe_single(uint32_t word, struct psym_effect *effect)
{
	uint32_t size_code = word >> 30, operation = bit_field(word, 22, 2);
	bool is_vector = word & 1 << 26, is_prefetch = size_code == 3 && operation == 2;
	const uint8_t slot = (uint8_t)slot_or_zero(word & 31);
	struct psym_access access;
	if (word & 1 << 24) {
		access = indexed_access(word, 0, (int64_t)bit_field(word, 10, 12) << size_code);
	} else if (!(word & 1 << 21)) {
		access =
			indexed_access(word, bit_field(word, 10, 2), signed_bit_field(word, 12, 9));
	} else { // with an index, or atomic
		if (!is_vector && (operation || bit_field(word, 10, 2) != 2))
			effect_clobber(effect, slot);
		return;
	}
	access.is_load = operation;
	access.word_size = size_code == 3 ? 8 : 0;
	psym_effect_access(effect, &access, &slot, !is_vector && !is_prefetch);
}

static void describe_access(uint32_t word, struct psym_effect *effect)
{
	if ((word & 0x38000000) == 0x28000000) {
		describe_pair(word, effect);
	} else if ((word & 0x38000000) == 0x38000000) {
		describe_single(word, effect);
	} else if ((word & 0xbe800000) == 0x0c800000 || (word & 0xff200400) == 0xd9200400) {
		effect_clobber(effect, bit_field(word, 5, 5)); // ld1 and stg, with an update
	} else if (!(word & 1 << 26)) {
		effect_clobber(effect, slot_or_zero(word & 31));
		if ((word & 0x3f000000) == 0x08000000) { // exclusive
			effect_clobber(effect, slot_or_zero(bit_field(word, 10, 5)));
			effect_clobber(effect, slot_or_zero(bit_field(word, 16, 5)));
		}
	}
}

static bool moves_from_vector(uint32_t word)
{
	uint32_t operation = bit_field(word, 16, 3);
	if ((word & 0x5f20fc00) == 0x1e200000 || (word & 0x5f200000) == 0x1e000000) // conversions
		return operation != 2 && operation != 3 && operation != 7;
	return (word & 0xbfe0ec00) == 0x0e002c00; // smov and umov
}

static void decode(struct psym_span code, struct psym_effect *effect)
{
	if (code.size < 4) {
		effect->flow = PSYM_FLOW_STOP;
		return;
	}
	// Instructions are little-endian whatever the data is.
	uint32_t word = load_u32(code.data, HOST_IS_BIG_ENDIAN), group = bit_field(word, 25, 4);
	effect->size = 4;
	if ((group & 0xe) == 0xa)
		describe_control(word, effect);
	else if ((group & 0xe) == 0x8 || (group & 0x7) == 0x5)
		describe_arithmetic(word, effect);
	else if ((group & 0x5) == 0x4)
		describe_access(word, effect);
	else if ((word & 0xffa0f000) == 0x04205000) // addvl and addpl
		effect_clobber(effect, word & 31);
	else if (group == 0x2 || moves_from_vector(word)) // any other SVE instruction may count
		effect_clobber(effect, slot_or_zero(word & 31));
	else if ((group & 0x7) != 0x7 && !(word >> 31)) // neither SIMD nor SME
		effect->flow = PSYM_FLOW_STOP;
}

const struct psym_instruction_set psym_arm64_instructions = {
	.decode = decode,
	.preserved = 0x7ffULL << 19 | 1ULL << SP, // x19 to x29
};
