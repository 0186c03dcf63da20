// What a user should know of a profile that was just shown.
#pragma once

#include "profile/session.h"

// One line each, on standard error, if over 1% of the stacks are cut or of the weight is unnamed.
void cli_print_notes(const struct psym_session *session);
