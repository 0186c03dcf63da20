// Starts and ends ncurses, and reads keys.
#include "tui/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "tui/draw.h"

// It defines a macro for each capability, such as `lines`, so it comes last.
#include <term.h>

enum { ESCAPE_DELAY_MS = 25 };

static struct {
	SCREEN *screen;
	FILE *device; // /dev/tty, if that had to be opened
	int in, out;
	int wake[2]; // a pipe, which stays open since any thread or handler may write to it
	struct sigaction old_resize, old_suspend;
	atomic_bool resized, must_suspend, hung_up;
	MEVENT mouse[8];
	size_t mouse_count;

	// For tui_terminal_rescue().
	atomic_bool taken;
	struct termios modes;
	char reset[256];
	size_t reset_size;
} terminal;

static bool has_capability(const char *name)
{
	const char *value = tigetstr(name);
	return value && (intptr_t)value != -1;
}

static bool can_move_cursor(int fd)
{
	int status;
	if (setupterm(NULL, fd, &status) != OK)
		return false;
	bool can = has_capability("cup");
	del_curterm(cur_term);
	return can;
}

bool tui_terminal_is_usable(void)
{
	return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && can_move_cursor(STDOUT_FILENO);
}

void tui_wake(void)
{
	int errnum = errno;
	__attribute__((unused)) ssize_t written = write(terminal.wake[1], "", 1);
	errno = errnum;
}

void tui_hang_up(void)
{
	terminal.hung_up = true;
	if (terminal.taken)
		tui_wake();
}

// ncurses' own handlers would draw from whichever thread the signal lands on.
static void on_signal(int number)
{
	*(number == SIGWINCH ? &terminal.resized : &terminal.must_suspend) = true;
	tui_wake();
}

static void catch_signal(int number, struct sigaction *old)
{
	sigaction(number, NULL, old);
	if (old->sa_handler != SIG_IGN || number == SIGWINCH)
		sigaction(number,
			  &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
			  NULL);
}

static int add_to_reset(int byte)
{
	if (terminal.reset_size < sizeof(terminal.reset))
		terminal.reset[terminal.reset_size++] = (char)byte;
	return byte;
}

