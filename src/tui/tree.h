// A call tree as lines, as far as it is open.
//
//	 60.00%  ├─- parse              a node, which the user can open and close
//	         │   next_token         all its samples go on here, so that is the same node
//	 40.00%  │ ├─+ lex
//	 20.00%  │ └── intern
//	 30.00%  └─+ run
#pragma once

#include "base/table.h"
#include "tui/draw.h"
#include "tui/view.h"

// What the user has opened and closed, by id. All zeros has everything closed.
struct tui_folds {
	struct psym_table choices;
	bool all_open;
};

// Also frees it.
void tui_folds_reset(struct tui_folds *folds, bool all_open);

// `deep` also opens all that lies below. False without memory.
MUST_CHECK bool tui_fold_set(struct tui_folds *folds, uint64_t id, bool open, bool deep);

// `*deep` comes from above, and is changed to what goes on below.
bool tui_fold_is_open(const struct tui_folds *folds, uint64_t id, bool *deep);

struct tui_tree_line {
	uint64_t id; // a hash of the calls that lead to it
	uint64_t fold_id; // of the line that opens and closes this one's node, or 0
	uint64_t period;
	uint64_t guides; // bit N is set if a line goes down N levels further out
	uint32_t label;
	uint32_t depth;
	bool starts_node, is_branch, is_open;
};

struct tui_tree {
	VECTOR(struct tui_tree_line) lines;
};

struct tui_tree_root {
	struct tui_tree_query query;
	uint64_t id;
	bool deep;
	bool is_shown; // the tree's first function stands above it already
};

// NULL without memory.
struct tui_tree *tui_tree_create(const struct tui_view *view, const struct tui_folds *folds,
				 const struct tui_tree_root *root);
void tui_tree_destroy(struct tui_tree *tree);

// What comes before a line's name.
void tui_tree_put_guides(struct tui_pen *pen, const struct tui_tree_line *line);
