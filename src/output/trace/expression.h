// The C expressions of a tracepoint's print format, after the kernel's macros were expanded:
//
//	print fmt: "pid=%d state=%s", REC->pid, REC->state ? __print_flags(REC->state, "|", ...) :
//"R"
//
// They are parsed once into a tree that any thread may then evaluate, by C's rules for integers.
#pragma once

#include "base/arena.h"
#include "perfdata/format/trace_fields.h"

enum psym_expr_kind {
	EXPR_NUMBER,
	EXPR_STRING,
	EXPR_UNKNOWN, // a constant that the kernel left as a name
	EXPR_FIELD,
	EXPR_LIST, // { a, b }

	EXPR_CAST,
	EXPR_POINTER_CAST, // `type` is what it points to
	EXPR_INDEX,
	EXPR_ADDRESS_OF,
	EXPR_CONDITION,
	EXPR_NEGATE,
	EXPR_NOT,
	EXPR_COMPLEMENT,
	EXPR_BYTE_SWAP,
	EXPR_LENGTH, // of a dynamic array

	EXPR_OR_ELSE,
	EXPR_AND_ALSO,
	EXPR_OR,
	EXPR_XOR,
	EXPR_AND,
	EXPR_EQUAL,
	EXPR_UNEQUAL,
	EXPR_LESS,
	EXPR_AT_MOST,
	EXPR_GREATER,
	EXPR_AT_LEAST,
	EXPR_SHIFT_LEFT,
	EXPR_SHIFT_RIGHT,
	EXPR_ADD,
	EXPR_SUBTRACT,
	EXPR_MULTIPLY,
	EXPR_DIVIDE,
	EXPR_REMAINDER,

	// The kernel's helpers that give text, with the arguments of their macros.
	EXPR_PRINT_FLAGS,
	EXPR_PRINT_SYMBOLIC,
	EXPR_PRINT_HEX,
	EXPR_PRINT_HEX_STR,
	EXPR_PRINT_ARRAY,
	EXPR_PRINT_DYNAMIC_ARRAY,
	EXPR_PRINT_BITMASK,
	EXPR_PRINT_CPUMASK,
};

struct psym_expr {
	enum psym_expr_kind kind;
	struct psym_trace_type type; // of a number, a cast or a byte swap
	uint16_t height;
	union {
		uint64_t number;
		struct psym_span string;
		const struct psym_trace_field *field;
	};
	struct psym_expr *first; // its operands
	struct psym_expr *next; // the next operand of its parent
};

// Gives the format string, with the arguments as its `next`; or NULL if the print format is more
// than we can follow. False without memory.
MUST_CHECK bool psym_expr_parse(const struct psym_trace_fields *fields, struct psym_arena *arena,
				const struct psym_expr **ret);

// One payload, which must hold all of its fields. Failure is sticky: an expression that has no
// value, such as a division by zero, gives zero or nothing and sets `failed`.
struct psym_eval {
	const struct psym_trace_fields *fields;
	struct psym_span payload;
	bool failed;
};

struct psym_number {
	uint64_t value; // extended as its type says
	struct psym_trace_type type;
};

struct psym_array {
	struct psym_span bytes; // no data if the expression is no array
	struct psym_trace_type item;
};

struct psym_number psym_eval_number(struct psym_eval *eval, const struct psym_expr *expr);
struct psym_array psym_eval_array(struct psym_eval *eval, const struct psym_expr *expr);

// The branch that conditions choose.
const struct psym_expr *psym_eval_choice(struct psym_eval *eval, const struct psym_expr *expr);
