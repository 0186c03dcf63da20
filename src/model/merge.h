// Brings together the like functions and threads of a profile's inputs, for the outputs that add
// them up across processes, builds and machines. They are numbered in the order of their names, so
// unlike the profile's ids these do not depend on the workers, and serve as keys of paths.
#pragma once

#include "model/paths.h"

// The functions of one name in objects of one name.
struct psym_merged_function {
	const char *name;
	const char *object; // its stable name, or ""
	enum psym_function_kind kind;
	enum psym_name_status name_status;
};

struct psym_merge_options {
	bool mark_uncertain; // else an uncertain name counts as a sure one
	bool stable_names; // see psym_stable_name()
};

// Equal names are equal pointers.
struct psym_merged_functions {
	VECTOR(struct psym_merged_function) items;
	uint32_t *by_function, *by_site; // the number for each of the profile's ids
	struct psym_intern names;
};

// False without memory. It must be freed in either case, and the profile must outlive it.
MUST_CHECK bool psym_merged_functions_init(struct psym_merged_functions *merged,
					   const struct psym_profile *profile,
					   struct psym_merge_options options);
void psym_merged_functions_free(struct psym_merged_functions *merged);
#define AUTO_MERGED_FUNCTIONS CLEANUP(psym_merged_functions_free) struct psym_merged_functions

struct psym_merged_thread {
	const char *comm;
	uint32_t comm_number;
	int32_t pid, tid;
};

// A thread that was renamed counts as two.
struct psym_merged_threads {
	VECTOR(struct psym_merged_thread) items;
	VECTOR(const char *) comms;
	uint32_t *by_context;
};

// As for functions.
MUST_CHECK bool psym_merged_threads_init(struct psym_merged_threads *merged,
					 const struct psym_profile *profile);
void psym_merged_threads_free(struct psym_merged_threads *merged);
#define AUTO_MERGED_THREADS CLEANUP(psym_merged_threads_free) struct psym_merged_threads

// A tag for psym_path_query, with the merged threads as its context. A path's `group` becomes the
// number of its thread's name, and its `leaf` that of the thread.
bool psym_merged_threads_tag(void *merged, const struct psym_profile_row *row,
			     struct psym_path *path);

// A thread's name as the root of its stacks.
static inline const char *comm_as_root(const char *comm)
{
	return *comm ? comm : PSYM_UNKNOWN;
}
