// All the searches for one object's files. It keeps each search's result, so that none is made
// twice, and the latest verdict on each path, which `doctor` shows. It owns the files that were
// found. All zeros is an empty log. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/intern.h"
#include "store/search/result.h"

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
	struct psym_intern attempt_index, result_index;
	VECTOR(struct psym_search_result *) results;
};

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

// NULL if the query is new to the search log.
const struct psym_search_result *psym_search_log_recall(struct psym_search_log *search_log,
							enum psym_role role, const char *query);

// Consumes `result`. False if it was dropped: another thread was first, or there is no memory.
bool psym_search_log_keep(struct psym_search_log *search_log, struct psym_search_result *result);

// The same for a search that keeps no file, and may be made again and go further.
void psym_search_log_keep_longest(struct psym_search_log *search_log,
				  struct psym_search_result *result);

// The latest word on a file; PSYM_ABSENT if there is none. `detail` lasts until the next word.
struct psym_attempt psym_search_log_find(struct psym_search_log *search_log, enum psym_role role,
					 const char *path);

// The binary or debug file that was found last, or NULL.
const struct psym_elf *psym_search_log_object_file(struct psym_search_log *search_log);

// Also closes every file that was found with it.
void psym_search_log_free(struct psym_search_log *search_log);
