// Hands the commands of perf that perfsym lacks to the installed perf.
#pragma once

#include "base/error.h"

// The place in `argv` of the word that only perf can answer, such as "stat", or else 0.
int cli_find_perf_command(int argc, char **argv);

// Replaces this process by perf, with the same arguments. Returns only if that fails.
struct psym_error *cli_hand_off(char **argv, int command);
