// Lays out a call graph as the lines of a tree.
#include "tui/tree.h"

// Of a tree's weight. It bounds the number of branches, and so the depth of the recursion here.
#define LEAST_SHARE 0.005

enum choice { CLOSED = 1, OPEN, OPEN_DEEP };
enum { LEVEL_WIDTH = 2, LEAST_NAME_WIDTH = 32 };

void tui_folds_reset(struct tui_folds *folds, bool all_open)
{
	psym_table_free(&folds->choices);
	*folds = (struct tui_folds){ .all_open = all_open };
}

bool tui_fold_set(struct tui_folds *folds, uint64_t id, bool open, bool deep)
{
	return psym_table_set_number(&folds->choices, id, !open ? CLOSED : deep ? OPEN_DEEP : OPEN);
}

bool tui_fold_is_open(const struct tui_folds *folds, uint64_t id, bool *deep)
{
	uint64_t choice = table_number(&folds->choices, id);
	*deep |= choice == OPEN_DEEP;
	return choice ? choice != CLOSED : *deep;
}

struct builder {
	const struct tui_view *view;
	const struct tui_folds *folds;
	struct psym_graph graph;
	struct tui_tree *tree;
	bool skips_first;
};

// Adds a node's links, or only its first if that closes it. `line` is left as the last of them.
static bool add_links(struct builder *builder, const struct psym_graph_node *node,
		      struct tui_tree_line *line, bool *deep)
{
	line->period = node->total.period;
	line->starts_node = true;
	for (uint32_t i = 0; i < node->link_count && line->is_open; i++) {
		line->label = builder->graph.links.data[node->first_link + i];
		line->id = hash_add(line->id, view_label_id(builder->view, line->label));
		if (line->is_branch && (node->link_count > 1 || node->child_count)) {
			line->fold_id = line->id;
			line->is_open = tui_fold_is_open(builder->folds, line->id, deep);
		}
		if (builder->skips_first) {
			builder->skips_first = false;
			continue;
		}
		if (!vector_push(&builder->tree->lines, *line))
			return false;
		line->starts_node = line->is_branch = false;
	}
	return true;
}

// An only child goes on in its parent's column, so that deep stacks do not run off the screen.
static bool add_children(struct builder *builder, const struct psym_graph_node *node,
			 struct tui_tree_line line, bool deep)
{
	const struct psym_graph_node *nodes = builder->graph.nodes.data;
	while (line.is_open && node->child_count == 1) {
		node = &nodes[node->first_child];
		if (!add_links(builder, node, &line, &deep))
			return false;
	}
	for (uint32_t i = 0; line.is_open && i < node->child_count; i++) {
		const struct psym_graph_node *child = &nodes[node->first_child + i];
		struct tui_tree_line branch = { .id = line.id,
						.guides = line.guides << 1 |
							  (i + 1 < node->child_count),
						.depth = line.depth + 1,
						.is_branch = true,
						.is_open = true };
		bool branch_is_deep = deep;
		if (!add_links(builder, child, &branch, &branch_is_deep) ||
		    !add_children(builder, child, branch, branch_is_deep))
			return false;
	}
	return true;
}

struct tui_tree *tui_tree_create(const struct tui_view *view, const struct tui_folds *folds,
				 const struct tui_tree_root *root)
{
	struct builder builder = { view, folds, .tree = calloc(1, sizeof(struct tui_tree)),
				   .skips_first = root->is_shown };
	struct tui_tree_query query = root->query;
	query.least_share = LEAST_SHARE;
	bool ok = builder.tree && tui_view_tree(view, &query, &builder.graph) &&
		  add_children(&builder, builder.graph.nodes.data,
			       (struct tui_tree_line){ .id = root->id, .is_open = true },
			       root->deep);
	psym_graph_free(&builder.graph);
	if (!ok)
		tui_tree_destroy(take_ptr(builder.tree));
	return builder.tree;
}

void tui_tree_destroy(struct tui_tree *tree)
{
	if (tree)
		vector_free(&tree->lines);
	free(tree);
}

void tui_tree_put_guides(struct tui_pen *pen, const struct tui_tree_line *line)
{
	// The outermost levels give way to the name, and a number says how many they are.
	int room = (pen_room(pen) - LEAST_NAME_WIDTH) / LEVEL_WIDTH - 1;
	uint32_t shown = (uint32_t)min_u64(line->depth, room < 2 ? 2 : min_u64((uint64_t)room, 60));
	for (uint32_t level = shown; level--;) {
		bool goes_on = line->guides >> level & 1;
		if (level + 1 == shown && shown < line->depth)
			tui_printf(pen, TUI_DIM, "%-2u", line->depth - shown + 1);
		else if (!level && line->is_branch)
			tui_put(pen, TUI_DIM, goes_on ? "├─" : "└─");
		else
			tui_put(pen, TUI_DIM, goes_on ? "│ " : "  ");
	}
	bool has_sign = line->is_branch && line->fold_id;
	tui_put(pen, has_sign ? TUI_BOLD : TUI_DIM,
		has_sign	? (line->is_open ? "- " : "+ ") :
		line->is_branch ? "─ " :
		line->depth	? "  " :
				  "");
}
