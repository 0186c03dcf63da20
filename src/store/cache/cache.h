// perf's build-id cache. An entry is the folder PATH/ID, and .build-id/xx/rest links to it.
//
// Files are copied in under a temporary name and the link is made last, so a reader, be it perf,
// sees all of a file or nothing of it, whatever happens to the writer.
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "elf/elf.h"
#include "store/search/debuginfod.h"

// The paths of entries that have no file of their own.
#define PSYM_CACHE_KALLSYMS "[kernel.kallsyms]"
#define PSYM_CACHE_KCORE "[kernel.kcore]"
#define PSYM_CACHE_MODULE "[kernel.module]"
#define PSYM_CACHE_VDSO "[vdso]"
#define PSYM_CACHE_JIT "[jit]"

// Names of fewer bytes are not taken for ids.
enum { PSYM_CACHE_SHORTEST_ID = 4 };

// `named` if it is not NULL, else perf's default. The caller frees it. NULL without memory.
char *psym_cache_folder(const char *named);

// CACHE/.build-id/xx/rest, for the caller to free. NULL without memory.
char *psym_cache_link(const char *cache, const struct psym_build_id *id);

// Adds an ELF file, and its debug file if that is installed. A build that is there already gains
// only what it lacks, unless `replace` is set.
struct psym_cache_addition {
	bool replace;
	const char *root; // the /proc/PID/root that an absolute `path` lies under, or NULL
	struct psym_debuginfod *servers; // to ask for debug data that is still missing, or NULL
	const struct psym_diag *diag;
};

struct psym_error *psym_cache_add(const char *cache, const char *path,
				  const struct psym_cache_addition *how);

// Adds a file that is open, and may be gone from `path`, where it was mapped. `id` is its build id,
// or else its content id. `path` may be PSYM_CACHE_VDSO.
struct psym_error *psym_cache_add_as(const char *cache, const struct psym_elf *elf,
				     const char *path, const struct psym_build_id *id);

// Where in a cache our recorder keeps a process's perf map, or the jitdump at `dump_path`. The
// caller frees it. NULL without memory.
char *psym_cache_jit_name(const char *recording_id, int32_t pid, uint64_t start_time,
			  const char *dump_path);

// Adds the folder that `copy` fills from `kcore`, which lies in a mounted /proc. Without `force`,
// a copy with the same symbols as an earlier one is dropped.
struct psym_error *psym_cache_add_kcore(const char *cache, const char *kcore, bool force,
					struct psym_error *(*copy)(const char *kcore,
								   const char *folder));

// Whether the entry NAME/ID holds a kallsyms. `name` is PSYM_CACHE_KALLSYMS or PSYM_CACHE_MODULE.
bool psym_cache_has_kallsyms(const char *cache, const char *name, const struct psym_build_id *id);

// Stores the kernel's symbols; or one module's, with its line of /proc/modules. They show where
// KASLR put the code, so only the owner may read them.
struct psym_error *psym_cache_add_kallsyms(const char *cache, const struct psym_build_id *id,
					   struct psym_span kallsyms);
struct psym_error *psym_cache_add_module_symbols(const char *cache, const struct psym_build_id *id,
						 struct psym_span kallsyms,
						 struct psym_span module_line);

// Removes the build that is now at `path`; every build that was added from there; or everything.
struct psym_error *psym_cache_remove(const char *cache, const char *path);
struct psym_error *psym_cache_purge(const char *cache, const char *path);
struct psym_error *psym_cache_purge_all(const char *cache);

// Whether the entry holds a kallsyms, or an ELF file that really has the id.
bool psym_cache_has(const char *cache, const struct psym_build_id *id);

// Calls `visit` for each link, in the order of the ids, with the path that it was added from.
void psym_cache_each(const char *cache,
		     void (*visit)(void *context, const struct psym_build_id *id, const char *path),
		     void *context);
