// Parses a configuration file, one character at a time, as quotes and escapes can span lines.
#include "base/config.h"

#include <ctype.h>

#include "base/buf.h"
#include "base/text.h"

enum { LONGEST_SECTION = 256 };

struct parser {
	struct psym_text text;
	size_t line;
	struct psym_buf key, value;
	size_t section_size; // `key` starts with "section."; 0 outside any
};

static void free_parser(struct parser *parser)
{
	psym_buf_free(&parser->key);
	psym_buf_free(&parser->value);
}

// The end of the text looks like the end of a line.
static char peek(const struct parser *parser)
{
	const char *pos = parser->text.pos;
	if (pos == parser->text.end ||
	    (*pos == '\r' && pos + 1 < parser->text.end && pos[1] == '\n'))
		return '\n';
	return *pos;
}

static bool take(struct parser *parser, char c)
{
	bool found = peek(parser) == c;
	parser->text.pos += found;
	return found;
}

static bool at_line_end(const struct parser *parser)
{
	char c = peek(parser);
	return c == '\n' || c == '#' || c == ';';
}

static void next_line(struct parser *parser)
{
	const char *newline = memchr(parser->text.pos, '\n', text_length(parser->text));
	parser->text.pos = newline ? newline + 1 : parser->text.end;
	parser->line++;
}

static bool take_name(struct parser *parser)
{
	const char *start = parser->text.pos;
	for (char c; isalnum((unsigned char)(c = peek(parser))) || c == '-' || c == '_' || c == '.';
	     parser->text.pos++)
		buf_char(&parser->key, (char)tolower((unsigned char)c));
	bool found = parser->text.pos > start;
	text_skip_blanks(&parser->text);
	return found;
}

// What follows a backslash.
static bool take_escape(struct parser *parser)
{
	static const char letters[] = "ntb\\\"", meanings[] = "\n\t\b\\\"";
	if (peek(parser) == '\n') {
		next_line(parser);
		return true;
	}
	const char *letter = memchr(letters, *parser->text.pos++, sizeof(letters) - 1);
	if (letter)
		buf_char(&parser->value, meanings[letter - letters]);
	return letter;
}

// Outside quotes, a run of blanks is one space, or none at either end.
static bool take_value(struct parser *parser)
{
	bool quoted = false;
	text_skip_blanks(&parser->text);
	while (quoted ? peek(parser) != '\n' : !at_line_end(parser)) {
		char c = *parser->text.pos++;
		if (c == '"') {
			quoted = !quoted;
		} else if (c == '\\') {
			if (!take_escape(parser))
				return false;
		} else if (quoted || !is_blank(c)) {
			buf_char(&parser->value, c);
		} else {
			text_skip_blanks(&parser->text);
			if (!at_line_end(parser))
				buf_char(&parser->value, ' ');
		}
	}
	return !quoted;
}

// What follows the bracket of [section] or [section "subsection"].
static bool take_section(struct parser *parser)
{
	parser->key.size = parser->section_size = 0;
	if (!take_name(parser))
		return false;
	if (take(parser, '"')) {
		buf_char(&parser->key, '.');
		while (!take(parser, '"')) {
			take(parser, '\\');
			if (peek(parser) == '\n')
				return false;
			buf_char(&parser->key, *parser->text.pos++);
		}
	}
	buf_char(&parser->key, '.');
	if (!take(parser, ']') || parser->key.size > LONGEST_SECTION)
		return false;
	parser->section_size = parser->key.size;
	text_skip_blanks(&parser->text);
	return true;
}

static bool take_setting(struct parser *parser)
{
	parser->key.size = parser->section_size;
	parser->value.size = 0;
	if (!take_name(parser))
		return false;
	if (take(parser, '='))
		return take_value(parser);
	buf_string(&parser->value, "true");
	return at_line_end(parser);
}

static bool add_setting(struct psym_config *config, struct parser *parser, const char *name,
			size_t line)
{
	AUTO_FREE char *origin = psym_format("%s:%zu", name, line);
	struct psym_setting setting = {
		psym_arena_string(&config->arena, psym_buf_text(&parser->key)),
		psym_arena_string(&config->arena, psym_buf_text(&parser->value)),
		origin ? psym_arena_string(&config->arena, origin) : NULL,
	};
	return !parser->key.failed && !parser->value.failed && setting.key && setting.value &&
	       setting.origin && vector_push(&config->settings, setting);
}

struct psym_error *psym_config_parse(struct psym_config *config, struct psym_span text,
				     const char *name, const struct psym_diag *diag)
{
	CLEANUP(free_parser) struct parser parser = { text_of(text), .line = 1 };
	for (; text_length(parser.text); next_line(&parser)) {
		size_t line = parser.line;
		const char *problem = NULL;
		text_skip_blanks(&parser.text);
		if (take(&parser, '[') && !take_section(&parser))
			problem = "is not a [section]";
		else if (at_line_end(&parser))
			continue;
		else if (!parser.section_size)
			problem = "is in no [section]";
		else if (!take_setting(&parser))
			problem = "is not NAME = VALUE";
		else if (!add_setting(config, &parser, name, line))
			return psym_out_of_memory();
		if (problem)
			psym_warn(diag, "%s:%zu: the line %s, and is skipped", name, line, problem);
	}
	return NULL;
}

void psym_config_free(struct psym_config *config)
{
	vector_free(&config->settings);
	psym_arena_free(&config->arena);
}
