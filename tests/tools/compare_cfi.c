// compare_cfi FILE COUNT: at COUNT addresses of a file's code, holds our unwind rows against
// libdw's, and the fast step against the plain one. Prints how often each outcome came up.
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/hash.h"
#include "unwind/step.h"

enum outcome {
	AGREE,
	NEITHER,
	ONLY_OURS,
	ONLY_LIBDW,
	DIFFER,
	FAST_AGREES,
	FAST_DIFFERS,
	OUTCOME_COUNT
};

static const char *const outcome_names[OUTCOME_COUNT] = {
	"agree", "neither", "only_ours", "only_libdw", "differ", "fast_agrees", "fast_differs",
};

enum { STACK_ADDR = 0x70000000, STACK_SIZE = 1 << 16, COLUMN_COUNT = 70 };

static bool is_op(const Dwarf_Op *op, uint64_t atom, uint64_t number)
{
	return op->atom == atom && op->number == number;
}

static bool cfa_agrees(const struct psym_abi *abi, const struct psym_recovery *ours,
		       Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t count;
	if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count)
		return false;
	if (ours->kind == PSYM_RECOVER_EXPRESSION)
		return ops[0].atom == ours->expression[0] &&
		       ops[count - 1].offset < ours->expression_size;
	return count == 1 && ops[0].atom == DW_OP_bregx &&
	       slot_of_column(abi, ops[0].number) == ours->slot &&
	       ops[0].number2 == (uint64_t)ours->offset;
}

// libdw gives each rule as an expression that starts from the canonical frame address.
static bool register_agrees(const struct psym_abi *abi, const struct psym_cfi_row *row, int column,
			    Dwarf_Frame *frame)
{
	uint8_t slot = slot_of_column(abi, column);
	const struct psym_recovery *ours = &row->slots[slot];
	Dwarf_Op room[3], *ops;
	size_t count;
	if (dwarf_frame_register(frame, column, room, &ops, &count) != 0)
		return false;
	bool is_value = count && ops[count - 1].atom == DW_OP_stack_value;
	switch (ours->kind) {
	case PSYM_RECOVER_SAME:
		// It fills in the ABI's defaults: undefined, the stack pointer's, and ARM's pc.
		return count == 0 || (slot == abi->sp && is_value) ||
		       (slot == PSYM_SLOT_PC && slot != row->return_slot);
	case PSYM_RECOVER_UNDEFINED:
		return count == 0 && ops;
	case PSYM_RECOVER_AT_OFFSET:
	case PSYM_RECOVER_OFFSET:
		return is_value == (ours->kind == PSYM_RECOVER_OFFSET) &&
		       count == 1U + !!ours->offset + is_value &&
		       (!ours->offset || is_op(&ops[1], DW_OP_plus_uconst, ours->offset));
	case PSYM_RECOVER_REGISTER:
		return count == 1 && ops[0].atom == DW_OP_regx &&
		       slot_of_column(abi, ops[0].number) == ours->slot;
	default:
		return is_value == (ours->kind == PSYM_RECOVER_EXPRESSION) && count > 1 &&
		       ops[1].atom == ours->expression[0] &&
		       ops[count - 1 - is_value].offset < ours->expression_size;
	}
}

static bool row_agrees(const struct psym_abi *abi, const struct psym_cfi_row *row,
		       Dwarf_Frame *frame)
{
	bool is_signal_frame;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
	for (int column = 0; column < COLUMN_COUNT; column++) {
		if (slot_of_column(abi, column) != PSYM_NO_SLOT &&
		    !register_agrees(abi, row, column, frame))
			return false;
	}
	return cfa_agrees(abi, &row->cfa, frame) && is_signal_frame == row->is_signal_frame &&
	       slot_of_column(abi, return_column) == row->return_slot;
}

// `row` is NULL if we have none.
static enum outcome compare_rows(const struct psym_abi *abi, const struct psym_cfi_row *row,
				 Dwarf_CFI *tables[2], uint64_t elf_addr)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (dwarf_cfi_addrframe(tables[0], elf_addr, &frame) != 0 &&
	    dwarf_cfi_addrframe(tables[1], elf_addr, &frame) != 0)
		return row ? ONLY_OURS : NEITHER;
	if (!row)
		return ONLY_LIBDW;
	return row_agrees(abi, row, frame) ? AGREE : DIFFER;
}

