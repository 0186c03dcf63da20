// describe TEMPLATES FOLDER: writes the manual pages and the shell completions, from the tables
// that the command itself parses its flags with.
#include "cli/flags.h"

typedef void flag_writer(struct psym_buf *out, const struct cli_bound_flag *bound);

static void each_flag(struct psym_buf *out, const struct cli_command *command, flag_writer *write)
{
	struct cli_flag_list list = { 0 };
	out->failed |= !cli_list_flags(command, &list);
	vector_for_each(bound, &list.items)
		if (bound->flag->help)
			write(out, bound);
	vector_free(&list.items);
}

// A switch that is on by default says so in its help.
static bool has_negation(const struct cli_flag *flag)
{
	const char *mention = strstr(flag->help, "--no-");
	return mention && starts_with(mention + strlen("--no-"), flag->name);
}

static void roff(struct psym_buf *out, const char *text)
{
	buf_string(out, "\\&");
	for (const char *c = text; *c; c++) {
		if (*c == '-')
			buf_string(out, "\\-");
		else if (*c == '\\')
			buf_string(out, "\\e");
		else if (*c == '\'')
			buf_string(out, "\\(aq");
		else if (*c == '\n')
			buf_string(out, "\n\\&");
		else
			buf_char(out, *c);
	}
}

static void man_flag(struct psym_buf *out, const struct cli_bound_flag *bound)
{
	buf_string(out, ".TP\n\\fB");
	if (bound->letter)
		psym_buf_printf(out, "\\-%c, ", bound->letter);
	buf_string(out, "\\-\\-");
	roff(out, bound->flag->name);
	buf_string(out, "\\fI ");
	roff(out, bound->flag->value_name ? bound->flag->value_name : "");
	buf_string(out, "\\fR\n");
	roff(out, bound->flag->help);
	buf_char(out, '\n');
}

static void man_command(struct psym_buf *out, const struct cli_command *command)
{
	psym_buf_printf(out,
			".TH perfsym-%s 1 \"\" \"perfsym " PERFSYM_VERSION
			"\"\n.SH NAME\nperfsym-%s \\- ",
			command->name, command->name);
	roff(out, command->summary);
	psym_buf_printf(out, "\n.SH SYNOPSIS\n.B perfsym %s\n[FLAG...] ", command->name);
	roff(out, command->operands ? command->operands : "");
	if (command->description) {
		buf_string(out, "\n.SH DESCRIPTION\n");
		roff(out, command->description);
	}
	buf_string(out, "\n.SH OPTIONS\n");
	each_flag(out, command, man_flag);
	buf_string(out, ".SH EXAMPLES\n.EX\n");
	roff(out, command->examples);
	buf_string(out, "\n.EE\n.SH SEE ALSO\n.BR perfsym (1)\n");
}

// The list that perfsym.1.in leaves room for.
static void man_commands(struct psym_buf *out)
{
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		psym_buf_printf(out, ".TP\n.BR perfsym-%s (1)\n", (*command)->name);
		roff(out, (*command)->summary);
		buf_char(out, '\n');
	}
}

static void bash_flag(struct psym_buf *out, const struct cli_bound_flag *bound)
{
	psym_buf_printf(out, " --%s", bound->flag->name);
	if (has_negation(bound->flag))
		psym_buf_printf(out, " --no-%s", bound->flag->name);
}

// The cases that perfsym.bash.in leaves room for.
static void bash_commands(struct psym_buf *out)
{
	buf_string(out, "\t'') words='--buildid-dir --no-pager --help --version");
	for (const struct cli_command *const *command = cli_commands; *command; command++)
		psym_buf_printf(out, " %s", (*command)->name);
	buf_string(out, "' ;;\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		psym_buf_printf(out, "\t%s) words='", (*command)->name);
		each_flag(out, *command, bash_flag);
		buf_string(out, "' ;;\n");
	}
}

// Inside single quotes, and within a specification for _arguments.
static void zsh_text(struct psym_buf *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '\'')
			buf_string(out, "'\\'");
		else if (strchr("[]:\\", *c))
			buf_char(out, '\\');
		buf_char(out, *c);
	}
}

