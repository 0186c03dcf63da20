// The call tree of a selection, as a sorted array of its distinct stacks.
//
// A query gives each site a key, and sites with one key are one node. In the order of their keys,
// the paths are the tree in preorder: each shares `shared` nodes with the one before it, and opens
// a node for each further key.
//
//	path            shared        main
//	main            0             |-- parse
//	main parse lex  1             |   |-- lex
//	main parse new  2             |   `-- new
//	main run        1             `-- run
//
// So a subtree is a range of paths and a depth, and the tree needs no nodes. Paths point into the
// profile's stacks, and copy one only if sites are left out of its middle.
#pragma once

#include "model/selection.h"

// As a key: the site is left out.
#define PSYM_SKIP PSYM_NO_ID

struct psym_path {
	const uint32_t *sites; // outermost first; they stand for any sites with the same keys
	uint32_t length, shared;
	uint32_t group; // sorts before the keys; paths of different groups share nothing
	uint32_t leaf; // sorts after them, and keeps paths with the same keys apart
	union {
		struct psym_weight weight;
		uint32_t row; // with `with_rows`: one of its rows, by its place in the event
	};
};

struct psym_path_query {
	const struct psym_selection *selection;
	const uint32_t *keys; // by site

	// If set, it may give a row's path a `group` and a `leaf`, such as its thread, or a
	// `length` of 0. False leaves the row out.
	bool (*tag)(void *context, const struct psym_profile_row *row, struct psym_path *path);
	void *context;

	bool with_rows; // a path knows its rows in place of their weight
	bool unsorted; // quicker: paths come in any order, may repeat, and share nothing
};

struct psym_paths {
	VECTOR(struct psym_path) items;
	const uint32_t *keys; // the query's; borrowed
	uint32_t longest;
	struct psym_weight *before; // see psym_paths_sum()
	uint32_t *next_rows; // with `with_rows`: by row, the next of its path's, in a circle
	struct psym_arena copies;
};

// False without memory. `paths` must be freed in either case, and the profile must outlive it.
MUST_CHECK bool psym_paths_init(struct psym_paths *paths, const struct psym_profile *profile,
				const struct psym_path_query *query);
void psym_paths_free(struct psym_paths *paths);
#define AUTO_PATHS CLEANUP(psym_paths_free) struct psym_paths

// Prepares for paths_weight(). False without memory.
MUST_CHECK bool psym_paths_sum(struct psym_paths *paths);

static inline struct psym_weight paths_weight(const struct psym_paths *paths, uint32_t first,
					      uint32_t end)
{
	return weight_minus(paths->before[end], paths->before[first]);
}

static inline uint32_t path_key(const struct psym_paths *paths, const struct psym_path *path,
				uint32_t depth)
{
	return paths->keys[path->sites[depth]];
}

// For a loop over the paths, whose sites lie all over the profile: fetches those of one to come.
static inline __attribute__((always_inline)) void paths_prefetch(const struct psym_paths *paths,
								 const struct psym_path *path)
{
	enum { AHEAD = 8 };
	if (path + AHEAD < paths->items.data + paths->items.count) {
		__builtin_prefetch(path[AHEAD].sites);
		__builtin_prefetch(path[AHEAD].sites + path[AHEAD].length);
	}
}

// Numbers the ids below `count` from 0 up, in the order of `compare`, with one number for those
// that compare equal. That makes keys which do not depend on the workers. `ranks` gets the number
// of each id, and `examples`, unless it is NULL, an id for each number. Returns how many numbers
// there are, or PSYM_NO_ID without memory.
uint32_t psym_rank_ids(uint32_t count, int (*compare)(uint32_t a, uint32_t b, void *context),
		       void *context, uint32_t *ranks, uint32_t *examples);
