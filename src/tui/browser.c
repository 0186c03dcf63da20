// The browser's loop, its stack of screens, and the keys that all screens share.
#include <stdarg.h>

#include "tui/screen.h"

void *tui_push_screen(struct tui_browser *browser, const struct tui_screen_ops *ops, size_t size)
{
	struct tui_screen *screen = calloc(1, size);
	if (!screen || !vector_push(&browser->screens, screen)) {
		free(screen);
		browser->failed = true;
		return NULL;
	}
	*screen = (struct tui_screen){ ops, browser };
	return screen;
}

void tui_pop_screen(struct tui_browser *browser)
{
	struct tui_screen *screen = browser->screens.data[--browser->screens.count];
	screen->ops->destroy(screen);
	free(screen);
}

void tui_notify(struct tui_browser *browser, const char *format, ...)
{
	free(browser->notice);
	va_list arguments;
	va_start(arguments, format);
	if (vasprintf(&browser->notice, format, arguments) < 0) {
		browser->notice = NULL;
		browser->failed = true;
	}
	va_end(arguments);
}

void tui_ask(struct tui_browser *browser, const char *question,
	     void (*changed)(struct tui_screen *screen, const char *text, bool done))
{
	browser->prompt.question = question;
	browser->prompt.changed = changed;
	browser->prompt.text.size = 0;
}

static void prompt_key(struct tui_browser *browser, int code)
{
	enum { CTRL_U = 21 };
	struct tui_prompt *prompt = &browser->prompt;
	struct psym_buf *text = &prompt->text;
	if (code == TUI_KEY_ESCAPE || code == CTRL_U)
		text->size = 0;
	else if (code >= ' ' && code <= UINT8_MAX)
		buf_char(text, (char)code);
	else if (code == KEY_BACKSPACE) // takes a whole character of UTF-8
		while (text->size && (text->data[--text->size] & 0xc0) == 0x80)
			continue;
	else if (code != '\n')
		return;
	if (code == '\n' || code == TUI_KEY_ESCAPE)
		prompt->question = NULL;
	prompt->changed(top_screen(browser), psym_buf_text(text), !prompt->question);
}

// Zooming

static void set_name(struct tui_browser *browser, char **name, const char *value)
{
	char *copy = value ? strdup(value) : NULL;
	browser->failed |= value && !copy;
	free(*name);
	*name = copy;
	browser->stale = true;
}

void tui_zoom_to_thread(struct tui_browser *browser, const char *comm, int32_t tid)
{
	set_name(browser, &browser->view.zoom.comm, comm);
	browser->view.zoom.tid = tid;
}

static void toggle_thread(struct tui_browser *browser)
{
	const struct tui_screen *screen = top_screen(browser);
	int32_t tid = PSYM_ANY;
	const char *comm = screen->ops->thread && !browser->view.zoom.comm ?
				   screen->ops->thread(screen, &tid) :
				   NULL;
	if (comm || browser->view.zoom.comm)
		tui_zoom_to_thread(browser, comm, tid);
	else
		tui_open_threads(browser);
}

static void toggle_object(struct tui_browser *browser, uint32_t label)
{
	struct tui_view *view = &browser->view;
	const struct tui_screen *screen = top_screen(browser);
	const char *name =
		label ? function_object(view->profile, view_function(view, label))->short_name :
		screen->ops->object ? screen->ops->object(screen) :
				      NULL;
	view->zoom.kernel = false;
	if (view->zoom.object || (name && *name))
		set_name(browser, &view->zoom.object, view->zoom.object ? NULL : name);
	else
		tui_notify(browser, "The selection lies in no object.");
}

// The narrowest zoom goes first. False if there is none.
static bool zoom_out(struct tui_browser *browser)
{
	struct tui_zoom *zoom = &browser->view.zoom;
	if (zoom->object || zoom->kernel) {
		zoom->kernel = false;
		set_name(browser, &zoom->object, NULL);
	} else if (zoom->comm) {
		tui_zoom_to_thread(browser, NULL, PSYM_ANY);
	} else if (zoom->until) {
		zoom->from = zoom->until = 0;
		browser->stale = true;
	} else {
		return false;
	}
	return true;
}

static void switch_event(struct tui_browser *browser, int direction)
{
	struct tui_view *view = &browser->view;
	size_t count = view->profile->events.count;
	for (size_t step = 1; step < count; step++) {
		size_t event = (view->zoom.event + (direction > 0 ? step : count - step)) % count;
		if (view->profile->events.data[event].rows.count) {
			view->zoom.event = (uint32_t)event;
			browser->stale = true;
			return;
		}
	}
	tui_notify(browser, "No other event has samples.");
}

static bool zoom_key(struct tui_browser *browser, int code, uint32_t label)
{
	struct tui_zoom *zoom = &browser->view.zoom;
	switch (code) {
	case 't':
		toggle_thread(browser);
		break;
	case 'd':
		toggle_object(browser, label);
		break;
	case 'k':
		zoom->kernel = !zoom->kernel;
		set_name(browser, &zoom->object, NULL);
		break;
	case 'I':
		zoom->inlines = !zoom->inlines;
		browser->stale = true;
		break;
	case 'r':
	case 'F': // these change only how the screens show the view
		*(code == 'r' ? &zoom->callers : &zoom->relative) ^= true;
		browser->view.version++;
		break;
	case '\t':
	case KEY_BTAB:
		switch_event(browser, code == '\t' ? 1 : -1);
		break;
	default:
		return false;
	}
	return true;
}

