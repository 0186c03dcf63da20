#include "views/script/trace_check.h"

#include <ctype.h>
#include <errno.h>
#include <event-parse.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LENGTH_LIMIT = UINT16_MAX, FORMAT_LIMIT = 256 << 10, DEPTH_LIMIT = 1000, TRIAL_SECONDS = 2 };

#define UNKNOWN UINT64_MAX

static bool is_word(char c)
{
	return c == '_' || (c > 0 && isalnum(c));
}

static bool take(struct psym_text *text, const char *expected)
{
	size_t length = strlen(expected);
	if (text_length(*text) < length || memcmp(text->pos, expected, length) != 0)
		return false;
	text->pos += length;
	return true;
}

static bool take_word(struct psym_text *text)
{
	const char *start = text->pos;
	while (text->pos < text->end && is_word(*text->pos))
		text->pos++;
	return text->pos > start;
}

static bool take_number(struct psym_text *text, const char *before, const char *after)
{
	if (!take(text, before))
		return false;
	const char *start = text->pos;
	uint64_t value;
	return take_word(text) && text_to_decimal((struct psym_text){ start, text->pos }, &value) &&
	       value <= LENGTH_LIMIT && take(text, after);
}

// "unsigned long name[2 * N];" or "__data_loc char[] name;"
static bool take_declaration(struct psym_text *text)
{
	if (!take_word(text))
		return false;
	bool named = false;
	for (unsigned int brackets = 0; !take(text, ";");) {
		if (take(text, "[")) {
			while (take_word(text) || (text->pos < text->end && *text->pos &&
						   strchr(" +-*/()<>", *text->pos) && text->pos++))
				;
			if (!take(text, "]") || brackets++)
				return false;
		} else if (take_word(text)) {
			named = true;
		} else if (take(text, "*")) {
			named = false;
		} else if (!take(text, " ")) {
			return false;
		}
	}
	return named;
}

struct psym_text psym_trace_checked_fields(struct psym_text format)
{
	struct psym_text text = format, none = { format.pos, format.pos };
	if (text_length(text) > FORMAT_LIMIT || !take(&text, "name: ") || !take_word(&text) ||
	    !take_number(&text, "\nID: ", "\nformat:\n"))
		return none;
	struct psym_text first = text;
	if (!take(&first, "\tfield:unsigned short common_type;\toffset:0;\tsize:2;"))
		return none;
	// The common fields, and the event's own.
	for (int list = 0; list < 2; list++) {
		while (take(&text, "\tfield:"))
			if (!take_declaration(&text) || !take_number(&text, "\toffset:", ";") ||
			    !take_number(&text, "\tsize:", ";") ||
			    !take_number(&text, "\tsigned:", ";\n"))
				return none;
		if (!take(&text, "\n"))
			return none;
	}
	return (struct psym_text){ format.pos, text.pos };
}

// A string and nothing but fields, as probes and system calls have.
static bool is_plain_print_format(struct psym_text text)
{
	if (!take(&text, "print fmt: \""))
		return false;
	while (!take(&text, "\""))
		if (!take(&text, "\\\"") && (text.pos == text.end || strchr("\\", *text.pos++)))
			return false;
	while (take(&text, ", "))
		if (take(&text, "REC->") ?
			    !take_word(&text) :
			    !take(&text, "__get_str(") || !take_word(&text) || !take(&text, ")"))
			return false;
	return text_equals(text, "\n");
}

static void give_up(int signal_number)
{
	_exit(signal_number);
}

static _Noreturn void try_parsing(struct psym_text format, const char *system, int verdict)
{
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGFPE, SIGABRT, SIGXCPU };
	sigset_t none;
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	// Dying of a signal would reach the system's crash reporter, and the stack may overflow.
	static char spare_stack[64 << 10];
	sigaltstack(&(stack_t){ .ss_sp = spare_stack, .ss_size = sizeof(spare_stack) }, NULL);
	struct sigaction action = { .sa_handler = give_up, .sa_flags = SA_ONSTACK };
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i], &action, NULL);
	close(STDERR_FILENO);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	setrlimit(RLIMIT_CPU, &(struct rlimit){ TRIAL_SECONDS, TRIAL_SECONDS + 1 });
	struct tep_handle *tep = tep_alloc();
	_exit(!tep || tep_parse_event(tep, format.pos, text_length(format), system) ||
	      write(verdict, "", 1) != 1);
}

