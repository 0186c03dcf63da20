#include "cli/signals.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static void on_bus_error(__attribute__((unused)) int number)
{
	static const char message[] =
		"perfsym: a file shrank or became unreadable while it was being read\n";
	__attribute__((unused))
	ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);
	_exit(EXIT_FAILURE);
}

// A handler, unlike SIG_IGN, is not handed down to the pager.
static void carry_on(__attribute__((unused)) int number)
{
}

void cli_catch_signals(void)
{
	signal(SIGPIPE, carry_on);
	signal(SIGXFSZ, carry_on);
	signal(SIGBUS, on_bus_error);
}