static bool same_register(const struct psym_registers *a, const struct psym_registers *b,
			  unsigned int slot)
{
	return register_is_known(a, slot) == register_is_known(b, slot) &&
	       (!register_is_known(a, slot) || a->values[slot] == b->values[slot]);
}

static enum outcome compare_steps(const struct psym_stopped_task *start,
				  const struct psym_cfi_row *row, struct psym_rule rule)
{
	struct psym_stopped_task fast = *start, plain = *start;
	bool same = step_by_rule(&fast, rule) == psym_step_by_row(&plain, row) &&
		    same_register(&fast.registers, &plain.registers, PSYM_SLOT_PC) &&
		    same_register(&fast.registers, &plain.registers, start->abi->sp) &&
		    same_register(&fast.registers, &plain.registers, start->abi->fp);
	return same ? FAST_AGREES : FAST_DIFFERS;
}

// No two registers, and no two words of the stack, are equal.
static struct psym_stopped_task make_task(const struct psym_elf *elf, const struct psym_abi *abi,
					  uint64_t stack[STACK_SIZE / 8])
{
	struct psym_stopped_task task = {
		.abi = abi,
		.word_size = elf->word_size,
		.swap = elf->swap,
		.stack = { (const uint8_t *)stack, STACK_SIZE },
		.stack_addr = STACK_ADDR,
	};
	for (size_t i = 0; i < STACK_SIZE / 8; i++)
		stack[i] = hash_u64(i + 1);
	for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++)
		register_set(&task.registers, slot,
			     STACK_ADDR + (slot == abi->sp ? 0 : 4096 + 64 * slot));
	return task;
}

static void compare(struct psym_cfi *cfi, Dwarf_CFI *tables[2], size_t count,
		    size_t counts[OUTCOME_COUNT])
{
	static uint64_t stack[STACK_SIZE / 8];
	const struct psym_elf *elf = psym_cfi_binary(cfi);
	const struct psym_abi *abi = psym_cfi_abi(cfi);
	struct psym_stopped_task task = make_task(elf, abi, stack);
	const struct psym_section *text = psym_elf_section(elf, ".text"),
				  *plt = psym_elf_section(elf, ".plt");
	for (size_t i = 0; i < count; i++) {
		const struct psym_section *section = plt && i % 100 == 0 ? plt : text;
		uint64_t elf_addr = section->elf_addr + hash_u64(i) % section->size;
		struct psym_cfi_row row;
		bool has_row = psym_cfi_find(cfi, elf_addr, &row);
		enum outcome outcome = compare_rows(abi, has_row ? &row : NULL, tables, elf_addr);
		if (outcome > NEITHER && counts[outcome] < 5)
			fprintf(stderr, "%s at %" PRIx64 "\n", outcome_names[outcome], elf_addr);
		counts[outcome]++;
		struct psym_rule rule;
		if (has_row && (rule = psym_rule_of_row(abi, &row)).kind == PSYM_RULE_SIMPLE)
			counts[compare_steps(&task, &row, rule)]++;
	}
}

int main(int argc, char **argv)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_cfi_destroy_guard) struct psym_cfi *cfi = NULL;
	if (argc != 3 || psym_elf_open(argv[1], NULL, &elf) || psym_cfi_create(elf, NULL, &cfi))
		return 2;
	int fd = open(argv[1], O_RDONLY | O_CLOEXEC);
	Elf *their_elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Dwarf *dwarf = dwarf_begin_elf(their_elf, DWARF_C_READ, NULL);
	Dwarf_CFI *tables[2] = { dwarf_getcfi_elf(their_elf), dwarf_getcfi(dwarf) };

	size_t counts[OUTCOME_COUNT] = { 0 };
	compare(cfi, tables, strtoul(argv[2], NULL, 10), counts);
	for (size_t i = 0; i < OUTCOME_COUNT; i++)
		printf("%s %zu\n", outcome_names[i], counts[i]);

	dwarf_cfi_end(tables[0]);
	dwarf_end(dwarf);
	elf_end(their_elf);
	close(fd);
	return 0;
}
