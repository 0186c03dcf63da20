// Parses the expressions of print formats, by recursive descent. Constants are folded on the way.
#include "output/trace/expression.h"

#include <ctype.h>

enum { HEIGHT_LIMIT = 200 };

// A function that fails gives NULL, and so do those that get NULL as an operand.
struct parser {
	struct psym_text text; // never starts with a blank
	const struct psym_trace_fields *fields;
	struct psym_arena *arena;
	unsigned int depth;
	bool no_memory;
};

static void skip_space(struct psym_text *text)
{
	while (text->pos < text->end && (is_blank(*text->pos) || *text->pos == '\n'))
		text->pos++;
}

static bool take(struct parser *parser, const char *token)
{
	bool taken = trace_take(&parser->text, token);
	skip_space(&parser->text);
	return taken;
}

static struct psym_text take_word(struct parser *parser)
{
	struct psym_text word = trace_take_word(&parser->text);
	skip_space(&parser->text);
	return word;
}

static char peek(const struct parser *parser)
{
	return parser->text.pos < parser->text.end ? *parser->text.pos : 0;
}

static struct psym_expr *make(struct parser *parser, struct psym_expr expr)
{
	bool constant = expr.kind >= EXPR_CAST;
	for (const struct psym_expr *operand = expr.first; operand; operand = operand->next) {
		expr.height = (uint16_t)max_u64(expr.height, operand->height + 1U);
		constant &= operand->kind == EXPR_NUMBER;
	}
	if (expr.height > HEIGHT_LIMIT)
		return NULL;
	if (constant && expr.kind != EXPR_LENGTH) {
		struct psym_eval eval = { parser->fields };
		struct psym_number number = psym_eval_number(&eval, &expr);
		if (!eval.failed)
			expr = (struct psym_expr){ EXPR_NUMBER, number.type,
						   .number = number.value };
	}
	struct psym_expr *kept = psym_arena_copy(parser->arena, &expr, sizeof(expr));
	parser->no_memory |= !kept;
	return kept;
}

static struct psym_expr *make_number(struct parser *parser, uint64_t value, uint8_t size,
				     bool is_signed)
{
	return make(parser,
		    (struct psym_expr){ EXPR_NUMBER, { size, is_signed }, .number = value });
}

static struct psym_expr *apply(struct parser *parser, enum psym_expr_kind kind,
			       struct psym_trace_type type, struct psym_expr *operands)
{
	return operands ? make(parser, (struct psym_expr){ kind, type, .first = operands }) : NULL;
}

static struct psym_expr *join(struct psym_expr *first, struct psym_expr *rest)
{
	if (!first || !rest)
		return NULL;
	first->next = rest;
	return first;
}

static const struct psym_trace_type untyped;

static struct psym_expr *parse_expression(struct parser *parser);

// One expression or more, with commas between them.
static struct psym_expr *parse_list(struct parser *parser)
{
	struct psym_expr *first = parse_expression(parser), *last = first;
	while (last && take(parser, ",") && peek(parser) != '}' && peek(parser) != ')')
		last = last->next = parse_expression(parser);
	return last ? first : NULL;
}

static char take_character(struct psym_text *text)
{
	char c = *text->pos++;
	if (c != '\\' || text->pos == text->end)
		return c;
	c = *text->pos++;
	return c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == '0' ? '\0' : c;
}

// Literals that follow each other are one string.
static struct psym_expr *parse_string(struct parser *parser)
{
	struct psym_text *text = &parser->text;
	AUTO_VECTOR(char) string = { 0 };
	while (trace_take(text, "\"")) {
		while (text->pos < text->end && *text->pos != '"') {
			char c = take_character(text);
			parser->no_memory |= !vector_push(&string, c);
		}
		if (!take(parser, "\""))
			return NULL;
	}
	const uint8_t *kept =
		psym_arena_copy(parser->arena, string.count ? string.data : "", string.count);
	parser->no_memory |= !kept;
	return make(parser, (struct psym_expr){ EXPR_STRING, .string = { kept, string.count } });
}

