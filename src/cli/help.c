// Lays out --help from the tables of command.h.
#include "cli/help.h"

#include "base/text.h"
#include "cli/flags.h"

enum { WIDTH = 100, HELP_COLUMN = 30 };

void cli_print_overview(struct psym_buf *out)
{
	buf_string(
		out,
		"usage: perfsym [--buildid-dir DIR] [--no-pager] COMMAND [FLAG...]\n\n"
		"Records whole stacks, reads a perf.data from any machine, and says what code each\n"
		"address was.\n\n"
		"commands:\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		psym_buf_printf(out, "  %-15s%s\n", (*command)->name, (*command)->summary);
	buf_string(
		out,
		"\nOther commands of perf, such as stat and trace, are handed to the installed perf.\n"
		"\nexamples:\n"
		"  perfsym record ./app && perfsym report\n"
		"  perfsym script --help\n");
}

// Breaks lines between words. The first line is already `indent` columns in.
static void print_wrapped(struct psym_buf *out, struct psym_text text, size_t indent)
{
	size_t column = indent;
	while (text_length(text)) {
		struct psym_text word = text_field(&text);
		if (column > indent && column + 1 + text_length(word) > WIDTH) {
			buf_char(out, '\n');
			psym_buf_fill(out, ' ', column = indent);
		} else if (column > indent) {
			buf_char(out, ' ');
			column++;
		}
		buf_bytes(out, word.pos, text_length(word));
		column += text_length(word);
	}
	buf_char(out, '\n');
}

static void print_flag(struct psym_buf *out, const struct cli_bound_flag *bound)
{
	const struct cli_flag *flag = bound->flag;
	size_t start = out->size;
	psym_buf_printf(out, bound->letter ? "  -%c, " : "      ", bound->letter);
	psym_buf_printf(out, "--%s", flag->name);
	if (flag->value_name)
		psym_buf_printf(out, flag->kind == CLI_OPTIONAL_STRING ? " [%s]" : " %s",
				flag->value_name);
	if (out->size - start + 2 > HELP_COLUMN) {
		buf_char(out, '\n');
		start = out->size;
	}
	psym_buf_align_left(out, start, HELP_COLUMN);
	print_wrapped(out, text_of_string(flag->help), HELP_COLUMN);
}

void cli_print_help(struct psym_buf *out, const struct cli_command *command)
{
	psym_buf_printf(out, "usage: perfsym %s [FLAG...]%s%s\n\n", command->name,
			command->operands ? " " : "", command->operands ? command->operands : "");
	psym_buf_printf(out, "%c%s.\n", command->summary[0] & ~0x20, command->summary + 1);
	struct psym_text line;
	if (command->description) {
		buf_char(out, '\n');
		for (struct psym_text text = text_of_string(command->description);
		     text_line(&text, &line);)
			print_wrapped(out, line, 0);
	}

	buf_string(out, "\nflags:\n");
	struct cli_flag_list list = { 0 };
	out->failed |= !cli_list_flags(command, &list);
	vector_for_each(bound, &list.items)
		if (bound->flag->help)
			print_flag(out, bound);
	vector_free(&list.items);

	buf_string(out, "\nexamples:\n");
	for (struct psym_text text = text_of_string(command->examples); text_line(&text, &line);)
		psym_buf_printf(out, "  %.*s\n", (int)text_length(line), line.pos);
}
