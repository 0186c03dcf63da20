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

// Where a statement of a function starts, or a call that was inlined into it.
struct psym_statement_start {
	uint64_t elf_addr;
	uint32_t line;
	uint16_t column;
	bool is_call;
};

struct psym_code_range {
	uint64_t start, end;
};

// A function's own code, or a call that it was inlined for.
struct psym_function_copy {
	struct psym_statement definition;
	const char *name; // without its scopes
	uint64_t entry; // an ELF address
	bool is_inlined;
	bool is_split_off; // a later part of the function, which gcc describes as a call to itself

	// For another reader: the root of its unit in the file itself, and its own entry, which is
	// in the split unit if there is one.
	uint64_t unit_offset, die_offset;

	const struct psym_code_range *ranges; // of the real function that holds it
	size_t range_count;
	const struct psym_statement_start *statements; // by address
	size_t statement_count;

	// gcc marks where each statement begins, however it has mixed their instructions. Otherwise
	// a line is marked whenever an instruction of it follows one of another.
	bool statements_are_in_order;
};

// A name or a file, or both.
struct psym_copy_search {
	// May leave out scopes and template arguments, be a linkage name, or hold wildcards.
	const char *name;
	const char *file; // an end of the path of the file that defines the function

	// False stops the search. The copy's arrays last only during the call.
	bool (*visit)(void *context, const struct psym_function_copy *copy);
	void *context;
};

// Visits each copy of each function that fits. False without memory, or if it was stopped.
bool psym_dwarf_search(struct psym_dwarf *dwarf, const struct psym_copy_search *search);

// The same for the copies that begin at `elf_addr`, whatever their names.
bool psym_dwarf_search_at(struct psym_dwarf *dwarf, uint64_t elf_addr,
			  const struct psym_copy_search *search);
