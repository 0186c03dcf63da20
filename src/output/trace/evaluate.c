// Evaluates the expressions of print formats. The parser has bounded the depth of the recursion.
#include "output/trace/expression.h"

static const struct psym_trace_type int_type = { 4, true };

static struct psym_number fail(struct psym_eval *eval)
{
	eval->failed = true;
	return (struct psym_number){ 0, int_type };
}

// With C's promotion of the types that are narrower than int.
static struct psym_number number_of(uint64_t value, struct psym_trace_type type)
{
	return (struct psym_number){ trace_convert(value, type), type.size < 4 ? int_type : type };
}

static struct psym_trace_type common_type(struct psym_trace_type a, struct psym_trace_type b)
{
	if (a.size == b.size)
		return a.is_signed ? b : a;
	return a.size > b.size ? a : b;
}

static struct psym_number divide(struct psym_eval *eval, uint64_t a, uint64_t b,
				 struct psym_trace_type type, bool remainder)
{
	if (!b)
		return fail(eval);
	if (!type.is_signed)
		return number_of(remainder ? a % b : a / b, type);
	if (b == UINT64_MAX) // the lowest number divided by -1 would trap
		return number_of(remainder ? 0 : -a, type);
	return number_of(remainder ? (int64_t)a % (int64_t)b : (int64_t)a / (int64_t)b, type);
}

static struct psym_number shift(struct psym_eval *eval, struct psym_number left, uint64_t count,
				bool to_left)
{
	if (count >= 64)
		return fail(eval);
	return number_of(to_left	     ? left.value << count :
			 left.type.is_signed ? (uint64_t)((int64_t)left.value >> count) :
					       left.value >> count,
			 left.type);
}

static struct psym_number eval_binary(struct psym_eval *eval, const struct psym_expr *expr)
{
	struct psym_number left = psym_eval_number(eval, expr->first);
	struct psym_number right = psym_eval_number(eval, expr->first->next);
	struct psym_trace_type type = common_type(left.type, right.type);
	uint64_t a = trace_convert(left.value, type), b = trace_convert(right.value, type);
	bool less = type.is_signed ? (int64_t)a < (int64_t)b : a < b;
	switch (expr->kind) {
	case EXPR_OR:
		return number_of(a | b, type);
	case EXPR_XOR:
		return number_of(a ^ b, type);
	case EXPR_AND:
		return number_of(a & b, type);
	case EXPR_EQUAL:
	case EXPR_UNEQUAL:
		return number_of((a == b) == (expr->kind == EXPR_EQUAL), int_type);
	case EXPR_LESS:
	case EXPR_AT_LEAST:
		return number_of(less == (expr->kind == EXPR_LESS), int_type);
	case EXPR_AT_MOST:
	case EXPR_GREATER:
		return number_of((less || a == b) == (expr->kind == EXPR_AT_MOST), int_type);
	case EXPR_SHIFT_LEFT:
	case EXPR_SHIFT_RIGHT:
		return shift(eval, left, right.value, expr->kind == EXPR_SHIFT_LEFT);
	case EXPR_ADD:
		return number_of(a + b, type);
	case EXPR_SUBTRACT:
		return number_of(a - b, type);
	case EXPR_MULTIPLY:
		return number_of(a * b, type);
	default:
		return divide(eval, a, b, type, expr->kind == EXPR_REMAINDER);
	}
}

static struct psym_number eval_unary(struct psym_eval *eval, const struct psym_expr *expr)
{
	struct psym_number operand = psym_eval_number(eval, expr->first);
	switch (expr->kind) {
	case EXPR_CAST:
		return expr->type.size ? number_of(operand.value, expr->type) : operand;
	case EXPR_POINTER_CAST:
		return number_of(operand.value,
				 (struct psym_trace_type){ eval->fields->long_size });
	case EXPR_NEGATE:
		return number_of(-operand.value, operand.type);
	case EXPR_COMPLEMENT:
		return number_of(~operand.value, operand.type);
	case EXPR_BYTE_SWAP:
		return number_of(__builtin_bswap64(operand.value) >> (64 - 8 * expr->type.size),
				 expr->type);
	default:
		return number_of(!operand.value, int_type);
	}
}

