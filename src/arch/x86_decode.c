// The effects of x86-64 instructions. The tables follow the opcode maps in Intel's manual.
#include "arch/tables.h"
#include "base/bits.h"

// In the order in which instructions number them.
enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, NO_BASE = 16 };
static const uint8_t slots[16] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

enum { LONGEST_INSTRUCTION = 15 };
enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum opcode_map { MAP_ONE_BYTE, MAP_0F, MAP_0F38, MAP_0F3A };

// What follows each opcode:
//	.  nothing	b  one byte	z  a word of 2 or 4 bytes	w  2 bytes	x  invalid
//	m  ModRM	B  ModRM and b	Z  ModRM and z			v  z, or 8	a  an
// address
// clang-format off
static const char operands[2][257] = {
	"mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
	"xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
	"BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.xxBZx.xxxbxx" "mmmmxxx.mmmmmmmm" "bbbbbbbbzzxb...." "xxxxx.mm......mm",

	"mmmmx.xxxxxxxmxx" "mmmmmmmmmmmmmmmm" "xxxxxxxxmmmmmmmm" "....xxxxxxxxxxxx"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
	"zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx",
};

// Which general registers each opcode writes. A capital stands for a byte of the register.
//	r  ModRM's reg	m  ModRM's r/m	b  both		o  the one in the opcode
//	i  some of those that instructions use without naming them
static const char writes[2][257] = {
	"MmRrii..MmRrii.." "MmRrii..MmRrii.." "MmRrii..MmRrii.." "MmRrii.........."
	"................" "................" "...r.....r.riiii" "................"
	"Mm.m..BbMmRrmr.m" "ooooooooii.....i" "ii..iiii..iiiiii" "OOOOOOOOoooooooo"
	"Mm....Mm.....i.." "MmMm...i.......i" "iii.ii......ii.." "......Mm......Mm",

	"mirr.i.........." "..............m." "............rr.." ".iii............"
	"rrrrrrrrrrrrrrrr" "r..............." "................" "..............m."
	"................" "MMMMMMMMMMMMMMMM" "..i.mm.....mmmmr" "Mmrmrrrrr.mmrrrr"
	"Bb...r.moooooooo" ".......r........" "................" "................",
};
// clang-format on

struct instruction {
	enum opcode_map map;
	uint8_t opcode, rex;
	bool has_16_bit_operands, has_32_bit_addresses, has_segment, repeats, is_vector;
	uint8_t vector_source; // VEX's vvvv

	uint8_t reg, rm;
	bool rm_is_register, is_relative_to_rip;
	uint8_t base; // of a memory operand that is just that plus the displacement, else NO_BASE
	int32_t displacement;
	int64_t immediate;
};

// Returns the first byte that is no prefix.
static uint8_t read_prefixes(struct psym_cursor *cur, struct instruction *in)
{
	for (;;) {
		uint8_t byte = cursor_u8(cur);
		if (byte == 0x66)
			in->has_16_bit_operands = true;
		else if (byte == 0x67)
			in->has_32_bit_addresses = true;
		else if (byte == 0x64 || byte == 0x65)
			in->has_segment = true;
		else if (byte == 0xf3)
			in->repeats = true;
		else if ((byte & 0xf0) == 0x40)
			in->rex = byte;
		else if (byte != 0xf0 && byte != 0xf2 && (byte & 0xe7) != 0x26)
			return byte;
	}
}

// VEX in two or three bytes, and EVEX. They hold REX's bits inverted.
static void read_vector_prefix(struct psym_cursor *cur, uint8_t first, struct instruction *in)
{
	uint8_t second = cursor_u8(cur), last = first == 0xc5 ? second : cursor_u8(cur);
	if (first == 0x62)
		cursor_skip(cur, 1);
	in->is_vector = true;
	in->map = first == 0xc5 ? MAP_0F : second & (first == 0x62 ? 0x07 : 0x1f);
	in->rex =
		(uint8_t)(0x40 | (~second >> 5 & (first == 0xc5 ? REX_R : REX_R | REX_X | REX_B)));
	in->vector_source = ~last >> 3 & 15;
	in->repeats = (last & 3) == 2;
	if (in->map == MAP_ONE_BYTE)
		cursor_fail(cur);
}

