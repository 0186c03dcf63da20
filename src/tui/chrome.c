// What stands around every screen.
//
//	perf.data  cycles  12K samples  thread worker        the title, with what is zoomed to
//	▂▃▅▇█▇▅▃▂▁▁▂▃▅▇█▇▅▃▂  1.2–1.8 s                      the strip of time
//	...                                                  the screen
//	parse_line  /usr/bin/app                             the status: a prompt, a notice, the
// selection 	a annotate  c calls  ...                             the main keys
#include <inttypes.h>

#include "tui/screen.h"

enum { STRIP_LINE = 1, STRIP_LABEL_WIDTH = 18, FIRST_RANGE_PARTS = 10 };

static bool has_strip(const struct tui_browser *browser)
{
	return browser->live || browser->view.timeline.count > 1;
}

struct tui_area tui_screen_area(const struct tui_browser *browser)
{
	int top = STRIP_LINE + has_strip(browser), height = LINES - 2 - top;
	return (struct tui_area){ top, height > 0 ? height : 0 };
}

static void put_count(struct tui_pen *pen, uint64_t count)
{
	if (count >= 1000000)
		tui_printf(pen, TUI_BAR, "%.1fM samples", (double)count / 1e6);
	else if (count >= 10000)
		tui_printf(pen, TUI_BAR, "%" PRIu64 "K samples", count / 1000);
	else
		tui_printf(pen, TUI_BAR, "%" PRIu64 " sample%s", count, count == 1 ? "" : "s");
}

// Tab passes over events without samples, so they are not counted.
static void put_event(struct tui_pen *pen, const struct tui_view *view)
{
	const struct psym_profile_event *shown = &view->profile->events.data[view->zoom.event];
	size_t count = 0, place = 0;
	vector_for_each(event, &view->profile->events) {
		count += event->rows.count || event == shown;
		place = event == shown ? count : place;
	}
	tui_printf(pen, TUI_BAR, " · %s", shown->name);
	if (count > 1)
		tui_printf(pen, TUI_BAR, " (%zu of %zu)", place, count);
}

static void put_zoom(struct tui_pen *pen, const struct tui_view *view)
{
	const struct tui_zoom *zoom = &view->zoom;
	if (zoom->comm)
		tui_printf(pen, TUI_BAR_BOLD, " ▸ %s", zoom->comm);
	if (zoom->tid != PSYM_ANY)
		tui_printf(pen, TUI_BAR_BOLD, " %" PRId32, zoom->tid);
	if (zoom->object || zoom->kernel)
		tui_printf(pen, TUI_BAR_BOLD, " ▸ %s", zoom->object ? zoom->object : "kernel");
}

static void draw_title(struct tui_browser *browser)
{
	const struct tui_view *view = &browser->view;
	const struct psym_profile *profile = view->profile;
	struct tui_pen pen = tui_line(0);
	tui_fill(pen, TUI_BAR, " ");
	tui_put_right(&pen, TUI_BAR, " ");
	if (view_has_stacks(view))
		tui_put_right(&pen, TUI_BAR, view->zoom.callers ? " callers" : " callees");
	if (view_has_stacks(view) && !view->zoom.inlines)
		tui_put_right(&pen, TUI_BAR, " no inlines ·");
	if (view->zoom.relative)
		tui_put_right(&pen, TUI_BAR, " relative ·");
	if (browser->live)
		tui_printf(&pen, TUI_BAR_BOLD, " %s",
			   browser->frozen		      ? "frozen" :
			   psym_live_has_ended(browser->live) ? "ended" :
								"live");
	else if (profile->inputs.count > 1)
		tui_printf(&pen, TUI_BAR_BOLD, " %zu recordings", profile->inputs.count);
	else
		tui_printf(&pen, TUI_BAR_BOLD, " %s", base_name(profile->inputs.data->path));
	put_event(&pen, view);
	tui_put(&pen, TUI_BAR, " · ");
	put_count(&pen, view->hist->members.data->total.samples);
	put_zoom(&pen, view);
}

// The strip

// A range of the timeline's quanta.
struct range {
	size_t first, end;
};

static struct tui_pen strip_pen(void)
{
	return (struct tui_pen){ STRIP_LINE, 1, COLS - STRIP_LABEL_WIDTH };
}

static struct range range_of_column(const struct tui_view *view, int x)
{
	struct tui_pen pen = strip_pen();
	size_t width = (size_t)pen_room(&pen) ?: 1, count = view->timeline.count;
	size_t column = x < pen.x ? 0 : min_u64((size_t)(x - pen.x), width - 1);
	size_t first = column * count / width;
	return (struct range){ first, max_u64(first + 1, (column + 1) * count / width) };
}

static struct range chosen_range(const struct tui_view *view)
{
	uint64_t quantum = view->profile->options.time_quantum, start = view->span.start;
	if (!view->zoom.until)
		return (struct range){ 0, view->timeline.count };
	return (struct range){ (max_u64(view->zoom.from, start) - start) / quantum,
			       (max_u64(view->zoom.until, start) - start) / quantum };
}

