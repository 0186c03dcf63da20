// All the flags of a command, its own and the shared ones, and their parser.
#pragma once

#include "cli/context.h"

struct cli_bound_flag {
	const struct cli_flag *flag;
	char letter; // 0 if it has none, or the command's own flags took it
	bool shared; // its value goes to the cli_context
};

struct cli_flag_list {
	VECTOR(struct cli_bound_flag) items;
};

// False without memory. The caller frees the vector.
MUST_CHECK bool cli_list_flags(const struct cli_command *command, struct cli_flag_list *list);

// Parses the arguments that follow the command's name, which is argv[0], into `cli` and `options`.
// Flags that are not among them then get what perf's configuration says.
struct psym_error *cli_parse_flags(struct cli_context *cli, int argc, char **argv, void *options);

// Consumes `err`. If it is about a configured flag, it is returned with the file and line.
struct psym_error *cli_trace_to_setting(const struct cli_context *cli, struct psym_error *err);

// Frees what cli_parse_flags() put into `options`.
void cli_free_options(const struct cli_command *command, void *options);

static inline bool cli_flag_takes_value(const struct cli_flag *flag)
{
	return flag->kind != CLI_BOOL && flag->kind != CLI_NOT_BOOL;
}
