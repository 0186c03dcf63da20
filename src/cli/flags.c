// Parses a command line by the tables of command.h, as perf's own parser would.
#include "cli/flags.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>

#include "base/arena.h"
#include "base/text.h"
#include "cli/perfconfig.h"

// What getopt_long() returns for a long flag: above any letter, with the flag's index.
enum { OWN = 1 << 12, NEGATED = 1 << 13, REFUSED = 1 << 14, INDEX_MASK = OWN - 1 };

struct parser {
	struct cli_context *cli;
	void *options;
	struct cli_flag_list flags;
	VECTOR(struct option) names;
	struct psym_buf letters;
	struct psym_arena arena;
};

static void free_parser(struct parser *parser)
{
	vector_free(&parser->flags.items);
	vector_free(&parser->names);
	psym_buf_free(&parser->letters);
	psym_arena_free(&parser->arena);
}

static bool add_name(struct parser *parser, const char *prefix, struct psym_text name, int has_arg,
		     int code)
{
	char *copy = psym_arena_alloc(&parser->arena, strlen(prefix) + text_length(name) + 1);
	if (!copy)
		return false;
	memcpy(mempcpy(copy, prefix, strlen(prefix)), name.pos, text_length(name));
	return vector_push(&parser->names, (struct option){ copy, has_arg, NULL, code });
}

// Of a flag that asks for what is always done.
static bool refuses_negation(const struct cli_command *command, const char *name)
{
	char word[64];
	snprintf(word, sizeof(word), "--no-%s", name);
	return command->refused && word_in_list(word, command->refused);
}

static bool add_flag(struct parser *parser, const struct cli_bound_flag *bound, int index)
{
	const struct cli_flag *flag = bound->flag;
	int has_arg = flag->kind == CLI_OPTIONAL_STRING ? optional_argument :
		      cli_flag_takes_value(flag)	? required_argument :
							  no_argument;
	if (bound->letter) {
		buf_char(&parser->letters, bound->letter);
		psym_buf_fill(&parser->letters, ':', (size_t)has_arg);
	}
	struct psym_text name = text_of_string(flag->name);
	return add_name(parser, "", name, has_arg, OWN | index) &&
	       (has_arg || refuses_negation(parser->cli->command, flag->name) ||
		add_name(parser, "no-", name, no_argument, OWN | NEGATED | index));
}

// Takes the next of perf's flags from a list like "-s,--script --itrace".
static bool next_refused(struct psym_text *list, char *letter, struct psym_text *name)
{
	*name = text_field(list);
	if (text_length(*name) < 2)
		return false;
	*letter = name->pos[1] == '-' ? 0 : name->pos[1];
	name->pos += min_u64(text_length(*name), *letter ? strlen("-s,--") : strlen("--"));
	return true;
}

static struct psym_text refused_list(const struct cli_command *command)
{
	return text_of_string(command->refused ? command->refused : "");
}

static bool build_tables(struct parser *parser)
{
	if (!cli_list_flags(parser->cli->command, &parser->flags))
		return false;
	buf_string(&parser->letters, parser->cli->command->runs_command ? "+:" : ":");
	for (size_t i = 0; i < parser->flags.items.count; i++)
		if (!add_flag(parser, &parser->flags.items.data[i], (int)i))
			return false;
	char letter;
	for (struct psym_text list = refused_list(parser->cli->command), name;
	     next_refused(&list, &letter, &name);) {
		int code = REFUSED | (int)parser->names.count;
		if (text_length(name) && !add_name(parser, "", name, optional_argument, code))
			return false;
	}
	return vector_push(&parser->names, (struct option){ 0 }) && !parser->letters.failed;
}

static struct psym_error *refuse(const struct parser *parser, const char *flag)
{
	parser->cli->lacks_flag = true;
	return psym_errorf(PSYM_ERROR_USAGE, "%s is a flag of perf that perfsym %s does not have",
			   flag, parser->cli->command->name);
}

static struct psym_error *refuse_name(const struct parser *parser, int code)
{
	AUTO_FREE char *flag = psym_format("--%s", parser->names.data[code & INDEX_MASK].name);
	return flag ? refuse(parser, flag) : psym_out_of_memory();
}

// `argument` is the last one that getopt_long() has finished with.
static struct psym_error *explain_failure(const struct parser *parser, int code,
					  const char *argument)
{
	char flag[] = { '-', (char)optopt, 0 }, letter;
	if (code == ':')
		return psym_errorf(PSYM_ERROR_USAGE, "%s needs a value",
				   optopt & OWN ? argument : flag);
	if (optopt >= OWN)
		return psym_errorf(PSYM_ERROR_USAGE, "%s: the flag takes no value", argument);
	if (!optopt)
		return psym_errorf(PSYM_ERROR_USAGE, "unknown or ambiguous flag %s", argument);
	for (struct psym_text list = refused_list(parser->cli->command), name;
	     next_refused(&list, &letter, &name);)
		if (letter == optopt)
			return refuse(parser, flag);
	return psym_errorf(PSYM_ERROR_USAGE, "unknown flag %s", flag);
}

static struct psym_error *add_string(struct cli_strings *strings, const char *text)
{
	bool added = vector_push(&strings->items, text) && vector_push(&strings->positions, optind);
	return added ? NULL : psym_out_of_memory();
}

