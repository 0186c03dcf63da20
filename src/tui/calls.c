// One function, with all its callers above it and all its callees below.
#include "tui/screen.h"

enum side { CALLER, CENTER, CALLEE };

struct entry {
	enum side side;
	uint32_t label;
	uint64_t period; // of the samples that have this call on their stack
	size_t last_path; // counted from 1, so that a stack counts once
};

struct calls {
	struct tui_screen screen;
	uint64_t id; // of the function
	uint64_t total, own; // its Children and Self
	VECTOR(struct entry) entries;
	struct tui_list list;

	// The selection, which stays when the entries change.
	enum side side;
	uint64_t selected_id;
	bool placed; // the list has been scrolled to it
};

// `places` has the place plus one of each label's entry on that side.
static bool count_call(struct calls *self, uint32_t *places, struct entry call)
{
	if (!places[call.label]) {
		if (!vector_push(&self->entries, (struct entry){ call.side, call.label }))
			return false;
		places[call.label] = (uint32_t)self->entries.count;
	}
	struct entry *entry = &self->entries.data[places[call.label] - 1];
	if (entry->last_path != call.last_path)
		entry->period = add_saturated(entry->period, call.period);
	entry->last_path = call.last_path;
	return true;
}

static bool count_calls(struct calls *self, const struct tui_view *view, uint32_t label)
{
	const struct psym_columns *columns = view_columns(view);
	size_t labels = columns->labels.items.count, number = 0;
	AUTO_FREE uint32_t *callers = calloc(2 * labels, sizeof(*callers));
	if (!callers)
		return false;
	uint32_t *callees = callers + labels;
	vector_for_each(path, &view_paths(view)->items) {
		uint64_t period = path->weight.period;
		bool is_own = columns->key_links.data[path->leaf] == label, holds = is_own;
		number++;
		for (uint32_t depth = 0; depth < path->length; depth++) {
			if (view_link(view, path, depth) != label)
				continue;
			holds = true;
			if (depth &&
			    !count_call(self, callers,
					(struct entry){ CALLER, view_link(view, path, depth - 1),
							period, number }))
				return false;
			if (depth + 1 < path->length &&
			    !count_call(self, callees,
					(struct entry){ CALLEE, view_link(view, path, depth + 1),
							period, number }))
				return false;
		}
		self->total = add_saturated(self->total, holds ? period : 0);
		self->own = add_saturated(self->own, is_own ? period : 0);
	}
	return vector_push(&self->entries, (struct entry){ CENTER, label, self->total });
}

// The heaviest lie nearest to the function.
static int compare_entries(const void *left, const void *right, void *labels)
{
	const struct entry *a = left, *b = right;
	if (a->side != b->side)
		return compare_u64(a->side, b->side);
	int order = compare_u64(b->period, a->period) ?:
			    psym_labels_compare(labels, a->label, b->label);
	return a->side == CALLER ? -order : order;
}

static void update(struct tui_screen *screen)
{
	struct calls *self = (struct calls *)screen;
	const struct tui_view *view = &screen->browser->view;
	uint32_t label = tui_view_find_label(view, self->id);
	size_t offset = self->list.cursor - self->list.top;
	self->entries.count = self->total = self->own = 0;
	screen->browser->failed |= label && !count_calls(self, view, label);
	self->list.count = self->entries.count;
	if (!self->entries.count)
		return;
	qsort_r(self->entries.data, self->entries.count, sizeof(struct entry), compare_entries,
		(void *)&view_columns(view)->labels);
	size_t center = 0, selected = SIZE_MAX;
	for (size_t i = 0; i < self->entries.count; i++) {
		const struct entry *entry = &self->entries.data[i];
		center = entry->side == CENTER ? i : center;
		if (entry->side == self->side &&
		    view_label_id(view, entry->label) == self->selected_id)
			selected = i;
	}
	self->list.cursor = selected == SIZE_MAX ? center : selected;
	self->list.top = max_u64(self->list.cursor, offset) - offset;
}

static int bar_width(void)
{
	return COLS / 10;
}

static int object_width(void)
{
	return COLS / 6;
}

