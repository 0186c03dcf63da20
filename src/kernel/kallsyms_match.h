// A kallsyms tells where things lay in one boot at one moment. This judges how that relates to
// the recording. Threads may share the result.
#pragma once

#include "kernel/facts.h"
#include "symbols/kallsyms.h"
#include "symbols/module_list.h"

struct psym_kallsyms_match {
	char *path;
	struct psym_kallsyms *kallsyms;
	struct psym_module_list module_list; // empty unless one was saved with it
	enum psym_kernel_source source;

	enum psym_verdict verdict;
	const char *detail; // of the verdict, or NULL
	uint64_t slide; // added to the image's addresses, it gives the recorded ones
	bool same; // nothing lies elsewhere than in the recording
	bool complete; // it is the same, and has every recorded module
	bool current; // it was certainly made while the kernel was as recorded
	uint64_t highest_in_place; // the start of the last module that has surely not moved
};

// Opens and judges the kallsyms of `candidate`. A verdict against it is not an error.
struct psym_error *psym_kallsyms_match_open(const struct psym_kernel_facts *facts,
					    const struct psym_kernel_candidate *candidate,
					    struct psym_kallsyms_match **ret);

// Opens the symbols that were saved for one build of a module, wherever that lay then.
struct psym_error *psym_kallsyms_match_open_module(const struct psym_kernel_facts *facts,
						   const struct psym_kernel_candidate *candidate,
						   struct psym_kallsyms_match **ret);
void psym_kallsyms_match_close(struct psym_kallsyms_match *match);
DEFINE_GUARD(struct psym_kallsyms_match, psym_kallsyms_match_close)

// The symbols of a recorded module, and what to add to their addresses. NULL if there are none, or
// if their place is not certain.
struct psym_kallsyms_part *psym_kallsyms_match_place_module(const struct psym_kallsyms_match *match,
							    const struct psym_module_map *map,
							    uint64_t *ret_shift);

// Whether `part` is too large for the recorded module, or was saved with another size.
bool psym_kallsyms_match_has_other_size(const struct psym_kallsyms_match *match,
					const struct psym_kernel_facts *facts,
					const struct psym_module_map *map,
					struct psym_kallsyms_part *part);

// Whether another module's code lies where the recorded one had its own, up to `end`.
bool psym_kallsyms_match_shows_successor(const struct psym_kallsyms_match *match,
					 const struct psym_module_map *map, uint64_t end);

// Where a module's code ends, in the addresses of this kallsyms.
uint64_t psym_kallsyms_match_code_end(const struct psym_kallsyms_match *match,
				      struct psym_kallsyms_part *module);
