// Applies a row, or a frame record, to a task's registers.
#include "unwind/step.h"

static struct psym_span expression_of(const struct psym_recovery *recovery)
{
	return (struct psym_span){ recovery->expression, recovery->expression_size };
}

static bool find_cfa(struct psym_stopped_task *task, const struct psym_cfi_row *row, uint64_t *ret)
{
	if (row->cfa.kind == PSYM_RECOVER_EXPRESSION)
		return psym_evaluate(task, expression_of(&row->cfa), NULL, ret);

	// After a step by a record that does not tell the stack pointer, the caller's own record
	// does: its pointer points at where the row says that the next one is stored.
	const struct psym_frame_record *record = &task->abi->record;
	const struct psym_recovery *next = &row->slots[record->base];
	bool by_record = row->cfa.slot == task->abi->sp &&
			 !register_is_known(&task->registers, task->abi->sp) &&
			 next->kind == PSYM_RECOVER_AT_OFFSET;
	uint64_t base;
	if (!task_register(task, by_record ? record->base : row->cfa.slot, &base))
		return false;
	*ret = task_wrap(task, by_record ? base + record->next_offset - next->offset :
					   base + row->cfa.offset);
	return true;
}

static bool recover(struct psym_stopped_task *task, const struct psym_recovery *recovery,
		    uint8_t slot, uint64_t cfa, uint64_t *ret)
{
	uint64_t value;
	switch (recovery->kind) {
	case PSYM_RECOVER_SAME:
		return slot != PSYM_SLOT_PC && task_register(task, slot, ret);
	case PSYM_RECOVER_AT_OFFSET:
		return task_saved_register(task, slot, cfa + recovery->offset, ret);
	case PSYM_RECOVER_OFFSET:
		*ret = task_wrap(task, cfa + recovery->offset);
		return true;
	case PSYM_RECOVER_REGISTER:
		return task_register(task, recovery->slot, ret);
	case PSYM_RECOVER_AT_EXPRESSION:
		return psym_evaluate(task, expression_of(recovery), &cfa, &value) &&
		       task_word(task, value, ret);
	case PSYM_RECOVER_EXPRESSION:
		return psym_evaluate(task, expression_of(recovery), &cfa, ret);
	default:
		return false;
	}
}

bool psym_step_by_row(struct psym_stopped_task *task, const struct psym_cfi_row *row)
{
	const struct psym_abi *abi = task->abi;
	uint64_t cfa, pc, sp;
	if (!find_cfa(task, row, &cfa) ||
	    !recover(task, &row->slots[row->return_slot], row->return_slot, cfa, &pc))
		return false;
	sp = task_wrap(task, cfa - abi->cfa_bias);
	// A leaf may park it in a register that was not sampled, but then the CFA tells it too.
	const struct psym_recovery *saved_sp = &row->slots[abi->sp];
	if (saved_sp->kind != PSYM_RECOVER_SAME && !recover(task, saved_sp, abi->sp, cfa, &sp) &&
	    (saved_sp->kind != PSYM_RECOVER_REGISTER || row->is_signal_frame))
		return false;

	struct psym_registers caller = task->registers;
	for (unsigned int slot = 0; slot < PSYM_SLOT_PC; slot++) {
		if (row->slots[slot].kind == PSYM_RECOVER_SAME)
			continue;
		caller.known |= 1ULL << slot;
		if (!recover(task, &row->slots[slot], (uint8_t)slot, cfa, &caller.values[slot]))
			caller.known &= ~(1ULL << slot);
	}
	// The call overwrote the register that it left its return address in.
	caller.known &= ~(1ULL << row->return_slot);
	register_set(&caller, abi->sp, sp);
	register_set(&caller, PSYM_SLOT_PC, pc);
	task->registers = caller;
	return true;
}

bool psym_step_by_record(struct psym_stopped_task *task)
{
	const struct psym_frame_record *record = &task->abi->record;
	struct psym_registers *registers = &task->registers;
	uint64_t base, next, pc, lowest = registers->values[task->abi->sp];
	if (!task_register(task, record->base, &base) || base % task->word_size ||
	    base + record->next_offset < lowest ||
	    !task_word(task, base + record->next_offset, &next))
		return false;
	if (record->in_next && next <= base)
		return false;
	if (!task_word(task, (record->in_next ? next : base) + record->return_offset, &pc))
		return false;

	registers->values[task->abi->sp] = base + record->end_offset;
	registers->known = (uint64_t)record->ends_frame << task->abi->sp;
	register_set(registers, record->base, next);
	register_set(registers, PSYM_SLOT_PC, pc);
	return true;
}

bool psym_step_from_entry(struct psym_stopped_task *task)
{
	const struct psym_abi *abi = task->abi;
	struct psym_cfi_row row = { .cfa = recover_from_register(abi->sp, abi->cfa_bias),
				    .return_slot = abi->link };
	if (abi->link == PSYM_NO_SLOT) {
		row.cfa.offset = task->word_size;
		row.return_slot = PSYM_SLOT_PC;
		row.slots[PSYM_SLOT_PC] = recover_at_offset(-task->word_size);
	}
	return psym_step_by_row(task, &row);
}