static struct psym_number eval_index(struct psym_eval *eval, const struct psym_expr *expr)
{
	struct psym_array array = psym_eval_array(eval, expr->first);
	uint64_t index = psym_eval_number(eval, expr->first->next).value;
	if (!array.item.size || index >= array.bytes.size / array.item.size)
		return fail(eval);
	const uint8_t *item = array.bytes.data + index * array.item.size;
	return number_of(psym_trace_read(eval->fields, item, array.item), array.item);
}

static bool is_true(struct psym_eval *eval, const struct psym_expr *expr)
{
	return psym_eval_number(eval, expr).value;
}

const struct psym_expr *psym_eval_choice(struct psym_eval *eval, const struct psym_expr *expr)
{
	while (expr->kind == EXPR_CONDITION)
		expr = is_true(eval, expr->first) ? expr->first->next : expr->first->next->next;
	return expr;
}

// The other branch has a say in the type, but may well have no value.
static struct psym_number eval_condition(struct psym_eval *eval, const struct psym_expr *expr)
{
	const struct psym_expr *yes = expr->first->next, *no = yes->next;
	bool holds = is_true(eval, expr->first);
	struct psym_eval aside = *eval;
	struct psym_number chosen = psym_eval_number(eval, holds ? yes : no);
	struct psym_number other = psym_eval_number(&aside, holds ? no : yes);
	return number_of(chosen.value, common_type(chosen.type, other.type));
}

struct psym_number psym_eval_number(struct psym_eval *eval, const struct psym_expr *expr)
{
	const struct psym_expr *first = expr->first;
	switch (expr->kind) {
	case EXPR_NUMBER:
		return (struct psym_number){ expr->number, expr->type };
	case EXPR_FIELD:
		if (expr->field->kind != PSYM_FIELD_NUMBER)
			return fail(eval);
		return number_of(psym_trace_read(eval->fields,
						 eval->payload.data + expr->field->offset,
						 expr->field->type),
				 expr->field->type);
	case EXPR_CONDITION:
		return eval_condition(eval, expr);
	case EXPR_INDEX:
		return eval_index(eval, expr);
	case EXPR_LENGTH:
		return number_of(psym_eval_array(eval, first).bytes.size, int_type);
	case EXPR_CAST:
	case EXPR_POINTER_CAST:
	case EXPR_NEGATE:
	case EXPR_NOT:
	case EXPR_COMPLEMENT:
	case EXPR_BYTE_SWAP:
		return eval_unary(eval, expr);
	case EXPR_OR_ELSE:
		return number_of(is_true(eval, first) || is_true(eval, first->next), int_type);
	case EXPR_AND_ALSO:
		return number_of(is_true(eval, first) && is_true(eval, first->next), int_type);
	case EXPR_OR ... EXPR_REMAINDER:
		return eval_binary(eval, expr);
	default:
		return fail(eval);
	}
}

static struct psym_array field_array(struct psym_eval *eval, const struct psym_trace_field *field)
{
	return (struct psym_array){ psym_trace_field_bytes(eval->fields, field, eval->payload),
				    field->type };
}

struct psym_array psym_eval_array(struct psym_eval *eval, const struct psym_expr *expr)
{
	expr = psym_eval_choice(eval, expr);
	if (expr->kind == EXPR_STRING)
		return (struct psym_array){ expr->string, { 1 } };
	if (expr->kind == EXPR_FIELD && expr->field->kind != PSYM_FIELD_NUMBER)
		return field_array(eval, expr->field);
	if (expr->kind == EXPR_ADDRESS_OF && expr->first->kind == EXPR_FIELD)
		return field_array(eval, expr->first->field);
	if (expr->kind == EXPR_POINTER_CAST)
		return (struct psym_array){ psym_eval_array(eval, expr->first).bytes, expr->type };
	return (struct psym_array){ 0 };
}
