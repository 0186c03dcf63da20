// Whether an instruction jumps, calls or returns, as its text shows.
#pragma once

#include "disasm/disasm.h"

enum psym_branch_kind { PSYM_BRANCH_NONE, PSYM_BRANCH_JUMP, PSYM_BRANCH_CALL, PSYM_BRANCH_RETURN };

// `text` and `reference` are what psym_disassemble() gave.
enum psym_branch_kind psym_branch_kind_of(enum psym_isa isa, const char *text,
					  enum psym_reference reference);
