// Menus: what can be done with the selection, and the threads to zoom to.
#include <inttypes.h>

#include "base/table.h"
#include "tui/screen.h"

struct choice {
	char *text;
	int key; // that it stands for; 0 for a thread
	char *comm;
	int32_t tid;
};

struct menu {
	struct tui_screen screen;
	const char *title;
	VECTOR(struct choice) choices;
	struct tui_list list;
};

// The list's lines, within a frame in the middle of the area.
static struct tui_area list_area(const struct menu *self, struct tui_area area)
{
	int height =
		(int)min_u64(self->choices.count, area.height > 3 ? (uint64_t)area.height - 2 : 1);
	return (struct tui_area){ area.top + (area.height - height) / 2, height };
}

static struct tui_pen frame_line(int y, const char *left, const char *middle, const char *right)
{
	int width = COLS < 60 ? COLS : 60;
	struct tui_pen pen = { y, (COLS - width) / 2, (COLS + width) / 2 };
	tui_fill(pen, TUI_ACCENT, middle);
	tui_put(&pen, TUI_ACCENT, left);
	tui_put_right(&pen, TUI_ACCENT, right);
	return pen;
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct menu *self = (struct menu *)screen;
	area = list_area(self, area);
	tui_list_reveal(&self->list, area.height);
	struct tui_pen pen = frame_line(area.top - 1, "┌─ ", "─", "┐");
	tui_put_name(screen->browser, &pen, TUI_BOLD, self->title);
	tui_put(&pen, TUI_PLAIN, " ");
	frame_line(area.top + area.height, "└", "─", "┘");
	for (size_t i = self->list.top; i < self->list.count && area.height-- > 0;
	     i++, area.top++) {
		const struct choice *choice = &self->choices.data[i];
		struct tui_pen line = pen = frame_line(area.top, "│", " ", "│");
		if (choice->key)
			tui_printf(&pen, TUI_ACCENT, " %c ", choice->key);
		tui_printf(&pen, TUI_PLAIN, " %s", choice->text);
		if (i == self->list.cursor)
			tui_restyle(line, TUI_SELECTED);
	}
}

static void choose(struct menu *self, const struct choice *choice)
{
	struct tui_browser *browser = self->screen.browser;
	int key = choice->key;
	if (!key)
		tui_zoom_to_thread(browser, choice->comm, choice->tid);
	tui_pop_screen(browser);
	if (key)
		tui_press(browser, (struct tui_key){ key });
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	struct menu *self = (struct menu *)screen;
	area = list_area(self, area);
	bool is_inside = key.y >= area.top && key.y < area.top + area.height;
	if (key.code == KEY_LEFT || (key.code == TUI_KEY_PRESS && !is_inside)) {
		tui_pop_screen(screen->browser);
		return true;
	}
	bool moved = tui_list_key(&self->list, key, area);
	vector_for_each(choice, &self->choices) {
		bool is_selected = choice == &self->choices.data[self->list.cursor];
		if (key.code == choice->key ||
		    (is_selected &&
		     (key.code == '\n' || key.code == KEY_RIGHT || key.code == TUI_KEY_PRESS))) {
			choose(self, choice);
			return true;
		}
	}
	return moved;
}

static void destroy(struct tui_screen *screen)
{
	struct menu *self = (struct menu *)screen;
	vector_for_each(choice, &self->choices) {
		free(choice->text);
		free(choice->comm);
	}
	vector_free(&self->choices);
}

static struct menu *open_menu(struct tui_browser *browser, const char *title)
{
	static const struct tui_screen_ops ops = {
		.draw = draw,
		.key = on_key,
		.hints = "Enter choose\tEsc back",
		.is_modal = true,
		.is_overlay = true,
		.destroy = destroy,
	};
	struct menu *self = tui_push_screen(browser, &ops, sizeof(*self));
	if (self)
		self->title = title;
	return self;
}

// Consumes the choice's strings.
static void add(struct menu *self, struct choice choice)
{
	if (choice.text && (choice.key || choice.comm) && vector_push(&self->choices, choice)) {
		self->list.count++;
		return;
	}
	self->screen.browser->failed = true;
	free(choice.text);
	free(choice.comm);
}

static void offer(struct menu *self, int key, const char *text, const char *name)
{
	add(self, (struct choice){ psym_format("%s%s", text, name), key });
}

void tui_open_actions(struct tui_browser *browser)
{
	const struct tui_view *view = &browser->view;
	const struct tui_screen *below = top_screen(browser);
	uint32_t label = selected_function(below);
	int32_t tid;
	const char *thread = below->ops->thread ? below->ops->thread(below, &tid) : NULL;
	struct menu *self = open_menu(browser, "Go on");
	if (!self)
		return;
	if (label)
		offer(self, 'a', "Annotate", "");
	if (label && view_has_stacks(view))
		offer(self, 'c', "All its callers and callees", "");
	if (view_has_stacks(view))
		offer(self, 'g', "Flame graph", "");
	if (view->zoom.comm || thread)
		offer(self, 't', view->zoom.comm ? "Zoom out of thread " : "Zoom into thread ",
		      view->zoom.comm ?: thread);
	offer(self, 'p', "Pick a thread", "");
	if (view->zoom.object || label)
		offer(self, 'd', view->zoom.object ? "Zoom out of " : "Zoom into ",
		      view->zoom.object ?:
					  function_object(view->profile, view_function(view, label))
				      ->short_name);
	offer(self, 'k', view->zoom.kernel ? "Zoom out of the kernel" : "Zoom into the kernel", "");
	offer(self, 'T', "Choose a range of time", "");
	if (label)
		offer(self, 'v', "Its whole name", "");
	offer(self, 'w', "Why names or callers are missing", "");
}

struct thread_weight {
	uint64_t period;
	int32_t tid;
	const char *name;
};

static int heaviest_first(const void *left, const void *right)
{
	const struct thread_weight *a = left, *b = right;
	return compare_u64(b->period, a->period) ?: compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

void tui_open_threads(struct tui_browser *browser)
{
	const struct tui_view *view = &browser->view;
	struct psym_selection all = view->selection;
	all.tid = PSYM_ANY;
	all.comm = NULL;
	AUTO_VECTOR(struct thread_weight) threads = { 0 };
	CLEANUP(psym_table_free) struct psym_table places = { 0 }; // from a tid, plus one
	selection_for_each(row, view->profile, &all)
	{
		const struct psym_profile_context *context = row_context(view->profile, row);
		uint64_t place = table_number(&places, (uint32_t)context->tid);
		if (!place &&
		    (!vector_push(&threads, (struct thread_weight){ .tid = context->tid }) ||
		     !psym_table_set_number(&places, (uint32_t)context->tid,
					    place = threads.count))) {
			browser->failed = true;
			return;
		}
		struct thread_weight *thread = &threads.data[place - 1];
		thread->period = add_saturated(thread->period,
					       selection_weight(view->profile, &all, row).period);
		thread->name = context->thread_name;
	}
	struct menu *self = threads.count ? open_menu(browser, "Threads") : NULL;
	if (!self)
		return;
	qsort(threads.data, threads.count, sizeof(*threads.data), heaviest_first);
	vector_for_each(thread, &threads)
		add(self,
		    (struct choice){ psym_format("%6.2f%% %8" PRId32 "  %s",
						 percent_of(thread->period, view->total.period),
						 thread->tid, thread->name),
				     0, strdup(thread->name), thread->tid });
}