static void read_opcode(struct psym_cursor *cur, struct instruction *in)
{
	in->opcode = read_prefixes(cur, in);
	if (in->opcode == 0xc4 || in->opcode == 0xc5 || in->opcode == 0x62) {
		read_vector_prefix(cur, in->opcode, in);
		in->opcode = cursor_u8(cur);
	} else if (in->opcode == 0x0f) {
		in->map = MAP_0F;
		in->opcode = cursor_u8(cur);
		if (in->opcode == 0x38 || in->opcode == 0x3a) {
			in->map = in->opcode == 0x38 ? MAP_0F38 : MAP_0F3A;
			in->opcode = cursor_u8(cur);
		}
	}
}

static uint8_t extended(const struct instruction *in, unsigned int number, uint8_t rex_bit)
{
	return (number & 7) | (in->rex & rex_bit ? 8 : 0);
}

static void read_modrm(struct psym_cursor *cur, struct instruction *in)
{
	uint8_t modrm = cursor_u8(cur), mode = modrm >> 6;
	in->reg = extended(in, modrm >> 3, REX_R);
	in->rm = extended(in, modrm, REX_B);
	in->rm_is_register = mode == 3;
	if (in->rm_is_register)
		return;
	bool has_sib = (modrm & 7) == RSP;
	uint8_t sib = has_sib ? cursor_u8(cur) : 0;
	uint8_t base = extended(in, has_sib ? sib : modrm, REX_B);
	bool has_index = has_sib && extended(in, sib >> 3, REX_X) != RSP;
	bool has_base = mode != 0 || (base & 7) != RBP;
	in->is_relative_to_rip = !has_base && !has_sib;
	if (mode == 1)
		in->displacement = (int32_t)extend_sign(cursor_u8(cur), 8);
	else if (mode == 2 || !has_base)
		in->displacement = (int32_t)cursor_u32(cur);
	if (has_base && !has_index && !in->has_segment && !in->has_32_bit_addresses)
		in->base = base;
}

static void read_operands(struct psym_cursor *cur, struct instruction *in)
{
	char form = in->map <= MAP_0F	? operands[in->map][in->opcode] :
		    in->map == MAP_0F3A ? 'B' :
					  'm';
	if (form == 'm' || form == 'B' || form == 'Z')
		read_modrm(cur, in);
	if (in->map == MAP_ONE_BYTE && (in->opcode & 0xfe) == 0xf6 && (in->reg & 7) < 2) // test
		form = in->opcode & 1 ? 'Z' : 'B';

	bool is_short = in->has_16_bit_operands && !(in->rex & REX_W);
	if (form == 'x')
		cursor_fail(cur);
	else if (form == 'b' || form == 'B')
		in->immediate = (int64_t)extend_sign(cursor_u8(cur), 8);
	else if (form == 'a' || (form == 'v' && (in->rex & REX_W)))
		cursor_skip(cur, form == 'a' && in->has_32_bit_addresses ? 4 : 8);
	else if (form == 'z' || form == 'Z' || form == 'v')
		in->immediate = is_short ? (int16_t)cursor_u16(cur) : (int32_t)cursor_u32(cur);
	else if (form == 'w')
		cursor_skip(cur, 2);
}

static void push(struct psym_effect *effect, unsigned int slot)
{
	effect_move(effect, PSYM_MOVE_STORE, slot, slots[RSP], -8);
	effect_move(effect, PSYM_MOVE_ADD, slots[RSP], slots[RSP], -8);
}

static void pop(struct psym_effect *effect, unsigned int slot)
{
	effect_move(effect, PSYM_MOVE_LOAD, slot, slots[RSP], 0);
	if (slot != slots[RSP])
		effect_move(effect, PSYM_MOVE_ADD, slots[RSP], slots[RSP], 8);
}