// Its type is the first that holds it, of those that its suffix and base allow.
static struct psym_expr *parse_number(struct parser *parser, struct psym_text word)
{
	bool is_unsigned = false;
	uint8_t size = 4;
	for (unsigned int longs = 0; strchr("uUlL", word.end[-1]); word.end--)
		if (tolower(word.end[-1]) == 'u')
			is_unsigned = true;
		else
			size = longs++ ? 8 : parser->fields->long_size;
	char digits[sizeof("01777777777777777777777")] = "", *end;
	if (text_length(word) >= sizeof(digits))
		return NULL;
	memcpy(digits, word.pos, text_length(word));
	uint64_t value = strtoull(digits, &end, 0);
	if (*end)
		return NULL;
	if (value > (is_unsigned || *digits == '0' ? UINT32_MAX : INT32_MAX))
		size = 8;
	return make_number(parser, value, size, !is_unsigned && !(value >> (8 * size - 1)));
}

static struct psym_expr *parse_field(struct parser *parser)
{
	const struct psym_trace_field *field =
		psym_trace_fields_find(parser->fields, take_word(parser));
	return field ? make(parser, (struct psym_expr){ EXPR_FIELD, .field = field }) : NULL;
}

// The macros and functions that we know. EXPR_FIELD stands for one that gives its first argument.
static const struct helper {
	const char *name;
	enum psym_expr_kind kind;
	uint8_t arguments; // the least
	bool names_field; // its first argument is a field, without "REC->"
	uint8_t size;
} helpers[] = {
	{ "__get_str", EXPR_FIELD, 1, true },
	{ "__get_rel_str", EXPR_FIELD, 1, true },
	{ "__get_dynamic_array", EXPR_FIELD, 1, true },
	{ "__get_rel_dynamic_array", EXPR_FIELD, 1, true },
	{ "__get_sockaddr", EXPR_FIELD, 1, true },
	{ "__get_rel_sockaddr", EXPR_FIELD, 1, true },
	{ "__get_dynamic_array_len", EXPR_LENGTH, 1, true },
	{ "__get_rel_dynamic_array_len", EXPR_LENGTH, 1, true },
	{ "__get_bitmask", EXPR_PRINT_BITMASK, 1, true },
	{ "__get_rel_bitmask", EXPR_PRINT_BITMASK, 1, true },
	{ "__get_cpumask", EXPR_PRINT_CPUMASK, 1, true },
	{ "__get_rel_cpumask", EXPR_PRINT_CPUMASK, 1, true },
	{ "__print_flags", EXPR_PRINT_FLAGS, 2 },
	{ "__print_flags_u64", EXPR_PRINT_FLAGS, 2, .size = 8 },
	{ "__print_symbolic", EXPR_PRINT_SYMBOLIC, 1 },
	{ "__print_symbolic_u64", EXPR_PRINT_SYMBOLIC, 1, .size = 8 },
	{ "__print_hex", EXPR_PRINT_HEX, 2 },
	{ "__print_hex_str", EXPR_PRINT_HEX_STR, 2 },
	{ "__print_array", EXPR_PRINT_ARRAY, 3 },
	{ "__print_dynamic_array", EXPR_PRINT_DYNAMIC_ARRAY, 2, true },
	{ "__builtin_expect", EXPR_FIELD, 2 },
	{ "__builtin_bswap16", EXPR_BYTE_SWAP, 1, .size = 2 },
	{ "__builtin_bswap32", EXPR_BYTE_SWAP, 1, .size = 4 },
	{ "__builtin_bswap64", EXPR_BYTE_SWAP, 1, .size = 8 },
	{ "__fswab16", EXPR_BYTE_SWAP, 1, .size = 2 },
	{ "__fswab32", EXPR_BYTE_SWAP, 1, .size = 4 },
	{ "__fswab64", EXPR_BYTE_SWAP, 1, .size = 8 },
};

static struct psym_expr *parse_helper(struct parser *parser, const struct helper *helper)
{
	struct psym_expr *first = helper->names_field ? parse_field(parser) : parse_list(parser);
	if (helper->names_field && take(parser, ","))
		first = join(first, parse_list(parser));
	size_t count = 0;
	for (const struct psym_expr *argument = first; argument; argument = argument->next)
		count++;
	if (!first || count < helper->arguments || !take(parser, ")"))
		return NULL;
	if (helper->kind == EXPR_FIELD) {
		first->next = NULL;
		return first;
	}
	struct psym_trace_type type = { helper->size ?: parser->fields->long_size };
	return apply(parser, helper->kind, type, first);
}

