// Places in functions as a debugger or a probe names them: so many lines into a function.
// Threads may share the psym_dwarf, and every string lasts until it is destroyed.
#pragma once

#include "dwarf/info.h"

struct psym_statement {
	const char *function; // as the source names it, with its scopes
	const char *path; // of the file that defines the function
	const char *given_path; // the end of `path` that the compiler was given
	uint32_t function_line, line; // in that file; `line` is never the lower
};

// Inlined code counts as its own function's, but its first instruction as the line of the call.
// False if the place has no line.
bool psym_dwarf_statement_at(struct psym_dwarf *dwarf, uint64_t elf_addr,
			     struct psym_statement *ret);

struct psym_statement_search {
	const char *name; // may leave out scopes and template arguments, or be a linkage name
	bool (*visit)(void *context, const struct psym_statement *statement); // false stops it
	void *context;
};

// Visits each statement in each copy of the functions of that name, inlined or not. A line may come
// several times. It reads every unit. False without memory, or if it was stopped.
bool psym_dwarf_search(struct psym_dwarf *dwarf, const struct psym_statement_search *search);

// The same for the unit that has the code at `elf_addr`.
bool psym_dwarf_search_unit(struct psym_dwarf *dwarf, uint64_t elf_addr,
			    const struct psym_statement_search *search);
