// The stack machine that evaluates DWARF expressions.
#include "cfi/expression.h"

enum { MAX_DEPTH = 64, MAX_STEPS = 1000 };

enum {
	DW_OP_deref = 0x06,
	DW_OP_const1u = 0x08,
	DW_OP_const8s = 0x0f,
	DW_OP_constu = 0x10,
	DW_OP_consts = 0x11,
	DW_OP_dup = 0x12,
	DW_OP_drop = 0x13,
	DW_OP_over = 0x14,
	DW_OP_pick = 0x15,
	DW_OP_swap = 0x16,
	DW_OP_rot = 0x17,
	DW_OP_abs = 0x19,
	DW_OP_and = 0x1a,
	DW_OP_div = 0x1b,
	DW_OP_minus = 0x1c,
	DW_OP_mod = 0x1d,
	DW_OP_mul = 0x1e,
	DW_OP_neg = 0x1f,
	DW_OP_not = 0x20,
	DW_OP_or = 0x21,
	DW_OP_plus = 0x22,
	DW_OP_plus_uconst = 0x23,
	DW_OP_shl = 0x24,
	DW_OP_shr = 0x25,
	DW_OP_shra = 0x26,
	DW_OP_xor = 0x27,
	DW_OP_bra = 0x28,
	DW_OP_eq = 0x29,
	DW_OP_ge = 0x2a,
	DW_OP_gt = 0x2b,
	DW_OP_le = 0x2c,
	DW_OP_lt = 0x2d,
	DW_OP_ne = 0x2e,
	DW_OP_skip = 0x2f,
	DW_OP_lit0 = 0x30,
	DW_OP_lit31 = 0x4f,
	DW_OP_breg0 = 0x70,
	DW_OP_breg31 = 0x8f,
	DW_OP_bregx = 0x92,
	DW_OP_deref_size = 0x94,
	DW_OP_nop = 0x96,
};

// Any failure is the cursor's, which also ends the run.
struct evaluator {
	struct psym_stopped_task *task;
	struct psym_span expression;
	struct psym_cursor cur;
	size_t depth;
	uint64_t stack[MAX_DEPTH];
};

static uint64_t fail(struct evaluator *evaluator)
{
	cursor_fail(&evaluator->cur);
	return 0;
}

static void push(struct evaluator *evaluator, uint64_t value)
{
	if (evaluator->depth < MAX_DEPTH)
		evaluator->stack[evaluator->depth++] = task_wrap(evaluator->task, value);
	else
		fail(evaluator);
}

static uint64_t pop(struct evaluator *evaluator)
{
	return evaluator->depth ? evaluator->stack[--evaluator->depth] : fail(evaluator);
}

static uint64_t peek(struct evaluator *evaluator, size_t index)
{
	return index < evaluator->depth ? evaluator->stack[evaluator->depth - 1 - index] :
					  fail(evaluator);
}

// Moves the top of the stack below the `count` entries under it.
static void sink(struct evaluator *evaluator, size_t count)
{
	if (evaluator->depth <= count) {
		fail(evaluator);
		return;
	}
	uint64_t *place = &evaluator->stack[evaluator->depth - 1 - count], top = place[count];
	memmove(place + 1, place, count * sizeof(*place));
	*place = top;
}

static int64_t sign_extend(uint64_t value, unsigned int size)
{
	unsigned int shift = 64 - size * 8;
	return (int64_t)(value << shift) >> shift;
}

// DW_OP_const1u to DW_OP_const8s: each size has an unsigned and a signed opcode.
static uint64_t read_constant(struct evaluator *evaluator, uint8_t opcode)
{
	unsigned int size = 1U << (opcode - DW_OP_const1u) / 2;
	uint64_t value = cursor_uint(&evaluator->cur, size);
	return opcode & 1 ? (uint64_t)sign_extend(value, size) : value;
}

static uint64_t register_plus_offset(struct evaluator *evaluator, uint64_t column)
{
	uint64_t value;
	if (!task_register(evaluator->task, slot_of_column(evaluator->task->abi, column), &value))
		return fail(evaluator);
	return value + (uint64_t)cursor_sleb(&evaluator->cur);
}

static uint64_t dereference(struct evaluator *evaluator, uint8_t size)
{
	const uint8_t *bytes = task_memory(evaluator->task, pop(evaluator), size);
	struct psym_cursor cur =
		cursor_of((struct psym_span){ bytes, size }, evaluator->task->swap);
	uint64_t value = cursor_uint(&cur, size);
	return cur.failed ? fail(evaluator) : value;
}

