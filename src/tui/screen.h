// What a screen is, and what the browser offers it.
//
// Want of memory is sticky: whoever meets it sets the browser's `failed`, which ends the loop.
#pragma once

#include "output/annotate/listing.h"
#include "tui/browser.h"
#include "tui/draw.h"
#include "tui/view.h"

struct tui_browser;
struct tui_screen;

// The lines that a screen may draw on.
struct tui_area {
	int top, height;
};

// Only `draw`, `key`, `hints` and `destroy` are required.
struct tui_screen_ops {
	void (*update)(struct tui_screen *screen); // the view has changed
	void (*draw)(struct tui_screen *screen, struct tui_area area);

	// False leaves the key to the browser.
	bool (*key)(struct tui_screen *screen, struct tui_key key, struct tui_area area);

	// What is selected: the label of a function or 0, and the name of a thread or object or
	// NULL.
	uint32_t (*function)(const struct tui_screen *screen);
	const char *(*thread)(const struct tui_screen *screen, int32_t *ret_tid);
	const char *(*object)(const struct tui_screen *screen);

	// The main keys, most needed first: "KEY what it does", parted by tabs.
	const char *hints;
	bool is_modal; // the browser's own keys do not apply
	bool is_overlay; // the screen below shows around it
	void (*destroy)(struct tui_screen *screen);
};

// The start of each kind's own structure.
struct tui_screen {
	const struct tui_screen_ops *ops;
	struct tui_browser *browser;
	uint64_t version; // of the view, when it was last updated
};

// A line that the user types. `changed` is called after each key, and last with `done`. Escape
// empties the text.
struct tui_prompt {
	const char *question; // NULL while nothing is asked
	struct psym_buf text;
	void (*changed)(struct tui_screen *screen, const char *text, bool done);
};

struct tui_browser {
	const struct tui_options *options;
	struct tui_view view;
	bool stale; // the view must be updated before the next picture
	bool failed;
	VECTOR(struct tui_screen *) screens; // the last is shown

	struct tui_prompt prompt;
	char *notice; // shown until the next key, or NULL
	bool choosing_time;
	int drag_start; // the column of the strip where the mouse was pressed, or -1

	struct psym_live *live; // or NULL
	bool frozen;
	uint64_t generation; // counts the profiles that the view has had

	struct psym_disassembler *disassembler; // see tui_load_disassembler()
	pthread_t preloader;
	bool is_preloading;
	struct psym_buf scratch;
};

// Opens the first screen. `live` may be NULL. The view must be given a profile before the rest.
void tui_browser_init(struct tui_browser *browser, const struct tui_options *options,
		      const struct report_plan *plan, struct psym_live *live);
void tui_browser_free(struct tui_browser *browser);

// The two halves of the loop. The first returns false when the browser is to end.
bool tui_take_key(struct tui_browser *browser, struct tui_key key);
void tui_draw(struct tui_browser *browser);

// libLLVM takes longer to load than a key may take, so another thread can start on it early.
void tui_preload_disassembler(struct tui_browser *browser);
struct psym_error *tui_load_disassembler(struct tui_browser *browser);

// A zeroed screen of `size` bytes on top of the others. NULL without memory.
void *tui_push_screen(struct tui_browser *browser, const struct tui_screen_ops *ops, size_t size);
void tui_pop_screen(struct tui_browser *browser);

// As if it had been pressed.
void tui_press(struct tui_browser *browser, struct tui_key key);

void tui_notify(struct tui_browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);
void tui_ask(struct tui_browser *browser, const char *question,
	     void (*changed)(struct tui_screen *screen, const char *text, bool done));

// `tid` may be PSYM_ANY, and `comm` NULL for all threads.
void tui_zoom_to_thread(struct tui_browser *browser, const char *comm, int32_t tid);

// Sessions may be asked only between these two, since a live one keeps changing. The profile may
// grow at either call.
void tui_hold_sessions(struct tui_browser *browser);
void tui_release_sessions(struct tui_browser *browser);

// False for a key that is not one of `top`'s own.
bool tui_live_key(struct tui_browser *browser, int code);

// The screens. A `label` is that of a function; 0 stands for all where that makes sense.
void tui_open_functions(struct tui_browser *browser);
void tui_open_calls(struct tui_browser *browser, uint32_t label);
void tui_open_flame_graph(struct tui_browser *browser, uint32_t label);
void tui_open_annotation(struct tui_browser *browser, uint32_t label);
struct psym_error *tui_open_hottest_annotation(struct tui_browser *browser, const char *symbol);
void tui_open_actions(struct tui_browser *browser);
void tui_open_threads(struct tui_browser *browser);
void tui_open_help(struct tui_browser *browser);
void tui_open_header(struct tui_browser *browser);
void tui_open_name(struct tui_browser *browser, uint32_t label);
void tui_open_reasons(struct tui_browser *browser, uint32_t label);

static inline struct tui_screen *top_screen(const struct tui_browser *browser)
{
	return *vector_last(&browser->screens);
}

static inline uint32_t selected_function(const struct tui_screen *screen)
{
	return screen->ops->function ? screen->ops->function(screen) : 0;
}

// From widgets.c.

// A cursor on a list that scrolls.
struct tui_list {
	size_t count, cursor, top;
};

// How many lines a key moves a cursor by, or 0. Home and End give the extremes of an int.
int tui_key_motion(int code, int height);

// Moves the cursor as a key or a click asks. A click on the selected item is left to the caller.
bool tui_list_key(struct tui_list *list, struct tui_key key, struct tui_area area);
bool tui_list_is_chosen(const struct tui_list *list, struct tui_key key, struct tui_area area);

// Scrolls as little as brings the cursor into view, or else so that it is in the middle.
void tui_list_reveal(struct tui_list *list, int height);
void tui_list_center(struct tui_list *list, int height);

// "  12.34%", in the colour of its heat.
enum { TUI_PERCENT_WIDTH = 8 };
void tui_put_percent(struct tui_pen *pen, uint64_t part, uint64_t whole);
enum tui_style tui_heat(double percent);

// A bar that takes `share` of the pen's room.
void tui_put_bar(struct tui_pen pen, double share);

// A label with its marks, shortened to fit.
void tui_put_label(struct tui_browser *browser, struct tui_pen *pen, enum tui_style style,
		   uint32_t id);
void tui_put_name(struct tui_browser *browser, struct tui_pen *pen, enum tui_style style,
		  const char *name);

// From chrome.c.

// What is left for the screens.
struct tui_area tui_screen_area(const struct tui_browser *browser);
void tui_draw_chrome(struct tui_browser *browser);

// Takes the keys that choose a range of time, and clicks on the strip and on the line of keys.
bool tui_chrome_key(struct tui_browser *browser, struct tui_key key);
