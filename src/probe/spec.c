// Parses the description of a probe.
#include "probe/spec.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/buf.h"
#include "base/text.h"

const char *psym_probe_format(struct psym_probe_strings *strings, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	char *text;
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	const char *kept = length < 0 ? NULL : psym_arena_string(&strings->arena, text);
	if (length >= 0)
		free(text);
	strings->failed |= !kept;
	return kept ? kept : "";
}

static const char *keep(struct psym_probe_strings *strings, struct psym_text text)
{
	return psym_probe_format(strings, "%.*s", (int)text_length(text), text.pos);
}

static bool is_name_character(char c)
{
	return isascii(c) && (isalnum(c) || c == '_');
}

bool psym_is_probe_name(const char *name)
{
	for (const char *c = name; *c; c++)
		if (!is_name_character(*c))
			return false;
	return *name && !isdigit(*name);
}

static bool take(struct psym_text *text, const char *prefix)
{
	size_t length = strlen(prefix);
	bool has = text_length(*text) >= length && memcmp(text->pos, prefix, length) == 0;
	text->pos += has ? length : 0;
	return has;
}

static struct psym_text take_identifier(struct psym_text *text)
{
	struct psym_text name = { text->pos, text->pos };
	while (name.end < text->end && is_name_character(*name.end))
		name.end++;
	text->pos = name.end;
	return name;
}

static bool take_number(struct psym_text *text, uint64_t *ret)
{
	struct psym_text digits = take_identifier(text);
	bool is_hex = text_length(digits) > 2 && (digits.pos[1] | 0x20) == 'x';
	return is_hex ? text_to_hex(digits, ret) : text_to_decimal(digits, ret);
}

// The first of `marks` that is syntax, or else the end. Not so is one that is quoted or escaped,
// that lies among template arguments or names an operator, or a colon of "::".
static const char *find_mark(struct psym_text text, const char *marks)
{
	int depth = 0;
	bool quoted = false;
	while (text_length(text)) {
		char c = *text.pos;
		if (take(&text, "::"))
			continue;
		if (take(&text, "operator")) {
			while (text_length(text) && strchr("+-<>=", *text.pos) &&
			       !(text_length(text) > 1 && isdigit((unsigned char)text.pos[1])))
				text.pos++;
			continue;
		}
		if (!quoted && depth <= 0 && strchr(marks, c))
			break;
		quoted ^= c == '"';
		depth += quoted ? 0 : (c == '<') - (c == '>');
		text.pos += c == '\\' && text_length(text) > 1 ? 2 : 1;
	}
	return text.pos;
}

// Takes a name up to one of `marks`, without its quotes and escapes. NULL if it is empty.
static const char *take_name(struct psym_probe_strings *strings, struct psym_text *text,
			     const char *marks)
{
	AUTO_BUF name = { 0 };
	for (const char *end = find_mark(*text, marks); text->pos < end; text->pos++) {
		if (*text->pos == '\\' && text->pos + 1 < end)
			buf_char(&name, *++text->pos);
		else if (*text->pos != '"')
			buf_char(&name, *text->pos);
	}
	strings->failed |= name.failed;
	return name.size ? psym_probe_format(strings, "%s", psym_buf_text(&name)) : NULL;
}

// As in perf, a name with a dot is a file if a line follows and no @FILE does.
static bool starts_with_file(struct psym_text text)
{
	const char *mark = find_mark(text, ":;@+%");
	const char *line = find_mark(text, ":;"), *at = find_mark(text, "@;");
	bool has_at = at < text.end && *at == '@';
	if (memchr(text.pos, '/', (size_t)(mark - text.pos)))
		mark = line;
	return !has_at && mark == line && line < text.end &&
	       memchr(text.pos, '.', (size_t)(line - text.pos));
}

static const char *parse_marker(struct psym_probe_strings *strings, struct psym_text text,
				struct psym_place_spec *place)
{
	place->kind = PSYM_PLACE_MARKER;
	if (find_mark(text, ":") < text.end) {
		take(&text, "sdt_");
		place->provider = take_name(strings, &text, ":");
		take(&text, ":");
	}
	place->function = take_name(strings, &text, "");
	return place->function ? NULL : "the marker has no name";
}

static bool is_marker(struct psym_text text)
{
	const char *colon = find_mark(text, ":");
	return take(&text, "sdt_") && colon + 1 < text.end && !isdigit((unsigned char)colon[1]);
}