// Takes words and stars up to a closing parenthesis, if nothing else comes before that.
static bool take_type(struct parser *parser, struct psym_text *words, bool *is_pointer)
{
	words->pos = parser->text.pos;
	if (isdigit((unsigned char)peek(parser)) || !text_length(take_word(parser)))
		return false;
	while (text_length(take_word(parser)))
		;
	words->end = parser->text.pos;
	for (*is_pointer = false; take(parser, "*");)
		*is_pointer = true;
	return take(parser, ")");
}

static struct psym_expr *parse_call(struct parser *parser, struct psym_text name)
{
	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (text_equals(name, helpers[i].name))
			return parse_helper(parser, &helpers[i]);
	// It guards two ways to one value, so either answer will do.
	if (text_equals(name, "__builtin_constant_p"))
		return parse_list(parser) && take(parser, ")") ? make_number(parser, 0, 4, true) :
								 NULL;
	struct psym_text words;
	bool is_pointer;
	if (!text_equals(name, "sizeof") || !take_type(parser, &words, &is_pointer))
		return NULL;
	uint8_t long_size = parser->fields->long_size;
	uint8_t size = is_pointer ? long_size : psym_trace_type_of(words, long_size).size;
	return size ? make_number(parser, size, long_size, false) : NULL;
}

static struct psym_expr *parse_name(struct parser *parser, struct psym_text name)
{
	if (text_equals(name, "REC"))
		return take(parser, "->") ? parse_field(parser) : NULL;
	if (take(parser, "("))
		return parse_call(parser, name);
	if (text_equals(name, "true") || text_equals(name, "false"))
		return make_number(parser, *name.pos == 't', 4, true);
	// As in perf, these variables count as zero: a recording does not have them, and they make
	// up only one minor value, such as `page` beside `pfn`, of events that are much used.
	static const char *const variables[] = { "jiffies", "vmemmap_base", "vmemmap", "mem_map",
						 "memstart_addr" };
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++)
		if (text_equals(name, variables[i]))
			return make_number(parser, 0, parser->fields->long_size, false);
	return make(parser, (struct psym_expr){ EXPR_UNKNOWN });
}

static struct psym_expr *parse_primary(struct parser *parser)
{
	if (peek(parser) == '"')
		return parse_string(parser);
	if (trace_take(&parser->text, "'")) {
		char c = peek(parser) ? take_character(&parser->text) : 0;
		return take(parser, "'") ? make_number(parser, (uint8_t)c, 4, true) : NULL;
	}
	if (take(parser, "(REC)->"))
		return parse_field(parser);
	if (take(parser, "(")) {
		struct psym_expr *inner = parse_expression(parser);
		return take(parser, ")") ? inner : NULL;
	}
	if (take(parser, "{")) {
		if (take(parser, "}"))
			return make(parser, (struct psym_expr){ EXPR_LIST });
		struct psym_expr *items = parse_list(parser);
		return take(parser, "}") ? apply(parser, EXPR_LIST, untyped, items) : NULL;
	}
	struct psym_text word = take_word(parser);
	if (!text_length(word))
		return NULL;
	return isdigit(*word.pos) ? parse_number(parser, word) : parse_name(parser, word);
}

// Without the kernel's typedefs, "(name)" is a cast only if no operator follows it.
static bool take_cast(struct parser *parser, struct psym_expr *cast)
{
	struct psym_text start = parser->text, words;
	bool is_pointer;
	if (take(parser, "(") && take_type(parser, &words, &is_pointer)) {
		cast->kind = is_pointer ? EXPR_POINTER_CAST : EXPR_CAST;
		cast->type = psym_trace_type_of(words, parser->fields->long_size);
		char next = peek(parser);
		if (is_pointer || cast->type.size || is_word_char(next) || next == '(' ||
		    next == '~')
			return true;
	}
	parser->text = start;
	return false;
}