static void choose_range(struct tui_browser *browser, struct range range)
{
	struct tui_view *view = &browser->view;
	uint64_t quantum = view->profile->options.time_quantum;
	bool is_all = range.end - range.first >= view->timeline.count;
	view->zoom.from = is_all ? 0 : view->span.start + range.first * quantum;
	view->zoom.until = is_all ? 0 : view->span.start + range.end * quantum;
	browser->stale = true;
}

// Columns differ in how many quanta they cover, so each shows their mean.
static double column_height(const struct tui_view *view, int x)
{
	struct range range = range_of_column(view, x);
	double sum = 0;
	for (size_t i = range.first; i < range.end && i < view->timeline.count; i++)
		sum += (double)view->timeline.data[i].period;
	return sum / (double)(range.end - range.first);
}

static void put_range(struct tui_browser *browser, struct tui_pen *pen)
{
	const struct tui_view *view = &browser->view;
	uint64_t quantum = view->profile->options.time_quantum;
	double seconds = (double)quantum / 1e9;
	int digits = quantum >= 1000000000 ? 0 :
		     quantum >= 100000000  ? 1 :
		     quantum >= 10000000   ? 2 :
					     3;
	struct range range = chosen_range(view);
	double origin = browser->live ? (double)view->timeline.count : 0;
	if (!view->zoom.until)
		tui_printf(pen, TUI_DIM, " %s%.*f s", browser->live ? "last " : "all ", digits,
			   (double)range.end * seconds);
	else
		tui_printf(pen, TUI_NOTICE, " %.*f%s%.*f s", digits,
			   ((double)range.first - origin) * seconds, browser->live ? " to " : "–",
			   digits, ((double)range.end - origin) * seconds);
}

