// The record of a search for one object's files: what was tried, and what came of it.
// It owns the files that were found. All zeros is an empty search log. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/intern.h"
#include "elf/elf.h"

enum psym_role {
	PSYM_ROLE_BINARY, // also vmlinux, a module and the vdso
	PSYM_ROLE_DEBUG,
	PSYM_ROLE_DWO,
	PSYM_ROLE_DWP,
	PSYM_ROLE_SUPPLEMENT,
	PSYM_ROLE_KALLSYMS,
	PSYM_ROLE_MODULE_LIST,
	PSYM_ROLE_KCORE,
	PSYM_ROLE_PERF_MAP,
	PSYM_ROLE_JITDUMP,
	PSYM_ROLE_SOURCE,
};

enum { PSYM_ROLE_COUNT = PSYM_ROLE_SOURCE + 1 };

enum psym_verdict {
	PSYM_ABSENT, // also a file that has nothing of what was sought
	PSYM_UNREADABLE,
	PSYM_CONTRADICTED, // something known of the object differs: never used
	PSYM_UNVERIFIED, // used, though nothing proves it right
	PSYM_VERIFIED,
};

struct psym_attempt {
	enum psym_role role;
	enum psym_verdict verdict;
	char *path;
	char *detail; // why, or NULL
};

struct psym_search_log {
	pthread_mutex_t lock;
	VECTOR(struct psym_attempt) attempts;

	// Private to the store. Each index gives a place in its vector.
	struct psym_intern attempt_index, answer_index;
	VECTOR(struct psym_search_result *) answers;
};

static inline bool verdict_is_usable(enum psym_verdict verdict)
{
	return verdict >= PSYM_UNVERIFIED;
}

// One word each, such as "binary" and "contradicted". Archives store them.
const char *psym_role_name(enum psym_role role);
const char *psym_verdict_name(enum psym_verdict verdict);

// Copies `path` and `detail`. A later verdict on the same role and path replaces the earlier one.
// False without memory.
bool psym_search_log_add(struct psym_search_log *search_log, enum psym_role role, const char *path,
			 enum psym_verdict verdict, const char *detail);

// The best verdict for a role.
enum psym_verdict psym_search_log_verdict(struct psym_search_log *search_log, enum psym_role role);

// The file that was used for a role, or NULL. The path lasts as long as the search log.
const char *psym_search_log_used_path(struct psym_search_log *search_log, enum psym_role role);

// Whether a .dwo or dwz file was sought in vain.
bool psym_search_log_lacks_dwarf_parts(struct psym_search_log *search_log);

// Also closes every file that was found with it.
void psym_search_log_free(struct psym_search_log *search_log);
