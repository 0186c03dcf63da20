// One search, as a search log remembers it: what was asked, each file that was tried, and the
// result. An archive stores answers, and gives them again in place of searching.
#pragma once

#include "store/store.h"

// A recording has one kernel.
#define PSYM_KERNEL_QUESTION "kernel"

struct psym_step {
	enum psym_verdict verdict;
	const char *path, *detail; // `detail` may be NULL

	// For the kernel's files: the rest of the candidate, whose verdict is in the search log.
	bool offered;
	enum psym_kernel_source source;
	bool build_verified;
	const char *kallsyms, *module_list;
};

struct psym_search_result {
	enum psym_role role;
	const char *question; // with the role, all that the result depends on
	VECTOR(struct psym_step) steps;
	struct psym_arena strings;

	// What the one usable step found. A search for the kernel's files keeps neither.
	struct psym_elf *elf;
	struct psym_file *file;
};

static inline bool role_is_elf(enum psym_role role)
{
	return role <= PSYM_ROLE_SUPPLEMENT;
}

// A kallsyms of zeros names nothing, but it is what tells why.
static inline bool is_worth_packing(enum psym_role role, enum psym_verdict verdict)
{
	return verdict_is_usable(verdict) ||
	       (role == PSYM_ROLE_KALLSYMS && verdict == PSYM_UNREADABLE);
}

// Copies `question`. NULL without memory.
struct psym_search_result *psym_search_result_create(enum psym_role role, const char *question);
void psym_search_result_destroy(struct psym_search_result *answer);
DEFINE_GUARD(struct psym_search_result, psym_search_result_destroy)

// Copies the step and its strings. False without memory.
bool psym_search_result_add(struct psym_search_result *answer, const struct psym_step *step);

// Moves `file` into the answer. False without memory.
bool psym_search_result_take_file(struct psym_search_result *answer, struct psym_file *file);

// NULL if the question is new to the search log.
const struct psym_search_result *psym_search_log_recall(struct psym_search_log *search_log,
							enum psym_role role, const char *question);

// Consumes `answer`. False if it was dropped: another thread was first, or there is no memory.
bool psym_search_log_keep(struct psym_search_log *search_log, struct psym_search_result *answer);

// The same for a search that keeps no file, and may be made again and go further.
void psym_search_log_keep_longest(struct psym_search_log *search_log,
				  struct psym_search_result *answer);

// The latest word on a file; PSYM_ABSENT if there is none. `detail` lasts until the next word.
struct psym_attempt psym_search_log_find(struct psym_search_log *search_log, enum psym_role role,
					 const char *path);

// The id of `text` under `role` in a set that is shared by all roles, or PSYM_NO_ID.
uint32_t psym_role_key(struct psym_intern *set, enum psym_role role, const char *text, bool add);