static void jump(struct evaluator *evaluator, bool taken)
{
	int16_t distance = (int16_t)cursor_u16(&evaluator->cur);
	uint64_t offset = evaluator->expression.size - cursor_left(&evaluator->cur);
	if (taken && !evaluator->cur.failed)
		evaluator->cur =
			cursor_at(evaluator->expression, offset + distance, evaluator->task->swap);
}

static uint64_t binary_operation(struct evaluator *evaluator, uint8_t opcode)
{
	uint64_t b = pop(evaluator), a = pop(evaluator);
	int64_t signed_a = sign_extend(a, evaluator->task->word_size);
	int64_t signed_b = sign_extend(b, evaluator->task->word_size);
	switch (opcode) {
	case DW_OP_and:
		return a & b;
	case DW_OP_or:
		return a | b;
	case DW_OP_xor:
		return a ^ b;
	case DW_OP_plus:
		return a + b;
	case DW_OP_minus:
		return a - b;
	case DW_OP_mul:
		return a * b;
	case DW_OP_div:
		if (signed_b == -1) // which can overflow
			return 0 - a;
		return signed_b ? (uint64_t)(signed_a / signed_b) : fail(evaluator);
	case DW_OP_mod:
		return b ? a % b : fail(evaluator);
	case DW_OP_shl:
		return b < 64 ? a << b : 0;
	case DW_OP_shr:
		return b < 64 ? a >> b : 0;
	case DW_OP_shra:
		return signed_a >> min_u64(b, 63);
	case DW_OP_eq:
		return a == b;
	case DW_OP_ne:
		return a != b;
	case DW_OP_ge:
		return signed_a >= signed_b;
	case DW_OP_gt:
		return signed_a > signed_b;
	case DW_OP_le:
		return signed_a <= signed_b;
	case DW_OP_lt:
		return signed_a < signed_b;
	default:
		return fail(evaluator);
	}
}

// The result of an operation that pushes one.
static uint64_t compute(struct evaluator *evaluator, uint8_t opcode)
{
	struct psym_cursor *cur = &evaluator->cur;
	switch (opcode) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return opcode - DW_OP_lit0;
	case DW_OP_const1u ... DW_OP_const8s:
		return read_constant(evaluator, opcode);
	case DW_OP_constu:
		return cursor_uleb(cur);
	case DW_OP_consts:
		return cursor_sleb(cur);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus_offset(evaluator, opcode - DW_OP_breg0);
	case DW_OP_bregx:
		return register_plus_offset(evaluator, cursor_uleb(cur));
	case DW_OP_deref:
		return dereference(evaluator, evaluator->task->word_size);
	case DW_OP_deref_size:
		return dereference(evaluator, cursor_u8(cur));
	case DW_OP_dup:
		return peek(evaluator, 0);
	case DW_OP_over:
		return peek(evaluator, 1);
	case DW_OP_pick:
		return peek(evaluator, cursor_u8(cur));
	case DW_OP_abs: {
		uint64_t value = pop(evaluator);
		return sign_extend(value, evaluator->task->word_size) < 0 ? 0 - value : value;
	}
	case DW_OP_neg:
		return 0 - pop(evaluator);
	case DW_OP_not:
		return ~pop(evaluator);
	case DW_OP_plus_uconst:
		return pop(evaluator) + cursor_uleb(cur);
	default:
		return binary_operation(evaluator, opcode);
	}
}

static void execute(struct evaluator *evaluator, uint8_t opcode)
{
	switch (opcode) {
	case DW_OP_nop:
		break;
	case DW_OP_drop:
		pop(evaluator);
		break;
	case DW_OP_swap:
		sink(evaluator, 1);
		break;
	case DW_OP_rot:
		sink(evaluator, 2);
		break;
	case DW_OP_skip:
		jump(evaluator, true);
		break;
	case DW_OP_bra:
		jump(evaluator, pop(evaluator) != 0);
		break;
	default:
		push(evaluator, compute(evaluator, opcode));
	}
}

bool psym_evaluate(struct psym_stopped_task *task, struct psym_span expression,
		   const uint64_t *first, uint64_t *ret)
{
	struct evaluator evaluator = { task, expression, cursor_of(expression, task->swap) };
	if (first)
		push(&evaluator, *first);
	for (unsigned int steps = 0; cursor_left(&evaluator.cur); steps++) {
		if (steps == MAX_STEPS)
			return false;
		execute(&evaluator, cursor_u8(&evaluator.cur));
	}
	uint64_t result = pop(&evaluator);
	if (evaluator.cur.failed)
		return false;
	*ret = result;
	return true;
}
