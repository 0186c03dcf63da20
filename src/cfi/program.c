// Runs the call-frame instructions of DWARF's section 6.4.2.
#include "cfi/program.h"

enum { MAX_REMEMBERED_ROWS = 16 };

enum {
	DW_CFA_nop = 0x00,
	DW_CFA_set_loc = 0x01,
	DW_CFA_advance_loc1 = 0x02,
	DW_CFA_advance_loc2 = 0x03,
	DW_CFA_advance_loc4 = 0x04,
	DW_CFA_offset_extended = 0x05,
	DW_CFA_restore_extended = 0x06,
	DW_CFA_undefined = 0x07,
	DW_CFA_same_value = 0x08,
	DW_CFA_register = 0x09,
	DW_CFA_remember_state = 0x0a,
	DW_CFA_restore_state = 0x0b,
	DW_CFA_def_cfa = 0x0c,
	DW_CFA_def_cfa_register = 0x0d,
	DW_CFA_def_cfa_offset = 0x0e,
	DW_CFA_def_cfa_expression = 0x0f,
	DW_CFA_expression = 0x10,
	DW_CFA_offset_extended_sf = 0x11,
	DW_CFA_def_cfa_sf = 0x12,
	DW_CFA_def_cfa_offset_sf = 0x13,
	DW_CFA_val_offset = 0x14,
	DW_CFA_val_offset_sf = 0x15,
	DW_CFA_val_expression = 0x16,
	DW_CFA_AARCH64_negate_ra_state_with_pc = 0x2c,
	DW_CFA_AARCH64_negate_ra_state = 0x2d,
	DW_CFA_GNU_args_size = 0x2e,
	DW_CFA_GNU_negative_offset_extended = 0x2f,

	// These hold an operand in their low bits.
	DW_CFA_advance_loc = 0x40,
	DW_CFA_offset = 0x80,
	DW_CFA_restore = 0xc0,
	OPERAND_BITS = 0x3f,
};

struct rules {
	// The register and offset outlive an expression: assembly code goes back to them by
	// setting only one.
	struct psym_recovery cfa, cfa_expression;
	struct psym_recovery slots[PSYM_SLOT_COUNT + 1]; // the last takes what has no slot
};

// Most functions remember their rules at each epilogue, so a slot is copied only when it changes.
struct remembered {
	uint64_t changed; // a bit for each slot
	struct rules rules;
};

struct program {
	const struct psym_cfi_table *table;
	const struct psym_cie *cie;
	const struct psym_abi *abi;
	struct psym_cursor cur;
	uint64_t location;
	struct rules rules, initial;
	struct remembered remembered[MAX_REMEMBERED_ROWS];
	size_t remembered_count;
};

static uint8_t read_slot(struct program *program)
{
	return slot_of_column(program->abi, cursor_uleb(&program->cur));
}

static int64_t read_factored(struct program *program, bool is_signed)
{
	uint64_t number = is_signed ? (uint64_t)cursor_sleb(&program->cur) :
				      cursor_uleb(&program->cur);
	return (int64_t)(number * program->cie->data_factor);
}

static struct psym_recovery read_expression(struct program *program, enum psym_recovery_kind kind)
{
	struct psym_span bytes = cursor_span(&program->cur, cursor_uleb(&program->cur));
	return (struct psym_recovery){ .kind = (uint8_t)kind,
				       .expression_size = (uint32_t)bytes.size,
				       .expression = bytes.data };
}

// The operands of an instruction that sets the rule of the register in `slot`.
static struct psym_recovery read_recovery(struct program *program, uint8_t opcode, uint8_t slot)
{
	switch (opcode) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return recover_at_offset(
			read_factored(program, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return recover_at_offset((int64_t)(0 - (uint64_t)read_factored(program, false)));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct psym_recovery){ .kind = PSYM_RECOVER_OFFSET,
					       .offset = read_factored(
						       program, opcode == DW_CFA_val_offset_sf) };
	case DW_CFA_restore_extended:
		return program->initial.slots[slot];
	case DW_CFA_undefined:
		return (struct psym_recovery){ .kind = PSYM_RECOVER_UNDEFINED };
	case DW_CFA_same_value:
		return (struct psym_recovery){ .kind = PSYM_RECOVER_SAME };
	case DW_CFA_register:
		return recover_from_register(read_slot(program), 0);
	case DW_CFA_expression:
		return read_expression(program, PSYM_RECOVER_AT_EXPRESSION);
	case DW_CFA_val_expression:
		return read_expression(program, PSYM_RECOVER_EXPRESSION);
	default:
		cursor_fail(&program->cur);
		return (struct psym_recovery){ 0 };
	}
}

static void set_slot(struct program *program, uint8_t slot, struct psym_recovery recovery)
{
	if (program->remembered_count) {
		struct remembered *last = &program->remembered[program->remembered_count - 1];
		if (!(last->changed >> slot & 1))
			last->rules.slots[slot] = program->rules.slots[slot];
		last->changed |= 1ULL << slot;
	}
	program->rules.slots[slot] = recovery;
}