// The library's parser crashes even on some valid C, such as `a ? 8 / b : c[1]`, so no check of the
// text would do. A child process tries it first.
bool psym_trace_check_print_format(struct psym_text format, struct psym_text fields,
				   const char *system)
{
	if (is_plain_print_format((struct psym_text){ fields.end, format.end }))
		return true;
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return false;
	pid_t child = fork();
	if (child == 0)
		try_parsing(format, system, ends[1]);
	close(ends[1]);
	char verdict;
	bool survived = TEMP_FAILURE_RETRY(read(ends[0], &verdict, 1)) == 1;
	close(ends[0]);
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return survived;
}

static uint64_t value_of(const struct tep_format_field *field, const uint8_t *payload)
{
	return tep_read_number(field->event->tep, payload + field->offset, field->size);
}

struct psym_span psym_trace_field_bytes(const struct tep_format_field *field,
					struct psym_span payload)
{
	struct psym_span bytes =
		span_slice(payload, (uint64_t)field->offset, (uint64_t)field->size);
	if (!bytes.data)
		return bytes;
	uint64_t end = (uint64_t)field->offset + bytes.size;
	if (!bytes.size) // a last array of no stated length
		return span_slice(payload, end, payload.size - end);
	if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
		return bytes;
	// Its value is a length and an offset.
	uint64_t place = value_of(field, payload.data);
	return span_slice(payload,
			  (place & LENGTH_LIMIT) + (field->flags & TEP_FIELD_IS_RELATIVE ? end : 0),
			  place >> 16);
}

static bool holds_fields(const struct tep_format_field *field, struct psym_span payload)
{
	while (field && psym_trace_field_bytes(field, payload).data)
		field = field->next;
	return !field;
}

bool psym_trace_check_payload(const struct tep_event *event, struct psym_span payload)
{
	return holds_fields(event->format.common_fields, payload) &&
	       holds_fields(event->format.fields, payload) &&
	       tep_read_number(event->tep, payload.data, 2) == (uint64_t)event->id;
}

struct evaluation {
	const struct tep_event *event;
	const uint8_t *payload;
	unsigned int depth;
};

static bool is_operator(const struct tep_print_arg *arg, const char *name)
{
	return arg && arg->type == TEP_PRINT_OP && arg->op.op && strcmp(arg->op.op, name) == 0;
}

// What follows recurses, as the library will. is_safe() goes first, and bounds the depth.

// The value of a constant or a field, else UNKNOWN.
static uint64_t exact_value(const struct evaluation *eval, const struct tep_print_arg *arg)
{
	if (!arg)
		return UNKNOWN;
	if (arg->type == TEP_PRINT_ATOM && arg->atom.atom)
		return strtoull(arg->atom.atom, NULL, 0);
	if (arg->type == TEP_PRINT_DYNAMIC_ARRAY_LEN && arg->dynarray.field)
		return value_of(arg->dynarray.field, eval->payload) >> 16;
	if (arg->type == TEP_PRINT_FIELD && arg->field.name) {
		const struct tep_format_field *field =
			tep_find_any_field((struct tep_event *)eval->event, arg->field.name);
		return field ? value_of(field, eval->payload) : UNKNOWN;
	}
	bool shift = is_operator(arg, "<<");
	if (shift || is_operator(arg, "*")) {
		uint64_t left = exact_value(eval, arg->op.left),
			 right = exact_value(eval, arg->op.right);
		if (left <= UINT32_MAX && right <= (shift ? 31 : UINT32_MAX))
			return shift ? left << right : left * right;
	}
	if (arg->type == TEP_PRINT_TYPE) { // a cast keeps at least the lowest byte
		uint64_t value = exact_value(eval, arg->typecast.item);
		return value <= INT8_MAX ||
				       (arg->typecast.type && strstr(arg->typecast.type, "long") &&
					value <= INT32_MAX) ?
			       value :
			       UNKNOWN;
	}
	return UNKNOWN;
}

static uint64_t upper_bound(const struct evaluation *eval, const struct tep_print_arg *arg)
{
	if (!arg)
		return UNKNOWN;
	if (arg->type == TEP_PRINT_TYPE)
		return upper_bound(eval, arg->typecast.item);
	if (is_operator(arg, "?"))
		return upper_bound(eval, arg->op.right);
	if (is_operator(arg, ":"))
		return max_u64(upper_bound(eval, arg->op.left), upper_bound(eval, arg->op.right));
	if (is_operator(arg, "+"))
		return add_saturated(upper_bound(eval, arg->op.left),
				     upper_bound(eval, arg->op.right));
	if (is_operator(arg, "/") || is_operator(arg, ">>") || is_operator(arg, "&"))
		return upper_bound(eval, arg->op.left);
	return exact_value(eval, arg);
}

