// What a user should know of a profile that was just shown.
#pragma once

#include "pipeline/session.h"

// One line each, on standard error: if samples were lost, if perf timed out on a process's maps,
// and if over 1% of the stacks are cut or of the weight has no name.
void cli_print_notes(const struct psym_session *session, bool one_function);