static void remember_state(struct program *program)
{
	if (program->remembered_count == MAX_REMEMBERED_ROWS) {
		cursor_fail(&program->cur);
		return;
	}
	struct remembered *last = &program->remembered[program->remembered_count++];
	last->changed = 0;
	last->rules.cfa = program->rules.cfa;
	last->rules.cfa_expression = program->rules.cfa_expression;
}

static void restore_state(struct program *program)
{
	if (!program->remembered_count) {
		cursor_fail(&program->cur);
		return;
	}
	const struct remembered *last = &program->remembered[--program->remembered_count];
	program->rules.cfa = last->rules.cfa;
	program->rules.cfa_expression = last->rules.cfa_expression;
	for (uint64_t left = last->changed; left; left &= left - 1)
		program->rules.slots[__builtin_ctzll(left)] =
			last->rules.slots[__builtin_ctzll(left)];
}

static void define_cfa(struct program *program, uint8_t opcode)
{
	struct psym_recovery *cfa = &program->rules.cfa;
	if (opcode != DW_CFA_def_cfa_offset_sf) {
		*cfa = recover_from_register(read_slot(program), cfa->offset);
		program->rules.cfa_expression.kind = PSYM_RECOVER_SAME;
	}
	if (opcode == DW_CFA_def_cfa)
		cfa->offset = (int64_t)cursor_uleb(&program->cur);
	else if (opcode != DW_CFA_def_cfa_register)
		cfa->offset = read_factored(program, true);
}

static inline void advance(struct program *program, uint64_t steps)
{
	program->location = add_saturated(program->location, steps * program->cie->code_factor);
}

static void execute_extended(struct program *program, uint8_t opcode)
{
	struct psym_cursor *cur = &program->cur;
	switch (opcode) {
	case DW_CFA_nop:
	// Signatures are stripped from every return address, so their state need not be followed.
	case DW_CFA_AARCH64_negate_ra_state:
	case DW_CFA_AARCH64_negate_ra_state_with_pc:
		break;
	case DW_CFA_GNU_args_size:
		cursor_uleb(cur);
		break;
	case DW_CFA_set_loc:
		program->location = psym_cfi_table_address(program->table, program->cie, cur);
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		advance(program, cursor_uint(cur, 1U << (opcode - DW_CFA_advance_loc1)));
		break;
	case DW_CFA_remember_state:
		remember_state(program);
		break;
	case DW_CFA_restore_state:
		restore_state(program);
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
	case DW_CFA_def_cfa_offset_sf:
		define_cfa(program, opcode);
		break;
	case DW_CFA_def_cfa_offset:
		program->rules.cfa.offset = (int64_t)cursor_uleb(cur);
		break;
	case DW_CFA_def_cfa_expression:
		program->rules.cfa_expression = read_expression(program, PSYM_RECOVER_EXPRESSION);
		break;
	default: {
		uint8_t slot = read_slot(program);
		set_slot(program, slot, read_recovery(program, opcode, slot));
	}
	}
}

static bool execute(struct program *program, struct psym_cursor instructions, uint64_t elf_addr)
{
	program->cur = instructions;
	while (cursor_left(&program->cur) && program->location <= elf_addr) {
		uint8_t opcode = cursor_u8(&program->cur), operand = opcode & OPERAND_BITS;
		uint8_t slot;
		switch (opcode & ~OPERAND_BITS) {
		case DW_CFA_advance_loc:
			advance(program, operand);
			break;
		case DW_CFA_offset:
			slot = slot_of_column(program->abi, operand);
			set_slot(program, slot, recover_at_offset(read_factored(program, false)));
			break;
		case DW_CFA_restore:
			slot = slot_of_column(program->abi, operand);
			set_slot(program, slot, program->initial.slots[slot]);
			break;
		default:
			execute_extended(program, opcode);
		}
	}
	return !program->cur.failed;
}

bool psym_cfi_run(const struct psym_cfi_table *table, const struct psym_fde *fde,
		  const struct psym_abi *abi, uint64_t elf_addr, struct psym_cfi_row *ret)
{
	// Not initialized as a whole: the remembered rows are most of it.
	struct program program;
	program.table = table;
	program.cie = &fde->cie;
	program.abi = abi;
	program.location = fde->start;
	program.rules = program.initial = (struct rules){ 0 };
	program.remembered_count = 0;
	if (!execute(&program, fde->cie.instructions, elf_addr))
		return false;
	program.initial = program.rules;
	if (!execute(&program, fde->instructions, elf_addr))
		return false;

	const struct rules *rules = &program.rules;
	ret->cfa = rules->cfa_expression.kind == PSYM_RECOVER_EXPRESSION ? rules->cfa_expression :
									   rules->cfa;
	memcpy(ret->slots, rules->slots, sizeof(ret->slots));
	ret->function_start = fde->start;
	ret->source = table->source;
	ret->return_slot = slot_of_column(abi, fde->cie.return_column);
	ret->is_signal_frame = fde->cie.is_signal_frame;
	ret->may_switch_stacks = false;
	return ret->cfa.kind != PSYM_RECOVER_SAME && ret->return_slot != PSYM_NO_SLOT;
}