static void zsh_spelling(struct psym_buf *out, const char *dashes, int length, const char *name,
			 const struct cli_flag *flag)
{
	psym_buf_printf(out, " \\\n\t\t'*%s%.*s[", dashes, length, name);
	zsh_text(out, flag->help);
	buf_char(out, ']');
	if (flag->value_name) {
		buf_string(out, flag->kind == CLI_OPTIONAL_STRING ? "::" : ":");
		zsh_text(out, flag->value_name);
		buf_string(out, strstr(flag->value_name, "FILE") ? ":_files" :
				strstr(flag->value_name, "DIR")	 ? ":_files -/" :
								   ": ");
	}
	buf_char(out, '\'');
}

static void zsh_flag(struct psym_buf *out, const struct cli_bound_flag *bound)
{
	const struct cli_flag *flag = bound->flag;
	if (bound->letter)
		zsh_spelling(out, "-", 1, &bound->letter, flag);
	zsh_spelling(out, "--", (int)strlen(flag->name), flag->name, flag);
	if (has_negation(flag))
		zsh_spelling(out, "--no-", (int)strlen(flag->name), flag->name, flag);
}

// The cases that _perfsym.in leaves room for.
static void zsh_commands(struct psym_buf *out)
{
	buf_string(out, "\t'') _values command");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		psym_buf_printf(out, " \\\n\t\t'%s[", (*command)->name);
		zsh_text(out, (*command)->summary);
		buf_string(out, "]'");
	}
	buf_string(out, " ;;\n");
	for (const struct cli_command *const *command = cli_commands; *command; command++) {
		psym_buf_printf(out, "\t%s) _arguments -s", (*command)->name);
		each_flag(out, *command, zsh_flag);
		buf_string(out, (*command)->operands ? " '*: :_files' ;;\n" : " ;;\n");
	}
}

// Takes `path`, which may be NULL for want of memory.
static struct psym_error *save(char *path, struct psym_buf *text)
{
	AUTO_FREE char *owned = path;
	AUTO_SINK sink = { 0 };
	struct psym_error *err = owned ? psym_sink_create(owned, 0644, &sink) :
					 psym_out_of_memory();
	if (err || (err = psym_sink_flush(&sink, text)))
		return err;
	return psym_sink_commit(&sink);
}

// Copies NAME.in from `templates` to `folder`, with its line "@COMMANDS@" filled in.
static struct psym_error *expand(const char *templates, const char *folder, const char *name,
				 void (*write_commands)(struct psym_buf *out))
{
	static const char marker[] = "@COMMANDS@\n";
	AUTO_FREE char *path = psym_format("%s/%s.in", templates, base_name(name));
	if (!path)
		return psym_out_of_memory();
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err)
		return err;
	const uint8_t *start = file.bytes.data,
		      *gap = memmem(start, file.bytes.size, marker, strlen(marker));
	if (!gap)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: no place for the commands", path);
	AUTO_BUF out = { 0 };
	buf_bytes(&out, start, (size_t)(gap - start));
	write_commands(&out);
	gap += strlen(marker);
	buf_bytes(&out, gap, file.bytes.size - (size_t)(gap - start));
	return save(psym_format("%s/%s", folder, name), &out);
}

static struct psym_error *describe(const char *templates, const char *folder)
{
	struct psym_error *err = NULL;
	for (const struct cli_command *const *command = cli_commands; *command && !err; command++) {
		AUTO_BUF page = { 0 };
		man_command(&page, *command);
		err = save(psym_format("%s/man1/perfsym-%s.1", folder, (*command)->name), &page);
	}
	if (err || (err = expand(templates, folder, "man1/perfsym.1", man_commands)) ||
	    (err = expand(templates, folder, "perfsym.bash", bash_commands)))
		return err;
	return expand(templates, folder, "_perfsym", zsh_commands);
}

int main(int argc, char **argv)
{
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		argc == 3 ? describe(argv[1], argv[2]) :
			    psym_errorf(PSYM_ERROR_USAGE, "usage: describe TEMPLATES FOLDER");
	if (err)
		cli_message("%s", err->message);
	return err != NULL;
}
