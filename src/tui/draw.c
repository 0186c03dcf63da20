// Styles, and the way from untrusted bytes to the terminal's cells.
#include "tui/draw.h"

#include <langinfo.h>
#include <stdarg.h>
#include <wchar.h>

#include "base/escape.h"

enum { DEFAULT = -1, BLACK, RED, GREEN, YELLOW, BLUE, MAGENTA, CYAN, WHITE };

// How a style looks with 256 colours, with 8, and with none.
static const struct look {
	short text, ground, text_of_8, ground_of_8;
	attr_t attributes, without_color;
} looks[TUI_STYLE_COUNT] = {
	[TUI_PLAIN] = { DEFAULT, DEFAULT, DEFAULT, DEFAULT },
	[TUI_DIM] = { 244, DEFAULT, DEFAULT, DEFAULT },
	[TUI_BOLD] = { DEFAULT, DEFAULT, DEFAULT, DEFAULT, A_BOLD, A_BOLD },
	[TUI_BAR] = { 252, 237, BLACK, WHITE, 0, A_REVERSE },
	[TUI_BAR_BOLD] = { 222, 237, BLUE, WHITE, A_BOLD, A_REVERSE | A_BOLD },
	[TUI_SORTED] = { 38, DEFAULT, CYAN, DEFAULT, A_BOLD | A_UNDERLINE, A_BOLD | A_UNDERLINE },
	[TUI_SELECTED] = { 231, 25, WHITE, BLUE, A_BOLD, A_REVERSE | A_BOLD },
	[TUI_ACCENT] = { 38, DEFAULT, CYAN, DEFAULT, 0, A_BOLD },
	[TUI_HOT] = { 203, DEFAULT, RED, DEFAULT, 0, A_BOLD },
	[TUI_WARM] = { 71, DEFAULT, GREEN, DEFAULT },
	[TUI_NOTICE] = { 172, DEFAULT, YELLOW, DEFAULT, 0, A_BOLD },
	[TUI_SOURCE] = { 68, DEFAULT, CYAN, DEFAULT },
	[TUI_MATCH] = { 231, 163, WHITE, MAGENTA, A_BOLD, A_UNDERLINE | A_BOLD },
	[TUI_BOX_USER] = { 16, 215, BLACK, YELLOW },
	{ 16, 221, BLACK, YELLOW },
	{ 16, 209, BLACK, YELLOW },
	[TUI_BOX_KERNEL] = { 16, 147, BLACK, RED },
	{ 16, 183, BLACK, RED },
	{ 16, 146, BLACK, RED },
	[TUI_BOX_JIT] = { 16, 114, BLACK, GREEN },
	{ 16, 150, BLACK, GREEN },
	{ 16, 113, BLACK, GREEN },
	[TUI_BOX_INLINED] = { 16, 116, BLACK, CYAN },
	{ 16, 152, BLACK, CYAN },
	{ 16, 117, BLACK, CYAN },
	[TUI_BOX_UNNAMED] = { 16, 248, BLACK, WHITE },
	{ 16, 250, BLACK, WHITE },
	{ 16, 246, BLACK, WHITE },
	[TUI_BOX_WAITING] = { 231, 61, WHITE, BLUE },
	{ 231, 62, WHITE, BLUE },
	{ 231, 60, WHITE, BLUE },
};

static struct {
	bool colored, unicode;
	struct psym_buf escaped;
} canvas;

void tui_draw_start(void)
{
	const char *no_color = getenv("NO_COLOR");
	canvas.unicode = strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
	canvas.colored = !(no_color && *no_color) && has_colors() && start_color() == OK &&
			 use_default_colors() == OK && COLOR_PAIRS > TUI_STYLE_COUNT;
	for (short style = TUI_PLAIN + 1; canvas.colored && style < TUI_STYLE_COUNT; style++) {
		const struct look *look = &looks[style];
		if (COLORS >= 256)
			init_pair(style, look->text, look->ground);
		else
			init_pair(style, look->text_of_8, look->ground_of_8);
	}
}

void tui_draw_finish(void)
{
	psym_buf_free(&canvas.escaped);
}

