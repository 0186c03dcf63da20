// One search for a file: what was sought, each file that was tried, and the one that was taken.
// An archive stores results, and gives them again in place of searching.
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "elf/elf.h"

// What a file is sought for.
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

static inline bool verdict_is_usable(enum psym_verdict verdict)
{
	return verdict >= PSYM_UNVERIFIED;
}

// One word each, such as "binary" and "contradicted". Archives store them.
const char *psym_role_name(enum psym_role role);
const char *psym_verdict_name(enum psym_verdict verdict);

// Where a candidate for one of the kernel's files comes from.
enum psym_kernel_source {
	PSYM_SOURCE_NAMED, // --kallsyms or -k
	PSYM_SOURCE_RECORDING, // kcore_dir: certainly the recorded boot
	PSYM_SOURCE_CACHE, // perhaps of another boot; without build_verified, of any build
	PSYM_SOURCE_PATH, // a usual place for the recorded release
	PSYM_SOURCE_RUNNING, // /proc, unless the running kernel's build id is another
};

// A recording has one kernel.
#define PSYM_KERNEL_QUERY "kernel"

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
	const char *query; // with the role, all that the result depends on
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

// Copies `query`. NULL without memory.
struct psym_search_result *psym_search_result_create(enum psym_role role, const char *query);
void psym_search_result_destroy(struct psym_search_result *result);
DEFINE_GUARD(struct psym_search_result, psym_search_result_destroy)

// Copies the step and its strings. False without memory.
bool psym_search_result_add(struct psym_search_result *result, const struct psym_step *step);

// Moves `file` into the result. False without memory.
bool psym_search_result_take_file(struct psym_search_result *result, struct psym_file *file);
