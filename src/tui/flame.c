// A flame graph of what is in view. It hangs from the top, where a terminal's scrolling starts.
//
// Only what is at least half a column wide is asked of the profile, so zooming asks again.
#include <limits.h>

#include "base/hash.h"
#include "output/names.h"
#include "tui/screen.h"

#define NO_BOX SIZE_MAX

struct box {
	uint64_t id; // a hash of the calls that lead to it
	uint64_t period;
	size_t parent;
	uint32_t label; // 0 for the one that stands for all
	int depth, start, end; // its line and its columns
};

struct flame {
	struct tui_screen screen;
	uint64_t root_id; // of the function that the graph starts at, or 0
	VECTOR(uint64_t) zoomed; // the ids of the calls that lead to the box that fills the width
	bool callers; // the direction that they were taken in
	char *search; // or NULL
	uint64_t matched; // the period of the stacks that hold it

	VECTOR(struct box) boxes; // in preorder
	int width; // that they were laid out for
	size_t selected;
	uint64_t selected_id;
	int top; // the first depth in sight
};

// A node of the graph that waits for its boxes.
struct task {
	uint32_t node;
	size_t parent;
	uint64_t before; // the weight to its left
};

struct layout {
	struct flame *flame;
	const struct tui_view *view;
	struct psym_graph graph;
	VECTOR(struct task) tasks;
};

static bool add_box(struct layout *layout, size_t parent, struct box box)
{
	struct flame *self = layout->flame;
	const struct box *above = parent == NO_BOX ? NULL : &self->boxes.data[parent];
	box.parent = parent;
	box.depth = above ? above->depth + 1 : 0;
	box.id = hash_add(above ? above->id : 1, view_label_id(layout->view, box.label));
	return vector_push(&self->boxes, box);
}

static uint32_t first_link(const struct layout *layout, uint32_t node)
{
	return layout->graph.links.data[layout->graph.nodes.data[node].first_link];
}

static int last_name_first(const void *a, const void *b, void *context)
{
	const struct layout *layout = context;
	return psym_labels_compare(&view_columns(layout->view)->labels,
				   first_link(layout, ((const struct task *)b)->node),
				   first_link(layout, ((const struct task *)a)->node));
}

// Children stand in the order of their names, so that a live graph does not reshuffle.
static bool queue_children(struct layout *layout, struct task task)
{
	const struct psym_graph_node *node = &layout->graph.nodes.data[task.node];
	size_t first = layout->tasks.count;
	for (uint32_t i = 0; i < node->child_count; i++)
		if (!vector_push(&layout->tasks, (struct task){ node->first_child + i,
								layout->flame->boxes.count - 1 }))
			return false;
	if (node->child_count)
		qsort_r(layout->tasks.data + first, node->child_count, sizeof(struct task),
			last_name_first, layout);
	for (size_t i = layout->tasks.count; i-- > first;) {
		layout->tasks.data[i].before = task.before;
		task.before += layout->graph.nodes.data[layout->tasks.data[i].node].total.period;
	}
	return true;
}

static int column_of(const struct layout *layout, uint64_t period)
{
	return (int)(percent_of(period, layout->graph.nodes.data->total.period) / 100 *
			     layout->flame->width +
		     0.5);
}

static bool lay_out_nodes(struct layout *layout)
{
	bool ok = queue_children(layout, (struct task){ 0 });
	while (ok && layout->tasks.count) {
		struct task task = layout->tasks.data[--layout->tasks.count];
		const struct psym_graph_node *node = &layout->graph.nodes.data[task.node];
		struct box box = { .period = node->total.period,
				   .start = column_of(layout, task.before),
				   .end = column_of(layout, task.before + node->total.period) };
		if (box.start == box.end)
			continue;
		for (uint32_t i = 0; ok && i < node->link_count; i++) {
			box.label = layout->graph.links.data[node->first_link + i];
			ok = add_box(layout, i ? layout->flame->boxes.count - 1 : task.parent, box);
		}
		ok = ok && queue_children(layout, task);
	}
	return ok;
}

