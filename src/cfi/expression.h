// DWARF expressions, as call-frame information uses them, and the task that they read.
#pragma once

#include "arch/abi.h"
#include "base/cursor.h"

struct psym_registers {
	uint64_t known; // a bit for each slot
	uint64_t values[PSYM_SLOT_COUNT];
};

// A stopped task: its registers, and a copy of the top of its stack.
struct psym_stopped_task {
	const struct psym_abi *abi;
	uint8_t word_size;
	bool swap;
	struct psym_registers registers;
	struct psym_span stack;
	uint64_t stack_addr;

	// What was asked for in vain.
	bool lacked_register;
	uint64_t lacked_stack; // the least size of copy that would have served a read, or 0
};

static inline bool register_is_known(const struct psym_registers *registers, unsigned int slot)
{
	return registers->known >> slot & 1;
}

static inline void register_set(struct psym_registers *registers, unsigned int slot, uint64_t value)
{
	registers->values[slot] = value;
	registers->known |= 1ULL << slot;
}

// `slot` may be PSYM_NO_SLOT.
static inline bool task_register(struct psym_stopped_task *task, unsigned int slot, uint64_t *ret)
{
	if (unlikely(!register_is_known(&task->registers, slot))) {
		task->lacked_register = true;
		return false;
	}
	*ret = task->registers.values[slot];
	return true;
}

static inline uint64_t task_wrap(const struct psym_stopped_task *task, uint64_t value)
{
	return task->word_size == 4 ? (uint32_t)value : value;
}

// The `size` bytes at `addr`, or NULL.
static inline const uint8_t *task_memory(struct psym_stopped_task *task, uint64_t addr, size_t size)
{
	uint64_t end = add_saturated(addr - task->stack_addr, size);
	if (likely(end <= task->stack.size))
		return task->stack.data + (end - size);
	if (!task->lacked_stack || end < task->lacked_stack)
		task->lacked_stack = end;
	return NULL;
}

static inline bool task_word(struct psym_stopped_task *task, uint64_t addr, uint64_t *ret)
{
	const uint8_t *bytes = task_memory(task, addr, task->word_size);
	if (!bytes)
		return false;
	*ret = task->word_size == 8 ? load_u64(bytes, task->swap) : load_u32(bytes, task->swap);
	return true;
}

// Starts with `*first` on the stack, unless that is NULL. False if the expression is damaged or
// needs what the task does not hold.
bool psym_evaluate(struct psym_stopped_task *task, struct psym_span expression,
		   const uint64_t *first, uint64_t *ret);
