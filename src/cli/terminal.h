// What a command does differently when standard output is a terminal.
#pragma once

#include "cli/context.h"

// Whether standard output is a terminal that wants colour, be it through the pager.
bool cli_wants_color(void);

// The same for a value of --stdio-color.
struct psym_error *cli_choose_color(const char *when, bool *ret);

// If standard output is a terminal, sends what follows through the user's pager.
void cli_start_pager(struct cli_context *cli);

// Waits until the user has left the pager, if there is one.
void cli_end_pager(struct cli_context *cli);