static bool lay_out(struct layout *layout)
{
	struct flame *self = layout->flame;
	AUTO_VECTOR(uint32_t) through = { 0 };
	vector_for_each(id, &self->zoomed)
		if (!vector_push(&through, tui_view_find_label(layout->view, *id)))
			return false;
	uint32_t root =
		self->root_id ? tui_view_find_label(layout->view, self->root_id) ?: PSYM_NO_ID : 0;
	const struct tui_tree_query query = { .label = root,
					      .through = through.data,
					      .through_count = through.count,
					      .least_share = 0.5 / self->width };
	if (!tui_view_tree(layout->view, &query, &layout->graph))
		return false;
	// The calls above the zoomed box fill the width too, but weigh only what it does.
	struct box wide = { .period = layout->graph.nodes.data->total.period, .end = self->width };
	bool ok = add_box(layout, NO_BOX, wide);
	for (size_t i = 0; ok && wide.period && i + 1 < through.count; i++) {
		wide.label = through.data[i];
		ok = add_box(layout, self->boxes.count - 1, wide);
	}
	return ok && lay_out_nodes(layout);
}

static bool matches(const struct flame *self, uint32_t label)
{
	return self->search && label &&
	       strcasestr(view_label(&self->screen.browser->view, label)->text, self->search);
}

static bool weigh_matches(struct flame *self)
{
	enum { UNKNOWN, NO, YES };
	const struct tui_view *view = &self->screen.browser->view;
	self->matched = 0;
	if (!self->search)
		return true;
	AUTO_FREE char *known = calloc(view_columns(view)->labels.items.count, 1);
	if (!known)
		return false;
	vector_for_each(path, &view_paths(view)->items) {
		bool holds = false;
		for (uint32_t depth = 0; !holds && depth < path->length; depth++) {
			uint32_t label = view_link(view, path, depth);
			if (known[label] == UNKNOWN)
				known[label] = matches(self, label) ? YES : NO;
			holds = known[label] == YES;
		}
		self->matched = add_saturated(self->matched, holds ? path->weight.period : 0);
	}
	return true;
}

static void update(struct tui_screen *screen)
{
	struct flame *self = (struct flame *)screen;
	struct layout layout = { self, &screen->browser->view };
	if (self->callers != layout.view->zoom.callers)
		self->zoomed.count = 0;
	self->callers = layout.view->zoom.callers;
	self->width = COLS;
	self->boxes.count = self->selected = 0;
	screen->browser->failed |= !lay_out(&layout) || !weigh_matches(self);
	psym_graph_free(&layout.graph);
	vector_free(&layout.tasks);
	for (size_t i = 0; i < self->boxes.count; i++)
		if (self->boxes.data[i].id == self->selected_id)
			self->selected = i;
}

static enum tui_style style_of(const struct flame *self, const struct box *box)
{
	const struct tui_view *view = &self->screen.browser->view;
	if (box == &self->boxes.data[self->selected])
		return TUI_SELECTED;
	if (matches(self, box->label))
		return TUI_MATCH;
	if (!box->label || box->depth < (int)self->zoomed.count)
		return TUI_BAR;
	static const enum tui_style kinds[PSYM_FUNCTION_KIND_COUNT] = {
		[PSYM_FUNCTION_USER] = TUI_BOX_USER,
		[PSYM_FUNCTION_JIT] = TUI_BOX_JIT,
		[PSYM_FUNCTION_KERNEL] = TUI_BOX_KERNEL,
		[PSYM_FUNCTION_MODULE] = TUI_BOX_KERNEL,
		[PSYM_FUNCTION_BPF] = TUI_BOX_KERNEL,
		[PSYM_FUNCTION_INLINED] = TUI_BOX_INLINED,
		[PSYM_FUNCTION_BLOCKED] = TUI_BOX_WAITING,
		[PSYM_FUNCTION_PREEMPTED] = TUI_BOX_WAITING,
	};
	const struct psym_profile_function *function = view_function(view, box->label);
	enum tui_style first = function_has_name(function) ? kinds[function->kind] : TUI_PLAIN;
	return (first ?: TUI_BOX_UNNAMED) + view_label_id(view, box->label) % TUI_SHADES;
}