// One of ":LINE", "+OFFSET", "%return" and ";PATTERN".
static const char *parse_position(struct psym_probe_strings *strings, struct psym_text *text,
				  struct psym_place_spec *place)
{
	if (place->kind != PSYM_PLACE_ENTRY)
		return "a line, an offset, a pattern and %return exclude one another";
	if (take(text, "%return")) {
		place->kind = PSYM_PLACE_RETURN;
		return NULL;
	}
	if (take(text, ";")) {
		place->kind = PSYM_PLACE_PATTERN;
		place->pattern = keep(strings, *text);
		text->pos = text->end;
		return *place->pattern ? NULL : "a pattern must follow ';'";
	}
	bool is_line = take(text, ":");
	if (!is_line && !take(text, "+"))
		return "only @FILE, :LINE, +OFFSET, ;PATTERN or %return can follow the function";
	place->kind = is_line ? PSYM_PLACE_LINE : PSYM_PLACE_OFFSET;
	if (!take_number(text, &place->number) || place->number > UINT32_MAX)
		return is_line ? "the line is not a number" : "the offset is not a number";
	return NULL;
}

// Each parser returns what is wrong, or NULL.
static const char *parse_place(struct psym_probe_strings *strings, struct psym_text text,
			       struct psym_place_spec *place)
{
	if (take(&text, "%") || is_marker(text))
		return parse_marker(strings, text, place);
	if (text_length(text) > 2 && strncmp(text.pos, "0x", 2) == 0) {
		place->kind = PSYM_PLACE_ADDRESS;
		return text_to_hex(text, &place->number) ? NULL : "the address is not a number";
	}
	if (starts_with_file(text))
		place->file = take_name(strings, &text, ":;");
	else
		place->function = take_name(strings, &text, ":;@+%");
	while (text_length(text)) {
		const char *wrong = NULL;
		if (!place->file && take(&text, "@"))
			place->file = take_name(strings, &text, ":;+%");
		else
			wrong = parse_position(strings, &text, place);
		if (wrong)
			return wrong;
	}
	bool has_line = place->kind == PSYM_PLACE_LINE || place->kind == PSYM_PLACE_PATTERN;
	if (!place->function && !(place->file && has_line))
		return "it needs a function, or a file and a line";
	if (place->function && place->kind == PSYM_PLACE_LINE && !place->number)
		place->kind = PSYM_PLACE_ENTRY;
	return NULL;
}

static const char *parse_event_name(struct psym_probe_strings *strings, struct psym_text *word,
				    struct psym_probe_spec *spec)
{
	const char *equals = find_mark(*word, "=;");
	if (equals == word->end || *equals != '=')
		return NULL;
	struct psym_text name = { word->pos, equals };
	word->pos = equals + 1;
	const char *colon = memchr(name.pos, ':', text_length(name));
	if (colon) {
		spec->group = keep(strings, (struct psym_text){ name.pos, colon });
		name.pos = colon + 1;
	}
	spec->event = keep(strings, name);
	return psym_is_probe_name(spec->event) && (!colon || psym_is_probe_name(spec->group)) ?
		       NULL :
		       "a group or an event is named with letters, digits and '_'";
}

static const char *parse_step(struct psym_probe_strings *strings, struct psym_text *text,
			      struct psym_argument_step *step)
{
	if (take(text, "[")) {
		bool negative = take(text, "-");
		uint64_t index;
		if (!take_number(text, &index) || index > INT32_MAX || !take(text, "]"))
			return "an index must be a number";
		step->index = negative ? -(int64_t)index : (int64_t)index;
		return NULL;
	}
	step->through_pointer = take(text, "->");
	if (!step->through_pointer && !take(text, "."))
		return "only ->MEMBER, .MEMBER and [INDEX] can follow a variable";
	step->member = keep(strings, take_identifier(text));
	return *step->member ? NULL : "a member has no name";
}

static const char *parse_variable(struct psym_probe_strings *strings, struct psym_text text,
				  struct psym_argument_spec *argument)
{
	argument->text = keep(strings, take_identifier(&text));
	struct psym_argument_step *steps =
		psym_arena_array(&strings->arena, text_length(text), sizeof(*steps));
	strings->failed |= !steps;
	argument->steps = steps;
	const char *wrong = NULL;
	while (steps && !wrong && text_length(text))
		wrong = parse_step(strings, &text, &steps[argument->step_count++]);
	return wrong;
}

// u, s or x with or without a size, a string, a symbol, a bitfield, or an array of those.
static bool is_type(const char *type)
{
	static const char *const types[] = { "u",      "s",	  "x",	    "u8",     "u16",  "u32",
					     "u64",    "s8",	  "s16",    "s32",    "s64",  "x8",
					     "x16",    "x32",	  "x64",    "string", "char", "%pd",
					     "symbol", "ustring", "symstr", "%pD" };
	struct psym_text base = { type, type + strcspn(type, "[") };
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		if (text_equals(base, types[i]))
			return true;
	return type[0] == 'b' && isdigit((unsigned char)type[1]) && strchr(type, '@') &&
	       strchr(type, '/');
}

