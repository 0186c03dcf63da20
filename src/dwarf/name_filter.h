// Narrows a search by name to the units that can hold that name, without reading an entry.
//
// An entry gives its name by an offset in .debug_str, or spells it out. So it is enough to look
// through .debug_info for those few bytes, which is several times quicker than walking it.
#pragma once

#include "dwarf/reader.h"

// Sets `may_have[i]` for each unit of file->directory that may have an entry called `name`, or
// `name<...>`. False if it cannot tell, as where units refer to one another's entries.
bool psym_dw_find_units_with_name(struct dw_file *file, const char *name, bool *may_have);