static struct psym_expr *parse_unary(struct parser *parser)
{
	if (parser->depth >= HEIGHT_LIMIT)
		return NULL;
	parser->depth++;
	struct psym_expr cast, *expr;
	if (take(parser, "-")) {
		expr = apply(parser, EXPR_NEGATE, untyped, parse_unary(parser));
	} else if (take(parser, "!")) {
		expr = apply(parser, EXPR_NOT, untyped, parse_unary(parser));
	} else if (take(parser, "~")) {
		expr = apply(parser, EXPR_COMPLEMENT, untyped, parse_unary(parser));
	} else if (take(parser, "&")) {
		expr = apply(parser, EXPR_ADDRESS_OF, untyped, parse_unary(parser));
	} else if (take(parser, "*")) {
		expr = parse_unary(parser);
		expr = apply(parser, EXPR_INDEX, untyped,
			     join(expr, make_number(parser, 0, 4, true)));
	} else if (take_cast(parser, &cast)) {
		expr = apply(parser, cast.kind, cast.type, parse_unary(parser));
	} else {
		expr = parse_primary(parser);
		while (expr && take(parser, "[")) {
			expr = apply(parser, EXPR_INDEX, untyped,
				     join(expr, parse_expression(parser)));
			expr = take(parser, "]") ? expr : NULL;
		}
	}
	parser->depth--;
	return expr;
}

// Of two that start alike, the longer comes first.
static const struct binary_operator {
	const char *token;
	enum psym_expr_kind kind;
	unsigned int precedence;
} operators[] = {
	{ "||", EXPR_OR_ELSE, 1 },  { "&&", EXPR_AND_ALSO, 2 },	  { "|", EXPR_OR, 3 },
	{ "^", EXPR_XOR, 4 },	    { "&", EXPR_AND, 5 },	  { "==", EXPR_EQUAL, 6 },
	{ "!=", EXPR_UNEQUAL, 6 },  { "<<", EXPR_SHIFT_LEFT, 8 }, { ">>", EXPR_SHIFT_RIGHT, 8 },
	{ "<=", EXPR_AT_MOST, 7 },  { ">=", EXPR_AT_LEAST, 7 },	  { "<", EXPR_LESS, 7 },
	{ ">", EXPR_GREATER, 7 },   { "+", EXPR_ADD, 9 },	  { "-", EXPR_SUBTRACT, 9 },
	{ "*", EXPR_MULTIPLY, 10 }, { "/", EXPR_DIVIDE, 10 },	  { "%", EXPR_REMAINDER, 10 },
};

static const struct binary_operator *peek_operator(struct psym_text text)
{
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++)
		if (trace_take(&text, operators[i].token))
			return &operators[i];
	return NULL;
}

// Operands, joined by operators that bind more tightly than `precedence`.
static struct psym_expr *parse_binary(struct parser *parser, unsigned int precedence)
{
	struct psym_expr *left = parse_unary(parser);
	const struct binary_operator *next;
	while (left && (next = peek_operator(parser->text)) && next->precedence > precedence) {
		take(parser, next->token);
		parser->depth++;
		left = apply(parser, next->kind, untyped,
			     join(left, parse_binary(parser, next->precedence)));
		parser->depth--;
	}
	return left;
}

static struct psym_expr *parse_expression(struct parser *parser)
{
	struct psym_expr *condition = parse_binary(parser, 0);
	if (!condition || !take(parser, "?"))
		return condition;
	parser->depth++;
	struct psym_expr *yes = parse_expression(parser);
	struct psym_expr *no = yes && take(parser, ":") ? parse_expression(parser) : NULL;
	parser->depth--;
	return apply(parser, EXPR_CONDITION, untyped, join(condition, join(yes, no)));
}

bool psym_expr_parse(const struct psym_trace_fields *fields, struct psym_arena *arena,
		     const struct psym_expr **ret)
{
	struct parser parser = { fields->print_format, fields, arena };
	skip_space(&parser.text);
	const struct psym_expr *format = peek(&parser) == '"' ? parse_list(&parser) : NULL;
	if (parser.no_memory)
		return false;
	*ret = format && format->kind == EXPR_STRING && !peek(&parser) ? format : NULL;
	return true;
}
