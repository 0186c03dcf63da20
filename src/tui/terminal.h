// The terminal: taking it over and giving it back, and its keys.
//
// A process has one terminal, so this state is global, as ncurses' is. Only one thread may use it,
// except where a function says otherwise.
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#include "base/error.h"

// Whether input and output are a terminal that can move its cursor.
bool tui_terminal_is_usable(void);

// It uses /dev/tty if input or output is something else. Call it before any thread is started,
// since it sets the locale.
struct psym_error *tui_terminal_open(void);
void tui_terminal_close(void);

// Puts the terminal back as it was, if it is open. Safe in a signal handler.
void tui_terminal_rescue(void);

// Beside characters and ncurses' KEY_*.
enum {
	TUI_KEY_ESCAPE = 27,
	TUI_KEY_NONE = KEY_MAX + 1, // the time ran out, or something else asks for a new picture
	TUI_KEY_HANG_UP,
	TUI_KEY_PRESS, // of the mouse's button
	TUI_KEY_RELEASE,
	TUI_KEY_WHEEL_UP,
	TUI_KEY_WHEEL_DOWN,
};

struct tui_key {
	int code; // Enter is always '\n', and Backspace KEY_BACKSPACE
	int y, x; // of the mouse
};

// Waits for ever if `timeout_ms` is negative. It also sees to resizing and to Ctrl-Z.
struct tui_key tui_read_key(int timeout_ms);

// From now on every key is TUI_KEY_HANG_UP. Safe in a signal handler.
void tui_hang_up(void);

// Ends the wait in tui_read_key(). Any thread may call it.
void tui_wake(void);