static void open_screen_for(struct tui_browser *browser, int code, uint32_t label)
{
	if ((code == 'c' || code == 'g') && !view_has_stacks(&browser->view))
		tui_notify(browser, "There are no call stacks; record with -g.");
	else if ((code == 'a' || code == 'c' || code == 'v' || code == 'V') && !label)
		tui_notify(browser, "No function is selected.");
	else if (code == 'a')
		tui_open_annotation(browser, label);
	else if (code == 'c')
		tui_open_calls(browser, label);
	else if (code == 'g')
		tui_open_flame_graph(browser, 0);
	else if (code == 'v' || code == 'V')
		tui_open_name(browser, label);
	else if (code == 'w')
		tui_open_reasons(browser, label);
	else if (code == 'i')
		tui_open_header(browser);
	else if (code == 'p')
		tui_open_threads(browser);
	else if (code == '\n' || code == 'm')
		tui_open_actions(browser);
	else if (code == '?' || code == 'h' || code == KEY_F(1))
		tui_open_help(browser);
}

// Screens that lie below may be far behind the view.
static void update_screen(struct tui_screen *screen)
{
	uint64_t version = screen->browser->view.version;
	if (screen->version != version && screen->ops->update)
		screen->ops->update(screen);
	screen->version = version;
}

static void update_view(struct tui_browser *browser)
{
	if (browser->stale && !browser->failed)
		browser->failed = !tui_view_update(&browser->view);
	browser->stale = false;
}

void tui_press(struct tui_browser *browser, struct tui_key key)
{
	struct tui_screen *screen = top_screen(browser);
	update_view(browser);
	if (browser->failed)
		return;
	update_screen(screen);
	if (tui_chrome_key(browser, key))
		return;
	if (browser->prompt.question) {
		prompt_key(browser, key.code);
		return;
	}
	if (screen->ops->key(screen, key, tui_screen_area(browser)))
		return;
	bool is_first = browser->screens.count == 1;
	if (key.code == 'Q') {
		while (browser->screens.count)
			tui_pop_screen(browser);
	} else if (key.code == 'q' || key.code == TUI_KEY_ESCAPE) {
		if (key.code == 'q' || !is_first)
			tui_pop_screen(browser);
		else if (!zoom_out(browser))
			tui_notify(browser, "q quits.");
	} else if (!screen->ops->is_modal &&
		   !zoom_key(browser, key.code, selected_function(screen)) &&
		   !(browser->live && tui_live_key(browser, key.code))) {
		open_screen_for(browser, key.code, selected_function(screen));
	}
}

void tui_draw(struct tui_browser *browser)
{
	update_view(browser);
	erase();
	size_t first = browser->screens.count - 1 - top_screen(browser)->ops->is_overlay;
	for (size_t i = first; i < browser->screens.count && !browser->failed; i++) {
		struct tui_screen *screen = browser->screens.data[i];
		update_screen(screen);
		if (!browser->failed)
			screen->ops->draw(screen, tui_screen_area(browser));
	}
	if (!browser->failed)
		tui_draw_chrome(browser);
	refresh();
}

bool tui_take_key(struct tui_browser *browser, struct tui_key key)
{
	if (key.code == TUI_KEY_HANG_UP)
		return false;
	if (key.code != TUI_KEY_NONE) {
		if (key.code != TUI_KEY_RELEASE)
			free(take_ptr(browser->notice));
		tui_press(browser, key);
	}
	browser->failed |= browser->scratch.failed || browser->prompt.text.failed ||
			   tui_draw_failed();
	return browser->screens.count && !browser->failed;
}

static void *load_disassembler(void *context)
{
	struct tui_browser *browser = context;
	return psym_disassembler_create(browser->options->annotate.intel_syntax,
					&browser->disassembler);
}

void tui_preload_disassembler(struct tui_browser *browser)
{
	browser->is_preloading =
		pthread_create(&browser->preloader, NULL, load_disassembler, browser) == 0;
}

static struct psym_error *finish_preloading(struct tui_browser *browser)
{
	void *err = NULL;
	if (browser->is_preloading)
		pthread_join(browser->preloader, &err);
	browser->is_preloading = false;
	return err;
}

struct psym_error *tui_load_disassembler(struct tui_browser *browser)
{
	struct psym_error *err = finish_preloading(browser);
	return err || browser->disassembler ? err : load_disassembler(browser);
}

void tui_browser_init(struct tui_browser *browser, const struct tui_options *options,
		      const struct report_plan *plan, struct psym_live *live)
{
	*browser = (struct tui_browser){ options, .stale = true, .drag_start = -1, .live = live };
	tui_view_init(&browser->view, plan, options->inlines);
	tui_open_functions(browser);
}

void tui_browser_free(struct tui_browser *browser)
{
	while (browser->screens.count)
		tui_pop_screen(browser);
	vector_free(&browser->screens);
	tui_view_free(&browser->view);
	psym_error_free(finish_preloading(browser));
	if (browser->disassembler)
		psym_disassembler_destroy(browser->disassembler);
	psym_buf_free(&browser->prompt.text);
	psym_buf_free(&browser->scratch);
	free(browser->notice);
}