static void draw_box(struct flame *self, const struct box *box, int y)
{
	enum { LEAST_NAMED_WIDTH = 3 };
	struct tui_browser *browser = self->screen.browser;
	enum tui_style style = style_of(self, box);
	struct tui_pen pen = { y, box->start, box->end };
	tui_fill(pen, style, " ");
	tui_put(&pen, style, "▏");
	if (pen_room(&pen) < LEAST_NAMED_WIDTH)
		return;
	if (!box->label) {
		tui_put(&pen, style, "all");
		return;
	}
	const struct psym_label *label = view_label(&browser->view, box->label);
	tui_put(&pen, style, label->uncertain ? "? " : "");
	tui_put_name(browser, &pen, style,
		     label->nameless ? view_function(&browser->view, box->label)->name :
				       label->text);
}

static void draw_heading(struct flame *self, int y)
{
	const struct tui_view *view = &self->screen.browser->view;
	const struct box *box = &self->boxes.data[self->selected];
	struct tui_pen pen = { y, 1, COLS - 1 };
	tui_printf(&pen, TUI_BOLD, "%.2f%%", percent_of(box->period, view_whole(view)));
	tui_put(&pen, TUI_DIM, " of all");
	if (self->zoomed.count || self->root_id)
		tui_printf(&pen, TUI_DIM, ", %.2f%% of the width",
			   percent_of(box->period, self->boxes.data->period));
	if (self->search)
		tui_printf(&pen, TUI_NOTICE, "   /%s is in %.2f%% (n for the next)", self->search,
			   percent_of(self->matched, view_whole(view)));
}

// A runtime may start every stack with more calls than the screen has lines.
static void skip_trunk(struct flame *self, int most)
{
	int trunk = 0;
	vector_for_each(box, &self->boxes)
		if (box->end - box->start == self->width && box->depth > most) {
			trunk = box->depth;
			self->selected = (size_t)(box - self->boxes.data);
		}
	self->selected_id = self->boxes.data[self->selected].id;
	self->top = trunk > 2 ? trunk - 2 : 0;
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct flame *self = (struct flame *)screen;
	if (self->width != COLS)
		update(screen);
	if (!self->boxes.count)
		return;
	if (!self->selected_id)
		skip_trunk(self, area.height / 2);
	draw_heading(self, area.top);
	int height = area.height - 1, depth = self->boxes.data[self->selected].depth;
	int margin = height / 3; // what the selected box calls is worth seeing too
	if (depth < self->top)
		self->top = depth;
	if (depth + margin >= self->top + height)
		self->top = depth + margin - height + 1;
	vector_for_each(box, &self->boxes)
		if (box->depth >= self->top && box->depth < self->top + height)
			draw_box(self, box, area.top + 1 + box->depth - self->top);
}

static void select_box(struct flame *self, size_t place)
{
	if (place == NO_BOX)
		return;
	self->selected = place;
	self->selected_id = self->boxes.data[place].id;
}

static size_t widest_child(const struct flame *self, size_t parent)
{
	const struct box *boxes = self->boxes.data;
	size_t widest = NO_BOX;
	for (size_t i = parent + 1; i < self->boxes.count && boxes[i].depth > boxes[parent].depth;
	     i++)
		if (boxes[i].parent == parent &&
		    (widest == NO_BOX || boxes[i].period > boxes[widest].period))
			widest = i;
	return widest;
}

// Boxes of one depth come from left to right.
static size_t neighbour(const struct flame *self, int direction)
{
	for (size_t i = self->selected + (size_t)direction; i < self->boxes.count;
	     i += (size_t)direction)
		if (self->boxes.data[i].depth == self->boxes.data[self->selected].depth)
			return i;
	return NO_BOX;
}