static struct psym_error *store_value(const struct cli_flag *flag, void *value, const char *text,
				      bool negated)
{
	uint64_t number;
	char *end;
	switch (flag->kind) {
	case CLI_BOOL:
	case CLI_NOT_BOOL:
		*(bool *)value = negated == (flag->kind == CLI_NOT_BOOL);
		return NULL;
	case CLI_STRING:
	case CLI_OPTIONAL_STRING:
		*(const char **)value = text;
		return NULL;
	case CLI_STRINGS:
		return add_string(value, text);
	case CLI_UNSIGNED:
		if (!text_to_decimal(text_of_string(text), &number) || number > UINT_MAX)
			break;
		*(unsigned int *)value = (unsigned int)number;
		return NULL;
	case CLI_DOUBLE:
		*(double *)value = strtod(text, &end);
		if (end == text || *end || !isfinite(*(double *)value))
			break;
		return NULL;
	case CLI_PERCENT:
		if (text_to_percent(text_of_string(text), value))
			return NULL;
		return psym_errorf(PSYM_ERROR_USAGE, "--%s: '%s' is not a number from 0 to 100",
				   flag->name, text);
	}
	return psym_errorf(PSYM_ERROR_USAGE, "--%s: '%s' is not a number", flag->name, text);
}

static struct psym_error *set_flag(struct parser *parser, const struct cli_bound_flag *bound,
				   const char *text, bool negated)
{
	char *values = bound->shared ? (char *)parser->cli : parser->options;
	return store_value(bound->flag, values + bound->flag->offset, text, negated);
}

static const struct cli_bound_flag *find_flag(const struct parser *parser, int code)
{
	const struct cli_bound_flag *bound = parser->flags.items.data;
	if (code & OWN)
		return bound + (code & INDEX_MASK);
	while (bound->letter != code)
		bound++;
	return bound;
}

static struct psym_error *parse_next(struct parser *parser, int code, int argc, char **argv)
{
	if (code == '?' || code == ':')
		return explain_failure(parser, code, argv[optind - 1]);
	if (code & REFUSED)
		return refuse_name(parser, code);
	const struct cli_bound_flag *bound = find_flag(parser, code);
	if (!vector_push(&parser->cli->given, bound->flag->name))
		return psym_out_of_memory();
	const char *text = optarg;
	// As in perf, an optional value may be the next argument.
	if (!text && bound->flag->kind == CLI_OPTIONAL_STRING && optind < argc &&
	    argv[optind][0] != '-' && !parser->cli->command->runs_command)
		text = argv[optind++];
	return set_flag(parser, bound, text ? text : "", code & NEGATED);
}

static struct psym_error *apply_config(struct parser *parser)
{
	struct cli_context *cli = parser->cli;
	struct psym_error *err = cli_read_perfconfig(&cli->config, &cli->options.diag);
	for (size_t i = 0; i < parser->flags.items.count && !err; i++) {
		const struct cli_bound_flag *bound = &parser->flags.items.data[i];
		struct cli_configured_flag found =
			cli_configured_flag(&cli->config, cli->command->name, bound->flag->name);
		if (!found.setting || cli_is_given(cli, bound->flag->name) ||
		    (found.unless && cli_is_given(cli, found.unless)))
			continue;
		struct cli_default taken = { bound->flag->name, found.setting };
		err = vector_push(&cli->defaults, taken) ?
			      set_flag(parser, bound, found.setting->value, !found.on) :
			      psym_out_of_memory();
	}
	return err;
}

struct psym_error *cli_trace_to_setting(const struct cli_context *cli, struct psym_error *err)
{
	if (!err || err->code != PSYM_ERROR_USAGE || !starts_with(err->message, "--"))
		return err;
	vector_for_each(taken, &cli->defaults)
		if (starts_with(err->message + strlen("--"), taken->flag))
			return psym_error_prefix(err, "%s: %s", taken->setting->origin,
						 taken->setting->key);
	return err;
}

static void derive_session_options(struct cli_context *cli)
{
	struct psym_session_options *options = &cli->options;
	options->input = cli->inputs.items.count ? *vector_last(&cli->inputs.items) : NULL;
	options->store.debug_dirs = cli->debug_dirs.items.data;
	options->store.debug_dir_count = cli->debug_dirs.items.count;
	options->frames.demangling = cli->no_demangle ? PSYM_DEMANGLE_NONE :
				     cli->verbose     ? PSYM_DEMANGLE_FULL :
							PSYM_DEMANGLE_NAME;
}

struct psym_error *cli_parse_flags(struct cli_context *cli, int argc, char **argv, void *options)
{
	CLEANUP(free_parser) struct parser parser = { cli, options };
	if (!build_tables(&parser))
		return psym_out_of_memory();
	const char *letters = psym_buf_text(&parser.letters);
	for (int code; (code = getopt_long(argc, argv, letters, parser.names.data, NULL)) != -1;) {
		struct psym_error *err = parse_next(&parser, code, argc, argv);
		if (err)
			return err;
	}
	cli->operands = argv + optind;
	cli->operand_count = (size_t)(argc - optind);
	if (cli->operand_count && !cli->command->operands && !cli->help)
		return psym_errorf(PSYM_ERROR_USAGE, "unexpected argument '%s'", cli->operands[0]);
	struct psym_error *err = cli->help ? NULL : apply_config(&parser);
	derive_session_options(cli);
	return err;
}

void cli_free_options(const struct cli_command *command, void *options)
{
	for (const struct cli_flag *flag = command->flags; flag && flag->name; flag++)
		if (flag->kind == CLI_STRINGS)
			cli_strings_free((struct cli_strings *)((char *)options + flag->offset));
	free(options);
}
