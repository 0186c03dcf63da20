// One step of a task's registers, from a function's to its caller's. On failure they are unchanged.
//
// The stack pointer's value is always at least a lower bound, even where it is not known.
#pragma once

#include "cfi/expression.h"
#include "unwind/rule.h"

// The one call of a function that a walk stands in.
struct psym_activation {
	uint64_t pc;
	struct psym_frame *frame; // of `pc` if it was interrupted, else of the byte before
	bool interrupted;
	bool is_thumb; // as a return address tells
	bool called_generated_code;
};

// The plain way, which recovers every register that it can.
bool psym_step_by_row(struct psym_stopped_task *task, const struct psym_cfi_row *row);

// Follows the frame pointer, whether or not the function has one: check the result.
bool psym_step_by_record(struct psym_stopped_task *task);

// Supposes that the function has not touched the stack: check the result.
bool psym_step_from_entry(struct psym_stopped_task *task);

// Compilers leave the rule of a register as it is when an epilogue has popped it.
static inline bool task_saved_register(struct psym_stopped_task *task, uint8_t slot, uint64_t addr,
				       uint64_t *ret)
{
	addr = task_wrap(task, addr);
	if (unlikely(addr < task->registers.values[task->abi->sp]) && !task->abi->saves_below_sp &&
	    slot != PSYM_SLOT_PC)
		return task_register(task, slot, ret);
	return task_word(task, addr, ret);
}

// The fast way, for PSYM_RULE_SIMPLE. It forgets all registers but the stack and frame pointers.
static inline bool step_by_rule(struct psym_stopped_task *task, struct psym_rule rule)
{
	const struct psym_abi *abi = task->abi;
	struct psym_registers *registers = &task->registers;
	uint64_t cfa, pc, sp, fp = registers->values[abi->fp];
	if (!task_register(task, rule.cfa_from_fp ? abi->fp : abi->sp, &cfa))
		return false;
	cfa += (uint64_t)rule.cfa_offset;

	uint8_t return_slot = abi->link == PSYM_NO_SLOT ? PSYM_SLOT_PC : abi->link;
	if (!(rule.return_is_saved ?
		      task_saved_register(task, return_slot, cfa + rule.return_offset, &pc) :
		      task_register(task, return_slot, &pc)))
		return false;
	sp = task_wrap(task, cfa - abi->cfa_bias);
	if (rule.sp_is_saved && !task_saved_register(task, abi->sp, cfa + rule.sp_offset, &sp))
		return false;
	bool has_fp = rule.fp_is_saved ?
			      task_saved_register(task, abi->fp, cfa + rule.fp_offset, &fp) :
			      register_is_known(registers, abi->fp);

	registers->values[abi->fp] = fp;
	registers->values[abi->sp] = sp;
	registers->values[PSYM_SLOT_PC] = pc;
	registers->known = (uint64_t)has_fp << abi->fp | 1ULL << abi->sp | 1ULL << PSYM_SLOT_PC;
	return true;
}
