// compare_inferred FILE bounds|stripped STRIDE [DEBUG_FILE]: in every STRIDEth function of a file,
// holds the rows that are inferred from the code against those of its table, at each instruction
// and return address. With `bounds`, the inference knows where the function is. Prints how often
// each outcome came up.
#include <inttypes.h>
#include <stdio.h>

#include "arch/arch.h"
#include "cfi/infer.h"
#include "cfi/program.h"
#include "cfi/trace.h"
#include "disasm/regions.h"

enum outcome { AGREE, OTHER_BASE, DECLINED, TABLE_WRONG, NEVER_SAMPLED, DIFFER, OUTCOME_COUNT };

static const char *const outcome_names[OUTCOME_COUNT] = { "agree",	   "other_base",
							  "declined",	   "table_wrong",
							  "never_sampled", "differ" };

struct comparison {
	struct psym_cfi_table table;
	struct psym_fde fde;
	struct psym_code_site site;
	uint16_t machine;
	uint64_t code_addr;
	struct psym_regions regions;
	const struct psym_instruction_set *instructions; // of the last that was decoded
	size_t counts[OUTCOME_COUNT];
};

// Around a save or a restore, the value is in both places.
static bool recoveries_agree(const struct psym_recovery *ours, const struct psym_recovery *table)
{
	if (ours->kind == PSYM_RECOVER_AT_OFFSET && table->kind == PSYM_RECOVER_AT_OFFSET)
		return ours->offset == table->offset;
	return true;
}

static enum outcome compare_rows(const struct comparison *comparison,
				 const struct psym_cfi_row *ours, const struct psym_cfi_row *table)
{
	uint8_t slot = ours->return_slot, fp = comparison->site.abi->fp;
	if (!recoveries_agree(&ours->slots[slot], &table->slots[table->return_slot]) ||
	    !recoveries_agree(&ours->slots[fp], &table->slots[fp]) ||
	    (comparison->site.is_return_address && ours->slots[slot].kind == PSYM_RECOVER_SAME))
		return DIFFER;
	if (table->cfa.kind != PSYM_RECOVER_REGISTER || ours->cfa.slot != table->cfa.slot)
		return OTHER_BASE;
	return ours->cfa.offset == table->cfa.offset ? AGREE : DIFFER;
}

static bool find_row(struct comparison *comparison, uint64_t position, struct psym_cfi_row *ret)
{
	return psym_cfi_run(&comparison->table, &comparison->fde, comparison->site.abi,
			    comparison->code_addr + position, ret) &&
	       !ret->is_signal_frame && ret->slots[ret->return_slot].kind != PSYM_RECOVER_UNDEFINED;
}

// Decodes the first instruction from `*position` on, as the mapping symbols say. False at `end`.
static bool next_instruction(struct comparison *comparison, uint64_t *position, uint64_t end,
			     struct psym_effect *ret)
{
	const struct psym_instruction_set *instructions = comparison->site.abi->instructions;
	for (uint64_t size; *position < end; *position += min_u64(size, end)) {
		enum psym_region_kind kind = psym_regions_find(
			&comparison->regions, comparison->code_addr + *position, &size);
		if (kind == PSYM_REGION_DATA)
			continue;
		comparison->instructions = kind == PSYM_REGION_THUMB ? instructions->thumb :
								       instructions;
		psym_decode_effect(comparison->instructions, comparison->site.code, *position, ret);
		return ret->size;
	}
	return false;
}

// Whether the table gives `cfa` at a jump to `target`. A jump moves no register, so if it gives
// another at the target, it contradicts itself.
static bool table_has_at_jump(struct comparison *comparison, uint64_t target,
			      const struct psym_recovery *cfa)
{
	struct psym_effect effect;
	struct psym_cfi_row row;
	for (uint64_t position = comparison->fde.start - comparison->code_addr,
		      end = position + comparison->fde.size;
	     next_instruction(comparison, &position, end, &effect); position += effect.size) {
		if ((effect.flow == PSYM_FLOW_BRANCH || effect.flow == PSYM_FLOW_JUMP) &&
		    position + (uint64_t)effect.target == target &&
		    find_row(comparison, position, &row) && row.cfa.slot == cfa->slot &&
		    row.cfa.offset == cfa->offset)
			return true;
	}
	return false;
}

