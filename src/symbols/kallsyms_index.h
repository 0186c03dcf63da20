// The one pass over a kallsyms file that finds its parts and their runs.
#pragma once

#include "symbols/kallsyms.h"

// Fills in the runs, the modules and `hidden`. The image's runs end up in order; a module has one
// for each symbol, in the file's order. False without memory.
MUST_CHECK bool psym_kallsyms_index(struct psym_kallsyms *kallsyms);
