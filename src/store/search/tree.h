// A folder that may hold a file anywhere below it. It is listed when a name is first sought in it,
// and its files are opened only when a build id is. Thread-safe.
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"
#include "base/once.h"
#include "base/vector.h"

struct psym_tree_index {
	struct psym_once once;
	VECTOR(struct psym_tree_file {
		uint64_t key;
		const char *path;
	}) files; // by key
};

struct psym_tree {
	const char *root; // borrowed, like `diag`
	const struct psym_diag *diag;
	struct psym_tree_index by_name, by_id;
	struct psym_arena paths;
};

// `root` has no final slash, so "" is the root of all.
static inline struct psym_tree tree_at(const char *root, const struct psym_diag *diag)
{
	return (struct psym_tree){ .root = root, .diag = diag };
}

typedef bool psym_tree_visit(void *context, const char *path);

// Each offers the likely files in a fixed order, until `visit` returns true. Names are compared as
// the kernel compares modules, so '-' is '_', and without a final .debug, .gz, .xz or .zst.
bool psym_tree_by_name(struct psym_tree *tree, const char *name, psym_tree_visit *visit,
		       void *context);
bool psym_tree_by_id(struct psym_tree *tree, const struct psym_build_id *id, psym_tree_visit *visit,
		     void *context);

void psym_tree_free(struct psym_tree *tree);
