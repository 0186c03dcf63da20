// Symbols that share an address: which to show, and whether they are one function at all.
//
// Identical functions may have been folded into one body. Nothing records that, so it is inferred
// from who could have done it. lld, gold and mold fold any functions. A compiler folds only those
// whose address means nothing: static ones, C++'s and Rust's. Plain aliases are mostly a library's,
// which are weak or have reserved names.
#pragma once

#include "demangle/demangle.h"
#include "elf/tables.h"

struct psym_alias {
	struct psym_raw_symbol raw;
	const char *name;
	bool is_last; // of its table at that address
};

// Whether perf would prefer `alias` to `rival`, with names shown in `style`.
bool psym_alias_is_better(const struct psym_alias *alias, const struct psym_alias *rival,
			  enum psym_demangling style, const struct psym_diag *diag);

// Whether the linker that made `elf` can fold code.
bool psym_linker_can_fold(const struct psym_elf *elf);

// Whether `alias` may be another function than the one called `chosen`.
bool psym_alias_may_be_folded(const struct psym_alias *alias, const char *chosen,
			      bool linker_can_fold);

// Whether `alias` shows that all symbols at its address are names of one function.
bool psym_alias_rules_out_folding(const struct psym_alias *alias, bool linker_can_fold);
