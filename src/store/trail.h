// The record of a search for one object's files: what was tried, and what came of it.
// It owns the files that were found. All zeros is an empty trail. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/vector.h"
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

enum psym_verdict {
	PSYM_ABSENT,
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

struct psym_trail {
	pthread_mutex_t lock;
	VECTOR(struct psym_attempt) attempts;
};

// Copies `path` and `detail`. A later verdict on the same role and path replaces the earlier one.
void psym_trail_add(struct psym_trail *trail, enum psym_role role, const char *path,
		    enum psym_verdict verdict, const char *detail);

// The best verdict for a role.
enum psym_verdict psym_trail_verdict(struct psym_trail *trail, enum psym_role role);

// Also closes every file that was found with it.
void psym_trail_free(struct psym_trail *trail);
