// --help.
#pragma once

#include "base/buf.h"
#include "cli/command.h"

void cli_print_overview(struct psym_buf *out);
void cli_print_help(struct psym_buf *out, const struct cli_command *command);