static const char *parse_argument(struct psym_probe_strings *strings, struct psym_text text,
				  struct psym_argument_spec *argument)
{
	struct psym_text rest = text, name = take_identifier(&rest);
	if (take(&rest, "=")) {
		argument->name = keep(strings, name);
		if (!psym_is_probe_name(argument->name))
			return "an argument is named with letters, digits and '_'";
		text = rest;
	}
	argument->in_user_memory = text_length(text) > 5 && memcmp(text.end - 5, "@user", 5) == 0;
	text.end -= argument->in_user_memory ? 5 : 0;
	const char *colon = memrchr(text.pos, ':', text_length(text));
	if (colon && !memchr(colon, '"', (size_t)(text.end - colon))) {
		argument->type = keep(strings, (struct psym_text){ colon + 1, text.end });
		text.end = colon;
		if (!is_type(argument->type))
			return "a type is one such as u, s32, x64, string, ustring or b4@2/32";
	}
	if (!text_length(text))
		return "an argument is empty";
	if (is_name_character(*text.pos) && !isdigit(*text.pos))
		return parse_variable(strings, text, argument);
	argument->text = keep(strings, text);
	argument->kind = text_equals(text, "$params") ? PSYM_ARGUMENT_PARAMS :
			 text_equals(text, "$vars")   ? PSYM_ARGUMENT_VARS :
							PSYM_ARGUMENT_RAW;
	if (argument->kind != PSYM_ARGUMENT_RAW && (argument->name || argument->type))
		return "$params and $vars take no name or type";
	return strchr("%$@+-\\", *text.pos) ?
		       NULL :
		       "an argument is a variable, or as the kernel writes one";
}

bool psym_probe_spec_has_variables(const struct psym_probe_spec *spec)
{
	for (size_t i = 0; i < spec->argument_count; i++)
		if (spec->arguments[i].kind != PSYM_ARGUMENT_RAW)
			return true;
	return false;
}

static const char *parse_spec(struct psym_probe_strings *strings, struct psym_text text,
			      struct psym_probe_spec *spec)
{
	// A definition is one line of the kernel's file.
	for (const char *c = text.pos; c < text.end; c++)
		if (*c == '\n' || (iscntrl((unsigned char)*c) && !is_blank(*c)))
			return "it holds a control character";
	text_skip_blanks(&text);
	struct psym_text word = { text.pos, find_mark(text, " \t\r;") };
	while (word.end < text.end && !is_blank(*word.end))
		word.end++;
	text.pos = word.end;
	text_skip_blanks(&text);
	const char *wrong = parse_event_name(strings, &word, spec);
	if (wrong || (wrong = parse_place(strings, word, &spec->place)))
		return wrong;
	spec->place_text = keep(strings, word);
	struct psym_argument_spec *arguments =
		psym_arena_array(&strings->arena, (text_length(text) + 1) / 2, sizeof(*arguments));
	strings->failed |= !arguments;
	spec->arguments = arguments;
	while (arguments && !wrong && text_length(text))
		wrong = parse_argument(strings, text_field(&text),
				       &arguments[spec->argument_count++]);
	if (!wrong && spec->place.kind == PSYM_PLACE_RETURN && psym_probe_spec_has_variables(spec))
		return "variables are gone when a function returns; it has $retval";
	return wrong;
}

struct psym_error *psym_probe_spec_parse(struct psym_probe_strings *strings, const char *text,
					 struct psym_probe_spec *ret)
{
	struct psym_probe_spec spec = { 0 };
	const char *wrong = parse_spec(strings, text_of_string(text), &spec);
	if (strings->failed)
		return psym_out_of_memory();
	if (wrong)
		return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not a probe: %s", text, wrong);
	*ret = spec;
	return NULL;
}

// "FIRST", "FIRST-LAST" or "FIRST+COUNT".
static bool parse_lines(struct psym_text *text, struct psym_line_range *range)
{
	if (!take_number(text, &range->first))
		return false;
	bool is_count = take(text, "+");
	if ((is_count || take(text, "-")) && !take_number(text, &range->last))
		return false;
	if (is_count && range->last)
		range->last = add_saturated(range->first, range->last - 1);
	return range->first <= range->last;
}

struct psym_error *psym_line_range_parse(struct psym_probe_strings *strings, const char *text,
					 struct psym_line_range *ret)
{
	struct psym_line_range range = { .last = UINT64_MAX };
	struct psym_text rest = text_of_string(text);
	range.function = take_name(strings, &rest, ":@");
	bool valid = true, has_lines = take(&rest, ":");
	if (has_lines)
		valid = parse_lines(&rest, &range);
	if (take(&rest, "@"))
		range.file = take_name(strings, &rest, ":");
	else if (range.function && strpbrk(range.function, "./"))
		range.file = take_ptr(range.function);
	if (!has_lines && take(&rest, ":"))
		valid = parse_lines(&rest, &range);
	if (strings->failed)
		return psym_out_of_memory();
	if (!valid || text_length(rest) || !(range.function || range.file))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "'%s' is not FUNCTION[@FILE] or FILE, with :FIRST[-LAST|+COUNT]",
				   text);
	*ret = range;
	return NULL;
}