// How much the straight code before `end` has added to the register that `cfa` goes by, since the
// table began to give `cfa`. GCC notes only the last of the steps that take down a large ARM frame.
static int64_t unnoted_steps(struct comparison *comparison, uint64_t end,
			     const struct psym_recovery *cfa)
{
	int64_t sum = 0;
	struct psym_effect effect;
	struct psym_cfi_row row;
	for (uint64_t position = comparison->fde.start - comparison->code_addr;
	     next_instruction(comparison, &position, end, &effect); position += effect.size) {
		if (effect.flow != PSYM_FLOW_NEXT || effect.is_conditional ||
		    !find_row(comparison, position, &row) || row.cfa.slot != cfa->slot ||
		    row.cfa.offset != cfa->offset) {
			sum = 0;
			continue;
		}
		for (size_t i = 0; i < effect.move_count; i++) {
			const struct psym_move *move = &effect.moves[i];
			if (move->kind == PSYM_MOVE_ADD && move->slot == cfa->slot &&
			    move->base == cfa->slot)
				sum += move->offset;
		}
	}
	return sum;
}

// Whether the table's row cannot be right at `position`, and is ours once that is mended.
static bool table_is_wrong(struct comparison *comparison, uint64_t position,
			   const struct psym_cfi_row *ours, struct psym_cfi_row table)
{
	if (ours->cfa.offset == table.cfa.offset)
		return false;
	if (table_has_at_jump(comparison, position, &ours->cfa))
		table.cfa.offset = ours->cfa.offset;
	else
		table.cfa.offset -= unnoted_steps(comparison, position, &table.cfa);
	return compare_rows(comparison, ours, &table) == AGREE;
}

// s390x's `exrl` runs one instruction out of line, which GCC puts after its function's last. The
// program counter stays at the `exrl`, so no sample lies at `target`.
static bool is_run_out_of_line(struct comparison *comparison, uint64_t target)
{
	struct psym_effect effect;
	for (uint64_t position = comparison->fde.start - comparison->code_addr;
	     comparison->machine == EM_S390 &&
	     next_instruction(comparison, &position, target, &effect);
	     position += effect.size) {
		struct psym_cursor cur =
			cursor_at(comparison->site.code, position, !HOST_IS_BIG_ENDIAN);
		if ((cursor_u16(&cur) & 0xff0f) == 0xc600 &&
		    position + 2 * (uint64_t)(int32_t)cursor_u32(&cur) == target)
			return true;
	}
	return false;
}

static void compare_at(struct comparison *comparison, uint64_t position, bool is_return_address)
{
	struct psym_cfi_row ours, table;
	if (!find_row(comparison, position - is_return_address, &table))
		return;
	struct psym_code_site *site = &comparison->site;
	site->position = position;
	site->is_return_address = is_return_address;
	site->is_thumb = is_return_address && comparison->instructions != site->abi->instructions;
	enum outcome outcome = psym_infer_row(site, &ours) == PSYM_INFERRED ?
				       compare_rows(comparison, &ours, &table) :
				       DECLINED;
	if (outcome == DIFFER && !is_return_address) {
		if (is_run_out_of_line(comparison, position))
			outcome = NEVER_SAMPLED;
		else if (table_is_wrong(comparison, position, &ours, table))
			outcome = TABLE_WRONG;
	}
	comparison->counts[outcome]++;
	if (outcome == DIFFER)
		fprintf(stderr, "%" PRIx64 " in %" PRIx64 "%s: r%u+%" PRId64 ", not %" PRId64 "\n",
			comparison->code_addr + position, comparison->fde.start,
			is_return_address ? ", returning" : "", ours.cfa.slot, ours.cfa.offset,
			table.cfa.offset);
}