static void draw_strip(struct tui_browser *browser)
{
	static const char *const heights[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const struct tui_view *view = &browser->view;
	struct tui_pen pen = strip_pen();
	struct range chosen = chosen_range(view);
	double tallest = 0;
	for (int x = pen.x; x < pen.end; x++)
		tallest = column_height(view, x) > tallest ? column_height(view, x) : tallest;
	while (pen_room(&pen)) {
		struct range range = range_of_column(view, pen.x);
		double height = column_height(view, pen.x);
		bool in_range = view->zoom.until && range.end > chosen.first &&
				range.first < chosen.end;
		tui_put(&pen,
			in_range	 ? TUI_SELECTED :
			view->zoom.until ? TUI_DIM :
					   TUI_ACCENT,
			heights[height > 0 ? 1 + (int)(height / tallest * 6.5) : 0]);
	}
	pen.end = COLS;
	put_range(browser, &pen);
}

static bool time_key(struct tui_browser *browser, int code)
{
	size_t count = browser->view.timeline.count;
	struct range range = chosen_range(&browser->view);
	size_t length = max_u64(range.end - range.first, 1), step = (length + 1) / 2;
	if (code == '\n' || code == 'T' || code == 'q' || code == TUI_KEY_ESCAPE) {
		browser->choosing_time = false;
		if (code == TUI_KEY_ESCAPE)
			choose_range(browser, (struct range){ 0, count });
		return true;
	}
	if (code == KEY_LEFT || code == KEY_HOME)
		range.first = code == KEY_HOME ? 0 : max_u64(range.first, step) - step;
	else if (code == KEY_RIGHT || code == KEY_END)
		range.first = code == KEY_END ? count : range.first + step;
	else if (code == KEY_UP || code == '+')
		length = min_u64(2 * length, count);
	else if (code == KEY_DOWN || code == '-')
		length = step;
	else
		return false;
	range.first = min_u64(range.first, max_u64(count, length) - length);
	choose_range(browser, (struct range){ range.first, range.first + length });
	return true;
}

static void start_choosing_time(struct tui_browser *browser)
{
	size_t count = browser->view.timeline.count;
	browser->choosing_time = count > 1;
	if (!browser->choosing_time)
		tui_notify(browser, "The samples have no times, or all have much the same.");
	else if (!browser->view.zoom.until)
		choose_range(browser, (struct range){ 0, max_u64(count / FIRST_RANGE_PARTS, 1) });
}

// A click beside the strip takes all of the time again.
static void finish_drag(struct tui_browser *browser, int x)
{
	int start = browser->drag_start;
	browser->drag_start = -1;
	if (start >= strip_pen().end)
		choose_range(browser, (struct range){ 0, browser->view.timeline.count });
	else
		choose_range(browser,
			     (struct range){
				     range_of_column(&browser->view, x < start ? x : start).first,
				     range_of_column(&browser->view, x < start ? start : x).end });
}

// The last two lines

static void put_selection(struct tui_browser *browser, struct tui_pen *pen, uint32_t label)
{
	const struct psym_profile_function *function = view_function(&browser->view, label);
	const char *path = function_object(browser->view.profile, function)->path;
	if (function->name_status != PSYM_NAMED) {
		tui_printf(pen, TUI_NOTICE, "%s%s (w says why)  ",
			   function_has_name(function) ? "" : "no name: ",
			   psym_name_status_text(function->name_status));
	} else {
		int kept = (int)min_u64((size_t)tui_width(path) + 2, (size_t)pen_room(pen) / 3);
		pen->end -= kept;
		tui_put_name(browser, pen, TUI_PLAIN, function->name);
		pen->end += kept;
		tui_put(pen, TUI_PLAIN, "  ");
	}
	tui_put(pen, TUI_DIM, tui_width(path) <= pen_room(pen) ? path : base_name(path));
}

// A long one also takes the screen's last line.
static void put_notice(struct tui_pen pen, const char *text)
{
	if (tui_width(text) > pen_room(&pen)) {
		const char *space = memrchr(text, ' ', strnlen(text, (size_t)pen_room(&pen)));
		struct tui_pen above = { pen.y - 1, pen.x, pen.end };
		if (space) {
			tui_fill(tui_line(above.y), TUI_PLAIN, " ");
			tui_printf(&above, TUI_NOTICE, "%.*s", (int)(space - text), text);
			text = space + 1;
		}
	}
	tui_put(&pen, TUI_NOTICE, text);
}

static void draw_status(struct tui_browser *browser)
{
	struct tui_pen pen = { LINES - 2, 1, COLS - 1 };
	struct tui_screen *screen = top_screen(browser);
	if (browser->prompt.question) {
		tui_put(&pen, TUI_BOLD, browser->prompt.question);
		tui_put(&pen, TUI_PLAIN, psym_buf_text(&browser->prompt.text));
		tui_put(&pen, TUI_SELECTED, " ");
		return;
	}
	if (browser->notice) {
		put_notice(pen, browser->notice);
		return;
	}
	size_t warnings = browser->options->warnings(NULL);
	if (warnings && !screen->ops->is_modal) {
		char text[48];
		snprintf(text, sizeof(text), " %zu warning%s (w)", warnings,
			 warnings == 1 ? "" : "s");
		tui_put_right(&pen, TUI_NOTICE, text);
	}
	if (selected_function(screen))
		put_selection(browser, &pen, selected_function(screen));
}

// Draws the hints that fit, and returns the key of the one at column `x`, or 0.
static int put_hints(struct tui_pen *pen, const char *hints, int x)
{
	int found = 0;
	for (size_t length; (length = strcspn(hints, "\t"));
	     hints += length + (hints[length] != 0)) {
		char hint[40];
		snprintf(hint, sizeof(hint), " %.*s ", (int)length, hints);
		if (tui_width(hint) > pen_room(pen))
			break;
		int start = pen->x, key_length = (int)strcspn(hints, " ");
		tui_printf(pen, TUI_BAR_BOLD, "%.*s", key_length + 1, hint);
		tui_put(pen, TUI_BAR, hint + key_length + 1);
		if (x >= start && x < pen->x)
			found = key_length == 1		    ? hints[0] :
				starts_with(hints, "Enter") ? '\n' :
				starts_with(hints, "Esc")   ? TUI_KEY_ESCAPE :
				starts_with(hints, "Tab")   ? '\t' :
							      0;
	}
	return found;
}

// Returns the key whose hint is at column `x`, or 0.
static int draw_keys(struct tui_browser *browser, int x)
{
	const struct tui_screen_ops *ops = top_screen(browser)->ops;
	struct tui_pen pen = tui_line(LINES - 1);
	tui_fill(pen, TUI_BAR, " ");
	if (browser->prompt.question)
		return put_hints(&pen, "Enter done\tEsc cancel", x);
	if (browser->choosing_time)
		return put_hints(&pen,
				 "←→ move\t↑ widen\t↓ narrow\tEnter keep\tEsc all of the time", x);
	if (ops->is_modal)
		return put_hints(&pen, ops->hints, x);
	const char *last = browser->screens.count > 1 ? "? help\tq back" : "? help\tq quit";
	struct tui_pen right = { pen.y, COLS - (int)strlen(last) - 3, COLS };
	pen.end = right.x = right.x > 0 ? right.x : 0;
	int found = put_hints(&right, last, x);
	if (browser->live)
		found |= put_hints(&pen, "f freeze\tz zero\tW save", x);
	return found | put_hints(&pen, ops->hints, x);
}

void tui_draw_chrome(struct tui_browser *browser)
{
	draw_title(browser);
	if (has_strip(browser))
		draw_strip(browser);
	draw_status(browser);
	draw_keys(browser, -1);
}

bool tui_chrome_key(struct tui_browser *browser, struct tui_key key)
{
	if (key.code == TUI_KEY_PRESS && key.y == LINES - 1) {
		int code = draw_keys(browser, key.x);
		if (code)
			tui_press(browser, (struct tui_key){ code });
		return true;
	}
	if (top_screen(browser)->ops->is_modal || browser->prompt.question)
		return false;
	if (key.code == TUI_KEY_PRESS && key.y == STRIP_LINE && browser->view.timeline.count > 1)
		browser->drag_start = key.x;
	else if (key.code == TUI_KEY_RELEASE && browser->drag_start >= 0)
		finish_drag(browser, key.x);
	else if (key.code == 'T' && !browser->choosing_time)
		start_choosing_time(browser);
	else
		return browser->choosing_time && time_key(browser, key.code);
	return true;
}