static bool describe_control(const struct instruction *in, struct psym_effect *effect)
{
	int64_t target = effect->size + in->immediate;
	unsigned int opcode = in->map << 8 | in->opcode, operation = in->reg & 7;
	if (!in->is_vector &&
	    ((opcode & ~15) == 0x70 || (opcode & ~15) == 0x180 || opcode == 0xe3)) {
		effect_go(effect, PSYM_FLOW_BRANCH, target);
	} else if (opcode >= 0xe0 && opcode <= 0xe2) { // loop
		effect_go(effect, PSYM_FLOW_BRANCH, target);
		effect_clobber(effect, slots[RCX]);
	} else if (opcode == 0xe9 || opcode == 0xeb) {
		effect_go(effect, PSYM_FLOW_JUMP, target);
	} else if (opcode == 0xe8 || (opcode == 0xff && operation == 2)) {
		effect_go(effect, PSYM_FLOW_CALL, opcode == 0xe8 ? target : 0);
	} else if (opcode == 0xc2 || opcode == 0xc3) {
		effect->flow = PSYM_FLOW_RETURN;
		pop(effect, PSYM_SLOT_PC);
	} else if (opcode == 0xff && operation == 4) {
		effect->flow = in->is_relative_to_rip ? PSYM_FLOW_TAIL_CALL :
							PSYM_FLOW_COMPUTED_JUMP;
		pop(effect, PSYM_SLOT_PC);
	} else if (opcode == 0xff && (operation == 3 || operation == 5 || operation == 7)) {
		effect->flow = PSYM_FLOW_STOP;
	}
	return effect->flow != PSYM_FLOW_NEXT;
}

static bool describe_stack_operation(const struct instruction *in, struct psym_effect *effect)
{
	uint8_t opcode = in->opcode, slot = slots[extended(in, opcode, REX_B)];
	if ((opcode & 0xf8) == 0x50) {
		push(effect, slot);
	} else if ((opcode & 0xf8) == 0x58) {
		pop(effect, slot);
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
		   (opcode == 0xff && (in->reg & 7) == 6)) {
		push(effect, PSYM_NO_SLOT);
	} else if (opcode == 0x9d || opcode == 0x8f) {
		pop(effect, in->rm_is_register ? slots[in->rm] : PSYM_NO_SLOT);
	} else if (opcode == 0xc9) { // leave
		effect_move(effect, PSYM_MOVE_ADD, slots[RSP], slots[RBP], 0);
		pop(effect, slots[RBP]);
	} else {
		return false;
	}
	if (in->has_16_bit_operands)
		effect_clobber(effect, slots[RSP]);
	return true;
}

// mov, lea, and the addition of a constant, on whole registers.
static bool describe_move(const struct instruction *in, struct psym_effect *effect)
{
	uint8_t opcode = in->opcode, reg = slots[in->reg], rm = slots[in->rm];
	if (!(in->rex & REX_W))
		return false;
	if (in->rm_is_register) {
		bool has_constant = opcode == 0x81 || opcode == 0x83;
		if (opcode == 0x89)
			effect_move(effect, PSYM_MOVE_ADD, rm, reg, 0);
		else if (opcode == 0x8b)
			effect_move(effect, PSYM_MOVE_ADD, reg, rm, 0);
		else if (has_constant && (in->reg & 7) == 0)
			effect_move(effect, PSYM_MOVE_ADD, rm, rm, in->immediate);
		else if (has_constant && (in->reg & 7) == 5 && in->immediate != INT32_MIN)
			effect_move(effect, PSYM_MOVE_ADD, rm, rm, -in->immediate);
	} else if (in->base != NO_BASE && (opcode == 0x89 || opcode == 0x8b || opcode == 0x8d)) {
		enum psym_move_kind kind = opcode == 0x89 ? PSYM_MOVE_STORE :
					   opcode == 0x8b ? PSYM_MOVE_LOAD :
							    PSYM_MOVE_ADD;
		effect_move(effect, kind, reg, slots[in->base], in->displacement);
	}
	return effect->move_count;
}