static size_t box_at(const struct flame *self, int depth, int x)
{
	for (size_t i = 0; i < self->boxes.count; i++) {
		const struct box *box = &self->boxes.data[i];
		if (box->depth == depth && x >= box->start && x < box->end)
			return i;
	}
	return NO_BOX;
}

static void move_in_depth(struct flame *self, int motion)
{
	for (size_t next = self->selected; motion && next != NO_BOX;
	     motion += motion < 0 ? 1 : -1) {
		next = motion < 0 ? self->boxes.data[next].parent : widest_child(self, next);
		select_box(self, next);
	}
}

static void zoom_to_selection(struct flame *self)
{
	const struct box *box = &self->boxes.data[self->selected];
	size_t depth = (size_t)box->depth;
	self->zoomed.count = 0;
	if (!vector_reserve(&self->zoomed, depth)) {
		self->screen.browser->failed = true;
		return;
	}
	self->zoomed.count = depth;
	self->top = box->depth > 2 ? box->depth - 2 : 0;
	for (; box->depth; box = &self->boxes.data[box->parent])
		self->zoomed.data[box->depth - 1] =
			view_label_id(&self->screen.browser->view, box->label);
	update(&self->screen);
}

static void select_next_match(struct flame *self)
{
	for (size_t step = 1; step <= self->boxes.count; step++) {
		size_t place = (self->selected + step) % self->boxes.count;
		if (matches(self, self->boxes.data[place].label)) {
			select_box(self, place);
			return;
		}
	}
	tui_notify(self->screen.browser, "No box at this zoom matches.");
}

static void on_search(struct tui_screen *screen, const char *text,
		      __attribute__((unused)) bool done)
{
	struct flame *self = (struct flame *)screen;
	free(self->search);
	self->search = *text ? strdup(text) : NULL;
	screen->browser->failed |= (*text && !self->search) || !weigh_matches(self);
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	struct flame *self = (struct flame *)screen;
	int motion = tui_key_motion(key.code, area.height / 2);
	if (motion) {
		move_in_depth(self, motion);
	} else if (key.code == KEY_LEFT || key.code == KEY_RIGHT) {
		select_box(self, neighbour(self, key.code == KEY_LEFT ? -1 : 1));
	} else if (key.code == TUI_KEY_PRESS && key.y > area.top &&
		   key.y < area.top + area.height) {
		size_t place = box_at(self, self->top + key.y - area.top - 1, key.x);
		if (place == self->selected)
			zoom_to_selection(self);
		else
			select_box(self, place);
	} else if (key.code == '\n') {
		zoom_to_selection(self);
	} else if (key.code == TUI_KEY_ESCAPE && self->search) {
		on_search(screen, "", true);
	} else if (key.code == TUI_KEY_ESCAPE && self->zoomed.count) {
		self->zoomed.count = self->top = 0;
		update(screen);
	} else if (key.code == '/') {
		tui_ask(screen->browser, "Mark functions with: ", on_search);
	} else if (key.code == 'n' && self->search) {
		select_next_match(self);
	} else {
		return key.code == 'g';
	}
	return true;
}

static uint32_t function(const struct tui_screen *screen)
{
	const struct flame *self = (const struct flame *)screen;
	return self->boxes.count ? self->boxes.data[self->selected].label : 0;
}

static void destroy(struct tui_screen *screen)
{
	struct flame *self = (struct flame *)screen;
	vector_free(&self->zoomed);
	vector_free(&self->boxes);
	free(self->search);
}

void tui_open_flame_graph(struct tui_browser *browser, uint32_t label)
{
	static const struct tui_screen_ops ops = {
		.update = update,
		.draw = draw,
		.key = on_key,
		.function = function,
		.hints = "Enter zoom\tEsc out\t/ search\ta annotate\tc calls\tr reverse\tT time\t"
			 "I inlines\tt thread\tw why\tv whole name\tTab event",
		.destroy = destroy,
	};
	struct flame *self = tui_push_screen(browser, &ops, sizeof(*self));
	if (self && label)
		self->root_id = view_label_id(&browser->view, label);
}