static void draw_entry(struct calls *self, const struct entry *entry, int y)
{
	struct tui_browser *browser = self->screen.browser;
	const struct tui_view *view = &browser->view;
	struct tui_pen pen = tui_line(y);
	tui_put(&pen, TUI_DIM,
		entry->side == CALLER ? " caller" :
		entry->side == CALLEE ? " callee" :
					"       ");
	tui_put_percent(&pen, entry->period, view_whole(view));
	double share = percent_of(entry->side == CENTER ? self->own : entry->period, self->total);
	tui_printf(&pen, TUI_PLAIN, "%7.1f%% ", share);
	struct tui_pen bar = pen_take(&pen, bar_width());
	if (entry->side == CENTER)
		tui_put(&bar, TUI_DIM, "self");
	else
		tui_put_bar(bar, share / 100);
	tui_put(&pen, TUI_DIM,
		entry->side == CALLER ? " ┌ " :
		entry->side == CALLEE ? "   └ " :
					" ▸ ");
	struct tui_pen name = pen_take(
		&pen, pen_room(&pen) > object_width() ? pen_room(&pen) - object_width() : 0);
	tui_put_label(browser, &name, entry->side == CENTER ? TUI_BOLD : TUI_PLAIN, entry->label);
	tui_printf(&pen, TUI_DIM, " %s",
		   function_object(view->profile, view_function(view, entry->label))->short_name);
}

static struct tui_area list_area(struct tui_area area)
{
	return (struct tui_area){ area.top + 1, area.height - 1 };
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct calls *self = (struct calls *)screen;
	struct tui_pen pen = tui_line(area.top);
	tui_printf(&pen, TUI_BOLD, "%15s%8s %*s Function", "Of all", "Of it", bar_width() + 2, "");
	pen.x = COLS - object_width();
	tui_put(&pen, TUI_BOLD, " Object");
	area = list_area(area);
	if (!self->entries.count)
		tui_put(&(struct tui_pen){ area.top + 1, 1, COLS }, TUI_DIM,
			"The function is not in view.");
	if (!self->placed)
		tui_list_center(&self->list, area.height);
	self->placed = true;
	tui_list_reveal(&self->list, area.height);
	for (size_t i = self->list.top; i < self->list.count && area.height-- > 0;
	     i++, area.top++) {
		draw_entry(self, &self->entries.data[i], area.top);
		if (i == self->list.cursor)
			tui_restyle(tui_line(area.top), TUI_SELECTED);
	}
}

static uint32_t function(const struct tui_screen *screen)
{
	const struct calls *self = (const struct calls *)screen;
	return self->entries.count ? self->entries.data[self->list.cursor].label : 0;
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	struct calls *self = (struct calls *)screen;
	const struct tui_view *view = &screen->browser->view;
	if (key.code == 'g' && self->entries.count) {
		tui_open_flame_graph(screen->browser, function(screen));
		return true;
	}
	if (tui_list_is_chosen(&self->list, key, list_area(area)) || key.code == KEY_RIGHT) {
		if (self->entries.count && view_label_id(view, function(screen)) != self->id)
			tui_open_calls(screen->browser, function(screen));
		else
			tui_open_actions(screen->browser);
		return true;
	}
	if (key.code == KEY_LEFT) {
		tui_pop_screen(screen->browser);
		return true;
	}
	if (!tui_list_key(&self->list, key, list_area(area)) || !self->entries.count)
		return false;
	self->side = self->entries.data[self->list.cursor].side;
	self->selected_id = view_label_id(view, function(screen));
	return true;
}

static void destroy(struct tui_screen *screen)
{
	vector_free(&((struct calls *)screen)->entries);
}

void tui_open_calls(struct tui_browser *browser, uint32_t label)
{
	static const struct tui_screen_ops ops = {
		.update = update,
		.draw = draw,
		.key = on_key,
		.function = function,
		.hints =
			"Enter move along\ta annotate\tg flame\tT time\tI inlines\tt thread\tw why\t"
			"v whole name\tTab event",
		.destroy = destroy,
	};
	struct calls *self = tui_push_screen(browser, &ops, sizeof(*self));
	if (self)
		self->id = view_label_id(&browser->view, label);
}
