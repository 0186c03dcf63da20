// One event's stacks as sorted sequences of a view's own keys, with equal ones added up.
//
// This is the call tree in preorder: each path shares `shared` nodes with the one before it, and
// opens a node for each further key.
#pragma once

#include "output/merged/merged.h"

struct psym_path_options {
	uint32_t event;

	// What a key stands for: a location, or else each of a location's sites.
	bool by_location;

	// If not NULL, a site's key is that of its label in this array.
	const uint32_t *label_keys;

	bool by_thread; // the last key is the thread's id
	bool two_sides; // the inputs after the first are weighed apart
};

struct psym_path {
	const uint32_t *keys; // outermost first
	uint32_t length, shared;
	struct psym_weight sides[2];
};

// All zeros is an empty list.
struct psym_paths {
	VECTOR(struct psym_path) items;
	uint32_t longest;
	uint32_t *keys;
};

// False without memory. `paths` starts empty, and must be freed in either case.
MUST_CHECK bool psym_merged_paths_build(struct psym_paths *paths, const struct psym_merged *merged,
					const struct psym_path_options *options);
void psym_merged_paths_free(struct psym_paths *paths);
#define AUTO_PATHS CLEANUP(psym_merged_paths_free) struct psym_paths
