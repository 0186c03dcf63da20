// Draws text on the terminal, in styles that suit whatever colours it has.
#pragma once

#include "tui/terminal.h"

// For tui_terminal_open() and tui_terminal_close().
void tui_draw_start(void);
void tui_draw_finish(void);

enum tui_style {
	TUI_PLAIN,
	TUI_DIM,
	TUI_BOLD,
	TUI_BAR,
	TUI_BAR_BOLD,
	TUI_SORTED,
	TUI_SELECTED,
	TUI_ACCENT,
	TUI_HOT,
	TUI_WARM,
	TUI_NOTICE,
	TUI_SOURCE,
	TUI_MATCH,
	// The boxes of a flame graph. Each kind has TUI_SHADES styles in a row.
	TUI_BOX_USER,
	TUI_SHADES = 3,
	TUI_BOX_KERNEL = TUI_BOX_USER + TUI_SHADES,
	TUI_BOX_JIT = TUI_BOX_KERNEL + TUI_SHADES,
	TUI_BOX_INLINED = TUI_BOX_JIT + TUI_SHADES,
	TUI_BOX_UNNAMED = TUI_BOX_INLINED + TUI_SHADES,
	TUI_BOX_WAITING = TUI_BOX_UNNAMED + TUI_SHADES,
	TUI_STYLE_COUNT = TUI_BOX_WAITING + TUI_SHADES,
};

// Where the next text goes, and the column at which it is cut off.
struct tui_pen {
	int y, x, end;
};

static inline struct tui_pen tui_line(int y)
{
	return (struct tui_pen){ y, 0, COLS };
}

static inline int pen_room(const struct tui_pen *pen)
{
	return pen->end > pen->x ? pen->end - pen->x : 0;
}

// A pen for the next `width` columns, which `pen` moves past.
static inline struct tui_pen pen_take(struct tui_pen *pen, int width)
{
	struct tui_pen part = { pen->y, pen->x,
				pen->x + (width < pen_room(pen) ? width : pen_room(pen)) };
	pen->x = part.end;
	return part;
}

// Text may be untrusted: it is escaped. What does not fit ends in an ellipsis. Where the terminal
// lacks UTF-8, lines and arrows become ASCII.
void tui_put(struct tui_pen *pen, enum tui_style style, const char *text);
void tui_printf(struct tui_pen *pen, enum tui_style style, const char *format, ...)
	PRINTF_LIKE(3, 4);

// Takes the end of the pen's room.
void tui_put_right(struct tui_pen *pen, enum tui_style style, const char *text);

// Fills the pen's room with one character, and does not move it.
void tui_fill(struct tui_pen pen, enum tui_style style, const char *character);

// Gives what has been drawn in the pen's room another style.
void tui_restyle(struct tui_pen pen, enum tui_style style);

// In columns.
int tui_width(const char *text);

// How many bytes of escaped text fit in `width` columns.
size_t tui_fitting_bytes(const char *escaped, int width);

// Whether some text was not drawn, for want of memory.
bool tui_draw_failed(void);
