// What the store's searches share. Each one tries places in its own order, until a file is taken:
//
//	struct psym_search search = search_for(store, search_log, role);
//	if (psym_search_begin(&search, QUERY))
//		(void)(psym_search_try(&search, HERE) || psym_search_roots(&search, THERE, ""));
//	return psym_search_end(&search)->elf;
#pragma once

#include "store/archive/unpacked_archive.h"
#include "store/cache/contents.h"
#include "store/folder.h"
#include "store/search/debuginfod.h"
#include "store/search/host.h"
#include "store/search/tree.h"

struct psym_store {
	struct psym_store_options options;
	const struct psym_diag *diag; // is `renaming`, which passes warnings on to `outer_diag`
	const struct psym_diag *outer_diag;
	struct psym_diag renaming;
	struct psym_origin origin;
	struct psym_arena strings;

	const char *root; // what absolute paths lie under: --symfs, or ""
	bool flat_root; // files also lie directly in it, whatever their paths
	VECTOR(const char *) caches;
	VECTOR(struct psym_tree) trees; // --debug-dir
	VECTOR(struct psym_tree) module_trees; // of the recorded release
	struct psym_debuginfod debuginfod;
	struct psym_unpacked_archive input, perf_archive;
	const char *recording;
	struct psym_shown_paths {
		pthread_mutex_t lock;
		struct psym_intern paths;
	} shown; // what psym_store_shown_path() has made
};

// Whether the machine is left alone, as when an archive has taken its place.
static inline bool store_is_sealed(const struct psym_store *store)
{
	return store->input.has_manifest || store->options.sealed;
}

// Where a candidate lies, which decides how much it must prove.
enum psym_location {
	PSYM_LOCATION_ELSEWHERE,
	PSYM_LOCATION_RECORDED, // at the recorded path on this machine
	PSYM_LOCATION_PROCESS, // among the files of whichever process has the recorded pid now
};

struct psym_judgement {
	enum psym_verdict verdict;
	const char *detail;
	bool fallback; // use it only if the search finds no other
};

struct psym_search {
	struct psym_store *store;
	struct psym_search_log *search_log;
	enum psym_role role;
	const struct psym_identity *identity; // may be NULL
	const struct psym_elf *owner; // the file that the one sought belongs to; may be NULL
	struct psym_build_id id; // which an ELF file must have, unless it is empty
	struct psym_span whole_id; // where a file has shown it, as it may be longer than `id`

	const char *named; // a further file or folder that the user gave, or NULL

	// Judges an ELF file whose id is not wrong. Without it, every such file will do.
	struct psym_judgement (*judge)(struct psym_search *search, const struct psym_elf *elf);

	// In place of `judge`, for a search that keeps no file. True ends the search.
	bool (*inspect)(struct psym_search *search, const struct psym_elf *elf);

	// About the candidates that follow.
	enum psym_location location;
	bool any_name; // a source file need not be named like one
	bool speculative; // a failure is not worth a line in the search log

	// Private.
	struct psym_arena scratch;
	struct psym_search_result *result;
	const struct psym_search_result *known;
	size_t chosen; // the step that gave the result's file
};

static inline struct psym_search search_for(struct psym_store *store,
					    struct psym_search_log *search_log, enum psym_role role)
{
	return (struct psym_search){ .store = store, .search_log = search_log, .role = role };
}

// query.c

// False if there is nothing to search for, because the search log or an archive has the result.
bool psym_search_begin(struct psym_search *search, const char *query);

// The same, for a query about search->identity.
bool psym_search_begin_object(struct psym_search *search);

// Whether the unpacked archive has a result on the binary of just this identity.
bool psym_archive_knows_binary(struct psym_store *store, const struct psym_identity *identity);

// Never NULL. It belongs to the search log.
const struct psym_search_result *psym_search_end(struct psym_search *search);

// search.c

// Ends the operation before its next result. Always false.
bool psym_search_out_of_memory(const struct psym_search *search);

// A string that lasts until the search ends. Without memory it is empty, and the operation will
// fail.
const char *psym_search_format(struct psym_search *search, const char *format, ...)
	PRINTF_LIKE(2, 3);

// As psym_glob_below().
void psym_search_glob(struct psym_search *search, const char *folder, const char *pattern,
		      glob_t *ret);

// Adds a step to the result. Without memory it is false, and the operation will fail.
bool psym_search_add_step(struct psym_search *search, const struct psym_step *step);

// A recorded path without " (deleted)".
const char *psym_search_undeleted(struct psym_search *search, const char *path);

// Notes a file that was judged without psym_search_try().
void psym_search_note(struct psym_search *search, const char *path, enum psym_verdict verdict,
		      const char *detail);

// Consumes `err`, which came of opening `path`.
void psym_search_note_error(struct psym_search *search, const char *path, struct psym_error *err);

// Each of the following returns true when the search is over.

bool psym_search_try(struct psym_search *search, const char *path, ...) PRINTF_LIKE(2, 3);

// The same, as a psym_tree_visit whose context is the search.
bool psym_search_try_path(void *context, const char *path);

// `path` and `suffix` in a folder that the user named, unless ".." leads out of it.
bool psym_search_below(struct psym_search *search, const char *folder, const char *path,
		       const char *suffix);

// Opens a candidate. That of a binary may be a zip file that holds it.
struct psym_error *psym_search_open_elf(const struct psym_search *search, const char *path,
					struct psym_elf **ret);

// Takes a file that is open already, or the error that came of opening it.
bool psym_search_offer(struct psym_search *search, const char *path, struct psym_elf *elf,
		       struct psym_error *err);

// places.c

// The file `name` in the entry for search->id, in each build-id cache.
bool psym_search_caches(struct psym_search *search, const char *name);

// .build-id/xx/rest and `suffix`, in each folder of debug files.
bool psym_search_id_links(struct psym_search *search, const char *suffix);

// `path` and `suffix` under the root and then under each --debug-dir.
bool psym_search_roots(struct psym_search *search, const char *path, const char *suffix);

// The same in the mount namespace of the object's process, if it still runs.
bool psym_search_process_root(struct psym_search *search, const char *path, const char *suffix);

// Anywhere in a --debug-dir: by `name` if it is not NULL, then by search->id if there is one.
bool psym_search_trees(struct psym_search *search, const char *name);

// By the object's name, wherever modules of the recorded release are installed.
bool psym_search_modules(struct psym_search *search);

// `source` is for PSYM_DOWNLOAD_SOURCE.
bool psym_search_servers(struct psym_search *search, enum psym_download what, const char *source);

// vdso.c

// The image of the vdso, which has no file of its own.
bool psym_search_vdso(struct psym_search *search);