bool tui_draw_failed(void)
{
	return canvas.escaped.failed;
}

static attr_t attributes_of(enum tui_style style)
{
	return canvas.colored ? looks[style].attributes : looks[style].without_color;
}

static short pair_of(enum tui_style style)
{
	return canvas.colored ? (short)style : 0;
}

// Lasts until the next call.
static const char *escape(const char *text)
{
	canvas.escaped.size = 0;
	psym_escape_text(&canvas.escaped, text);
	return psym_buf_text(&canvas.escaped);
}

static wchar_t as_ascii(wchar_t character)
{
	static const wchar_t drawn[] = L"…│─├└┌┐┘┼▸▾←→↑↓·–▁▂▃▄▅▆▇█▏▎▍▌▋▊▉";
	static const char plain[] = "~|-|`++++>v<>^v--_.,:ilI#|   ###";
	_Static_assert(ARRAY_SIZE(drawn) == ARRAY_SIZE(plain), "each has its stand-in");
	const wchar_t *found = wcschr(drawn, character);
	return found ? plain[found - drawn] : L'?';
}

// Takes one character, as the terminal can show it, from escaped text. That is valid UTF-8 whatever
// the locale is, so mbrtowc() will not do.
static wchar_t next_character(const char **text)
{
	uint8_t lead = (uint8_t) * (*text)++;
	if (lead < 0x80)
		return lead;
	unsigned int more = lead >= 0xf0 ? 3 : lead >= 0xe0 ? 2 : 1;
	wchar_t character = lead & (0x3f >> more);
	while (more--)
		character = character << 6 | (*(*text)++ & 0x3f);
	if (!canvas.unicode)
		return as_ascii(character);
	return wcwidth(character) < 0 ? L'?' : character;
}

static int escaped_width(const char *text)
{
	int width = 0;
	while (*text && width < INT16_MAX)
		width += wcwidth(next_character(&text));
	return width;
}

int tui_width(const char *text)
{
	return escaped_width(escape(text));
}

size_t tui_fitting_bytes(const char *escaped, int width)
{
	const char *end = escaped;
	for (const char *next = end; *next && (width -= wcwidth(next_character(&next))) >= 0;)
		end = next;
	return (size_t)(end - escaped);
}

static void put_escaped(struct tui_pen *pen, const char *text, size_t size)
{
	move(pen->y, pen->x);
	for (const char *end = text + size; text < end;) {
		wchar_t character = next_character(&text);
		addnwstr(&character, 1);
		pen->x += wcwidth(character);
	}
}

void tui_put(struct tui_pen *pen, enum tui_style style, const char *text)
{
	int room = pen_room(pen);
	if (!room || pen->y < 0 || pen->y >= LINES)
		return;
	text = escape(text);
	attr_set(attributes_of(style), pair_of(style), NULL);
	size_t size = tui_fitting_bytes(text, room);
	if (!text[size] || !text[strspn(text, " ")]) {
		put_escaped(pen, text, size);
		return;
	}
	put_escaped(pen, text, tui_fitting_bytes(text, room - 1));
	put_escaped(pen, "…", strlen("…"));
}

void tui_printf(struct tui_pen *pen, enum tui_style style, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	canvas.escaped.failed |= size < 0;
	if (size >= 0) {
		tui_put(pen, style, text);
		free(text);
	}
}

void tui_put_right(struct tui_pen *pen, enum tui_style style, const char *text)
{
	int width = tui_width(text);
	struct tui_pen part = { pen->y, width < pen_room(pen) ? pen->end - width : pen->x,
				pen->end };
	pen->end = part.x;
	tui_put(&part, style, text);
}

void tui_fill(struct tui_pen pen, enum tui_style style, const char *character)
{
	attr_set(attributes_of(style), pair_of(style), NULL);
	while (pen_room(&pen) && pen.y >= 0 && pen.y < LINES)
		put_escaped(&pen, character, strlen(character));
}

void tui_restyle(struct tui_pen pen, enum tui_style style)
{
	mvchgat(pen.y, pen.x, pen_room(&pen), attributes_of(style), pair_of(style), NULL);
}
