// The build writes commands.inc, with a line for each cmd_*.c.
#include "cli/command.h"

#define COMMAND(name) extern const struct cli_command name;
#include "commands.inc"
#undef COMMAND

#define COMMAND(name) &name,
const struct cli_command *const cli_commands[] = {
#include "commands.inc" // NOLINT(readability-duplicate-include): the list is used twice
	NULL
};