static bool has_no_frame_at(struct comparison *comparison, uint64_t position)
{
	const struct psym_abi *abi = comparison->site.abi;
	struct psym_cfi_row row;
	return find_row(comparison, position, &row) && row.cfa.slot == abi->sp &&
	       row.cfa.offset ==
		       (abi->link == PSYM_NO_SLOT ? comparison->site.word_size : abi->cfa_bias);
}

// Some hand-written functions have an entry that says nothing of what they push, and setcontext()
// returns into another frame than the one that its entry describes.
static bool table_can_judge(struct comparison *comparison, uint64_t start, uint64_t end)
{
	const struct psym_abi *abi = comparison->site.abi;
	bool moves_sp = false, has_frame = false;
	struct psym_effect effect;
	for (uint64_t position = start; next_instruction(comparison, &position, end, &effect);
	     position += effect.size) {
		for (size_t i = 0; effect.flow == PSYM_FLOW_NEXT && i < effect.move_count; i++) {
			const struct psym_move *move = &effect.moves[i];
			if (move->slot != abi->sp || move->kind == PSYM_MOVE_STORE)
				continue;
			if (move->kind == PSYM_MOVE_LOAD && move->base != abi->sp &&
			    move->base != abi->fp)
				return false;
			moves_sp = true;
		}
		has_frame |= !has_no_frame_at(comparison, position);
	}
	return has_frame || !moves_sp;
}

static void compare_function(struct comparison *comparison, bool has_bounds)
{
	struct psym_code_site *site = &comparison->site;
	uint64_t start = comparison->fde.start - comparison->code_addr,
		 end = start + comparison->fde.size;
	if (!table_can_judge(comparison, start, end))
		return;
	if (has_bounds) {
		site->function_start = start;
		site->function_end = end;
		// A symbol table tells the cold part of a function by its name.
		site->start_is_entry = has_no_frame_at(comparison, start);
	}
	struct psym_effect effect;
	for (uint64_t position = start; next_instruction(comparison, &position, end, &effect);
	     position += effect.size) {
		if (!effect.is_padding)
			compare_at(comparison, position, false);
		if (effect.flow == PSYM_FLOW_CALL)
			compare_at(comparison, position + effect.size, true);
	}
}

int main(int argc, char **argv)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_elf_close_guard) struct psym_elf *debug = NULL;
	if (argc < 4 || psym_elf_open(argv[1], NULL, &elf))
		return 2;
	const struct psym_abi *abi = psym_arch_by_elf(elf->machine, elf->word_size)->abi;
	struct psym_section *text = psym_elf_section(elf, ".text");
	struct comparison comparison = {
		.site = { .abi = abi,
			  .word_size = elf->word_size,
			  .code = psym_elf_section_data(elf, text) },
		.machine = elf->machine,
		.code_addr = text->elf_addr,
	};
	if (argc == 5 && psym_elf_open(argv[4], NULL, &debug))
		return 2;
	if (!psym_regions_load(&comparison.regions, debug ?: elf))
		return 2;
	psym_cfi_table_open(&comparison.table, debug ?: elf,
			    elf->machine == EM_ARM ? PSYM_FROM_DEBUG_FRAME : PSYM_FROM_EH_FRAME);
	size_t stride = strtoul(argv[3], NULL, 10), function_count = 0;
	for (uint64_t addr = text->elf_addr; addr < text->elf_addr + text->size; addr++) {
		if (!psym_cfi_table_find(&comparison.table, addr, &comparison.fde))
			continue;
		if (function_count++ % stride == 0)
			compare_function(&comparison, strcmp(argv[2], "bounds") == 0);
		addr = comparison.fde.start + comparison.fde.size - 1;
	}
	for (size_t i = 0; i < OUTCOME_COUNT; i++)
		printf("%s %zu\n", outcome_names[i], comparison.counts[i]);
	vector_free(&comparison.regions.starts);
	psym_cfi_table_close(&comparison.table);
	return 0;
}
