// Tells identical functions that were folded into one body from plain aliases of one function.
//
// Nothing records a folding, so it is inferred from who could have done it. lld, gold and mold fold
// any functions. A compiler folds only those whose address means nothing: static ones, C++'s and
// Rust's. Plain aliases are mostly a library's, which are weak or have reserved names.
#pragma once

#include "elf/tables.h"

// Whether the linker that made `elf` can fold code.
bool psym_linker_can_fold(const struct psym_elf *elf);

// Whether `symbol`, called `name`, may be another function than `chosen`, which has its address.
bool psym_may_be_folded(const struct psym_raw_symbol *symbol, const char *name, const char *chosen,
			bool linker_can_fold);

// Whether `symbol` shows that all at its address are names of one function.
bool psym_shows_plain_aliases(const struct psym_raw_symbol *symbol, const char *name,
			      bool linker_can_fold);
