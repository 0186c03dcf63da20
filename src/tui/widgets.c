// The pieces that several screens are made of: lists, percentages, bars and names.
#include <limits.h>

#include "output/names.h"
#include "output/percent.h"
#include "tui/screen.h"
#include "tui/short_name.h"

enum { WHEEL_LINES = 3 };

int tui_key_motion(int code, int height)
{
	switch (code) {
	case KEY_UP:
		return -1;
	case KEY_DOWN:
		return 1;
	case TUI_KEY_WHEEL_UP:
		return -WHEEL_LINES;
	case TUI_KEY_WHEEL_DOWN:
		return WHEEL_LINES;
	case KEY_PPAGE:
		return height > 1 ? -height : -1;
	case KEY_NPAGE:
	case ' ':
		return height > 1 ? height : 1;
	case KEY_HOME:
		return INT_MIN;
	case KEY_END:
		return INT_MAX;
	default:
		return 0;
	}
}

static size_t moved(size_t position, int motion, size_t count)
{
	int64_t wanted = (int64_t)position + motion;
	return wanted < 0 || !count ? 0 : min_u64((uint64_t)wanted, count - 1);
}

// SIZE_MAX if the key is no click on an item.
static size_t clicked_item(const struct tui_list *list, struct tui_key key, struct tui_area area)
{
	if (key.code != TUI_KEY_PRESS || key.y < area.top || key.y >= area.top + area.height)
		return SIZE_MAX;
	size_t item = list->top + (size_t)(key.y - area.top);
	return item < list->count ? item : SIZE_MAX;
}

bool tui_list_is_chosen(const struct tui_list *list, struct tui_key key, struct tui_area area)
{
	return list->count && (key.code == '\n' || clicked_item(list, key, area) == list->cursor);
}

bool tui_list_key(struct tui_list *list, struct tui_key key, struct tui_area area)
{
	int motion = tui_key_motion(key.code, area.height);
	size_t item = clicked_item(list, key, area);
	if (item != SIZE_MAX && item != list->cursor) {
		list->cursor = item;
		return true;
	}
	list->cursor = moved(list->cursor, motion, list->count);
	if (motion < -1 || motion > 1)
		list->top = moved(list->top, motion, list->count);
	return motion;
}

void tui_list_reveal(struct tui_list *list, int height)
{
	size_t room = height > 0 ? (size_t)height : 1;
	list->cursor = moved(list->cursor, 0, list->count);
	list->top = min_u64(list->top, min_u64(list->cursor, max_u64(list->count, room) - room));
	if (list->cursor >= list->top + room)
		list->top = list->cursor + 1 - room;
}

void tui_list_center(struct tui_list *list, int height)
{
	list->top = moved(list->cursor, -height / 2, list->count);
}

enum tui_style tui_heat(double percent)
{
	return percent >= PERCENT_HOT ? TUI_HOT : percent > PERCENT_WARM ? TUI_WARM : TUI_PLAIN;
}

void tui_put_percent(struct tui_pen *pen, uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);
	tui_printf(pen, part ? tui_heat(percent) : TUI_DIM, "%*.2f%%", TUI_PERCENT_WIDTH - 1,
		   percent);
}

void tui_put_bar(struct tui_pen pen, double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	int length = (int)((share < 1 ? share : 1) * pen_room(&pen) * 8 + 0.5);
	tui_fill(pen_take(&pen, length / 8), TUI_ACCENT, "█");
	tui_put(&pen, TUI_ACCENT, eighths[length % 8]);
}

void tui_put_name(struct tui_browser *browser, struct tui_pen *pen, enum tui_style style,
		  const char *name)
{
	tui_shorten_name(&browser->scratch, name, pen_room(pen), tui_width);
	tui_put(pen, style, psym_buf_text(&browser->scratch));
}

void tui_put_label(struct tui_browser *browser, struct tui_pen *pen, enum tui_style style,
		   uint32_t id)
{
	const struct psym_label *label = view_label(&browser->view, id);
	const char *mark = label->uncertain ? PSYM_UNCERTAIN_MARK :
			   label->inlined   ? " (inlined)" :
					      "";
	// Where room is short the name matters more, but a guess must never pass for a fact.
	if (tui_width(label->text) + (int)strlen(mark) > pen_room(pen) && pen_room(pen) < 40)
		mark = label->uncertain ? " ?" : label->inlined ? " (i)" : "";
	int reserved = pen_room(pen) > (int)strlen(mark) ? (int)strlen(mark) : 0;
	pen->end -= reserved;
	if (label->mode)
		tui_put_name(browser, pen, style, label->text);
	else
		tui_put(pen, style, label->text);
	pen->end += reserved;
	tui_put(pen, label->uncertain ? TUI_NOTICE : TUI_DIM, mark);
}
