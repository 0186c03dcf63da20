// Where -o sends a command's result.
#pragma once

#include "cli/context.h"

static inline bool cli_is_stdout(const char *output)
{
	return !output || strcmp(output, "-") == 0;
}

// Refuses an `output` that is a file which one of the open sessions has read, or was told to.
struct psym_error *cli_check_output(const struct cli_context *cli, const char *output);

// Checks and starts the file `output`, or else gives standard output. Either is to be committed and
// closed. A signal that ends the command leaves no half-written file behind.
struct psym_error *cli_open_output(const struct cli_context *cli, const char *output, mode_t mode,
				   struct psym_sink *ret);