// endwin() is not safe in a handler, so what it would write is worked out beforehand.
static void prepare_rescue(void)
{
	static const char *const capabilities[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	terminal.reset_size = 0;
	if (has_capability("kmous"))
		tputs("\033[?1006;1000l", 1, add_to_reset);
	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		if (has_capability(capabilities[i]))
			tputs(tigetstr(capabilities[i]), 1, add_to_reset);
	terminal.taken = true;
}

void tui_terminal_rescue(void)
{
	if (!atomic_exchange(&terminal.taken, false))
		return;
	__attribute__((unused))
	ssize_t written = write(terminal.out, terminal.reset, terminal.reset_size);
	tcsetattr(terminal.in, TCSANOW, &terminal.modes);
}

static struct psym_error *find_device(void)
{
	terminal.in = STDIN_FILENO;
	terminal.out = STDOUT_FILENO;
	if (!isatty(terminal.in) || !isatty(terminal.out)) {
		terminal.device = fopen("/dev/tty", "r+e");
		if (!terminal.device)
			return psym_error_system(errno, "the browser needs a terminal: /dev/tty");
		terminal.in = terminal.out = fileno(terminal.device);
	}
	if (can_move_cursor(terminal.out) && tcgetattr(terminal.in, &terminal.modes) == 0)
		return NULL;
	return psym_errorf(PSYM_ERROR_UNSUPPORTED,
			   "the terminal '%s' is unknown or cannot move its cursor; use --stdio",
			   getenv("TERM") ?: "");
}

struct psym_error *tui_terminal_open(void)
{
	struct psym_error *err = find_device();
	if (!err && pipe2(terminal.wake, O_CLOEXEC | O_NONBLOCK) != 0)
		err = psym_error_system(errno, "cannot make a pipe");
	if (err) {
		if (terminal.device)
			fclose(take_ptr(terminal.device));
		return err;
	}
	setlocale(LC_CTYPE, "");
	catch_signal(SIGWINCH, &terminal.old_resize);
	catch_signal(SIGTSTP, &terminal.old_suspend);
	terminal.screen = newterm(NULL, terminal.device ?: stdout, terminal.device ?: stdin);
	if (!terminal.screen) {
		tui_terminal_close();
		return psym_out_of_memory();
	}
	prepare_rescue();
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	// Over ssh and in tmux, TERM often names a terminal that differs in just these.
	define_key("\033[1~", KEY_HOME);
	define_key("\033[H", KEY_HOME);
	define_key("\033[4~", KEY_END);
	define_key("\033[F", KEY_END);
	set_escdelay(ESCAPE_DELAY_MS);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON1_RELEASED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
	tui_draw_start();
	return NULL;
}

void tui_terminal_close(void)
{
	if (terminal.screen) {
		endwin();
		terminal.taken = false;
		delscreen(take_ptr(terminal.screen));
	}
	tui_draw_finish();
	sigaction(SIGWINCH, &terminal.old_resize, NULL);
	sigaction(SIGTSTP, &terminal.old_suspend, NULL);
	if (terminal.device)
		fclose(take_ptr(terminal.device));
}

static void take_new_size(void)
{
	struct winsize size;
	if (ioctl(terminal.out, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

static void suspend(void)
{
	endwin();
	terminal.taken = false;
	sigaction(SIGTSTP, &terminal.old_suspend, NULL);
	raise(SIGTSTP);
	catch_signal(SIGTSTP, &terminal.old_suspend);
	terminal.taken = true;
	refresh();
	take_new_size();
}

static struct tui_key mouse_key(void)
{
	if (!terminal.mouse_count)
		return (struct tui_key){ TUI_KEY_NONE };
	MEVENT event = terminal.mouse[--terminal.mouse_count];
	int code = event.bstate & BUTTON4_PRESSED  ? TUI_KEY_WHEEL_UP :
		   event.bstate & BUTTON5_PRESSED  ? TUI_KEY_WHEEL_DOWN :
		   event.bstate & BUTTON1_PRESSED  ? TUI_KEY_PRESS :
		   event.bstate & BUTTON1_RELEASED ? TUI_KEY_RELEASE :
						     TUI_KEY_NONE;
	return (struct tui_key){ code, event.y, event.x };
}

// A sequence that the terminal's description lacks must not pass for Escape and a few more keys.
static struct tui_key escape_key(void)
{
	int next = getch();
	if (next != '[') {
		if (next != ERR)
			ungetch(next);
		return (struct tui_key){ TUI_KEY_ESCAPE };
	}
	do
		next = getch();
	while (next >= ' ' && next < '@');
	return (struct tui_key){ TUI_KEY_NONE };
}

static struct tui_key key_of(int code)
{
	enum { DELETE = 127, CTRL_L = 12 };
	switch (code) {
	case KEY_MOUSE:
		// Events that come together, as from a tap, make one key, and are given last first.
		while (terminal.mouse_count < ARRAY_SIZE(terminal.mouse) &&
		       getmouse(&terminal.mouse[terminal.mouse_count]) == OK)
			terminal.mouse_count++;
		return mouse_key();
	case TUI_KEY_ESCAPE:
		return escape_key();
	case '\r':
	case KEY_ENTER:
		return (struct tui_key){ '\n' };
	case '\b':
	case DELETE:
		return (struct tui_key){ KEY_BACKSPACE };
	case CTRL_L:
	case KEY_RESIZE:
		take_new_size();
		return (struct tui_key){ TUI_KEY_NONE };
	default:
		return (struct tui_key){ code == ERR ? TUI_KEY_NONE : code };
	}
}

struct tui_key tui_read_key(int timeout_ms)
{
	if (terminal.hung_up)
		return (struct tui_key){ TUI_KEY_HANG_UP };
	if (terminal.mouse_count)
		return mouse_key();
	int code = getch();
	if (code != ERR)
		return key_of(code);
	struct pollfd fds[] = { { terminal.in, POLLIN }, { terminal.wake[0], POLLIN } };
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
		return (struct tui_key){ TUI_KEY_HANG_UP };
	char bytes[64];
	while (read(terminal.wake[0], bytes, sizeof(bytes)) > 0)
		continue;
	if (atomic_exchange(&terminal.must_suspend, false))
		suspend();
	if (atomic_exchange(&terminal.resized, false))
		take_new_size();
	return key_of(fds[0].revents ? getch() : ERR);
}
