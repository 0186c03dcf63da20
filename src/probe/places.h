// From the description of a place to each address that it stands for.
#pragma once

#include "dwarf/statements.h"
#include "probe/markers.h"
#include "probe/target.h"

// Everything in it lasts as long as the target and its strings.
struct psym_probe_place {
	const char *name; // of the function, which may be an inlined one, or of the marker
	uint64_t elf_addr; // in a target without a file, the address in kallsyms, or 0
	struct psym_symbol symbol; // the real function; its name is NULL if there is none
	bool is_entry; // of that function
	const struct psym_function_copy *copy; // NULL without debug data
	uint32_t line; // 0 unless it was chosen by a line
	bool may_hit_others; // see psym_line_starts
	const struct psym_marker *marker; // or NULL
};

struct psym_probe_places {
	VECTOR(struct psym_probe_place) items;
};

// Appends at least one place, each once. More than the options allow are an error.
struct psym_error *psym_probe_find_places(struct psym_probe_target *target,
					  const struct psym_probe_spec *spec,
					  struct psym_probe_places *ret);

// The same for one line of one copy. It may have none. False without memory.
MUST_CHECK bool psym_probe_places_of_line(struct psym_probe_target *target,
					  const struct psym_function_copy *copy, uint32_t line,
					  struct psym_probe_places *ret);

// gcc may inline the start of a function, and call the rest as FUNCTION.part.N. False for such a
// rest, at whose entry a probe would count some calls twice.
bool psym_probe_is_called_at_entry(const struct psym_probe_target *target,
				   const struct psym_function_copy *copy);

// Calls `visit` for each function of the symbol table or of kallsyms, also for each alias, until
// that returns false. One whose `is_indirect` is set only chooses the function that will run. Those
// that cannot be `wanted`, which may be NULL, may be left out.
typedef bool psym_function_visit(void *context, const struct psym_symbol *symbol, bool is_indirect);
void psym_probe_each_function(struct psym_probe_target *target, const char *wanted,
			      psym_function_visit *visit, void *context);

// Calls `visit` for the copies of a function, as psym_dwarf_search(), also if `search` has a name
// that only the symbol table gives it. False without memory, or if it was stopped.
bool psym_probe_search_copies(struct psym_probe_target *target,
			      const struct psym_copy_search *search);