static bool is_safe(const struct evaluation *outer, const struct tep_print_arg *arg);

static bool is_safe_length(const struct evaluation *eval, const struct tep_print_arg *arg,
			   uint64_t item_size)
{
	return is_safe(eval, arg) && upper_bound(eval, arg) <= LENGTH_LIMIT / item_size;
}

static bool is_safe_operation(const struct evaluation *eval, const struct tep_print_arg *arg)
{
	const struct tep_print_arg *right = arg->op.right;
	if (!arg->op.op || !is_safe(eval, arg->op.left) || !is_safe(eval, right))
		return false;
	if (arg->op.op[0] == '/' || arg->op.op[0] == '%')
		return exact_value(eval, right) && exact_value(eval, right) != UNKNOWN;
	if (arg->op.op[0] == '?')
		return is_operator(right, ":");
	return arg->op.op[0] != '[' || upper_bound(eval, right) <= LENGTH_LIMIT / 8;
}

static bool is_safe(const struct evaluation *outer, const struct tep_print_arg *arg)
{
	if (!arg || outer->depth == DEPTH_LIMIT)
		return false;
	const struct evaluation *eval =
		&(struct evaluation){ outer->event, outer->payload, outer->depth + 1 };
	switch (arg->type) {
	case TEP_PRINT_OP:
		return is_safe_operation(eval, arg);
	case TEP_PRINT_TYPE:
		return arg->typecast.type && is_safe(eval, arg->typecast.item);
	case TEP_PRINT_FLAGS:
		return is_safe(eval, arg->flags.field);
	case TEP_PRINT_SYMBOL:
		return is_safe(eval, arg->symbol.field);
	case TEP_PRINT_HEX:
	case TEP_PRINT_HEX_STR:
		return is_safe(eval, arg->hex.field) && is_safe_length(eval, arg->hex.size, 1) &&
		       (arg->hex.field->type == TEP_PRINT_FIELD ||
			arg->hex.field->type == TEP_PRINT_DYNAMIC_ARRAY);
	case TEP_PRINT_INT_ARRAY:
		return is_safe(eval, arg->int_array.field) &&
		       is_safe_length(eval, arg->int_array.count, 8) &&
		       is_safe(eval, arg->int_array.el_size) &&
		       upper_bound(eval, arg->int_array.el_size) <= 8 &&
		       (arg->int_array.field->type == TEP_PRINT_FIELD ||
			arg->int_array.field->type == TEP_PRINT_DYNAMIC_ARRAY);
	case TEP_PRINT_FIELD:
		return arg->field.name &&
		       tep_find_any_field((struct tep_event *)eval->event, arg->field.name);
	case TEP_PRINT_STRING:
		return arg->string.string &&
		       tep_find_any_field((struct tep_event *)eval->event, arg->string.string);
	case TEP_PRINT_BITMASK:
	case TEP_PRINT_CPUMASK:
		return arg->bitmask.bitmask &&
		       tep_find_any_field((struct tep_event *)eval->event, arg->bitmask.bitmask);
	case TEP_PRINT_DYNAMIC_ARRAY:
	case TEP_PRINT_DYNAMIC_ARRAY_LEN:
		return arg->dynarray.field;
	case TEP_PRINT_ATOM:
		return arg->atom.atom;
	default:
		return arg->type == TEP_PRINT_NULL;
	}
}

bool psym_trace_check_arguments(const struct tep_event *event, const uint8_t *payload)
{
	struct evaluation eval = { event, payload };
	const struct tep_print_arg *arg = event->print_fmt.args;
	for (const struct tep_print_arg *each = arg; each; each = each->next)
		if (!is_safe(&eval, each))
			return false;
	// Each conversion needs its arguments, and a width that can be printed.
	for (const char *c = event->print_fmt.format; c && (c = strchr(c, '%')); c += *c != 0) {
		for (c++; *c && strchr("0123456789#+-. *hlLzZ", *c); c++) {
			if (strspn(c, "0123456789") > 4 ||
			    (*c == '*' && !is_safe_length(&eval, arg, 1)))
				return false;
			arg = *c == '*' ? arg->next : arg;
		}
		if (*c != '%' && !arg)
			return false;
		arg = *c == '%' ? arg : arg->next;
	}
	return true;
}