// As a letter of `writes`.
static char written_operand(const struct instruction *in)
{
	uint8_t opcode = in->opcode, operation = in->reg & 7;
	switch (in->map) {
	case MAP_ONE_BYTE:
		if (((opcode & 0xfc) == 0x80 && operation == 7) || // cmp
		    ((opcode & 0xfe) == 0xf6 && operation < 2)) // test
			return '.';
		if ((opcode & 0xfe) == 0xf6 && operation >= 4) // mul and div
			return 'i';
		return writes[MAP_ONE_BYTE][opcode];
	case MAP_0F:
		if (in->is_vector && ((opcode & 0xf0) == 0x40 || (opcode & 0xf0) == 0x90)) // masks
			return opcode == 0x93 ? 'r' : '.';
		if (in->is_vector && (opcode & 0xfe) == 0x78) // conversions to unsigned
			return 'r';
		if ((opcode == 0x7e && in->repeats) || // movq between vector registers
		    (opcode == 0x1e && operation != 1) || // endbr64, as opposed to rdssp
		    (opcode == 0xae && operation > 1)) // fences
			return '.';
		return writes[MAP_0F][opcode];
	case MAP_0F38: // movbe, crc32, adx and BMI
		return opcode >= 0xf0 && !(in->is_vector && opcode == 0xf3) ? 'r' : '.';
	case MAP_0F3A: // pextr, pcmpstri and rorx
		return (opcode & 0xfc) == 0x14 ? 'm' :
		       (opcode & 0xfc) == 0x60 ? 'i' :
		       opcode == 0xf0	       ? 'r' :
						 '.';
	default:
		return '.';
	}
}

static void clobber(const struct instruction *in, uint8_t number, bool is_byte,
		    struct psym_effect *effect)
{
	// Without REX, bytes 4 to 7 are the second bytes of registers 0 to 3.
	effect_clobber(effect, slots[is_byte && !in->rex ? number & 3 : number]);
}

static void describe_writes(const struct instruction *in, struct psym_effect *effect)
{
	char letter = written_operand(in), kind = (char)(letter | 0x20);
	bool is_byte = letter != kind;
	if (kind == 'r' || kind == 'b')
		clobber(in, in->reg, is_byte, effect);
	if ((kind == 'm' || kind == 'b') && in->rm_is_register)
		clobber(in, in->rm, is_byte, effect);
	if (kind == 'o')
		clobber(in, extended(in, in->opcode, REX_B), is_byte, effect);
	if (in->is_vector && in->map == MAP_0F38 && (in->opcode == 0xf3 || in->opcode == 0xf6))
		clobber(in, in->vector_source, false, effect); // blsr and the like, and mulx

	unsigned int opcode = in->map << 8 | in->opcode;
	bool exchanges = (opcode & ~7) == 0x90 || (opcode & ~1) == 0x1b0 || opcode == 0x1c7;
	if (kind == 'i' || exchanges) {
		static const uint8_t unnamed[] = { RAX, RCX, RDX, RSI, RDI, 11 };
		for (size_t i = 0; i < ARRAY_SIZE(unnamed); i++)
			effect_clobber(effect, slots[unnamed[i]]);
	}
	if (opcode == 0x1a2) // cpuid
		effect_clobber(effect, slots[RBX]);
}

static void decode(struct psym_span code, struct psym_effect *effect)
{
	code.size = min_u64(code.size, LONGEST_INSTRUCTION);
	struct psym_cursor cur = cursor_of(code, HOST_IS_BIG_ENDIAN);
	struct instruction in = { .base = NO_BASE };
	read_opcode(&cur, &in);
	read_operands(&cur, &in);
	if (cur.failed) {
		effect->flow = PSYM_FLOW_STOP;
		return;
	}
	effect->size = (uint8_t)(code.size - cursor_left(&cur));
	effect->is_padding = in.map == MAP_0F ? in.opcode == 0x1f :
						in.map == MAP_ONE_BYTE && in.opcode == 0x90 &&
							!(in.rex & REX_B) && !in.repeats;
	if (effect->is_padding || describe_control(&in, effect))
		return;
	if (in.map != MAP_ONE_BYTE ||
	    !(describe_stack_operation(&in, effect) || describe_move(&in, effect)))
		describe_writes(&in, effect);
}

const struct psym_instruction_set psym_x86_64_instructions = {
	.decode = decode,
	.preserved = 1 << 3 | 1 << 6 | 1 << 7 | 0xf << 12, // rbx, rbp, rsp, and r12 to r15
	.call_alignment = 16,
};
