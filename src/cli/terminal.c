// Colour and the pager, for output that goes to a terminal.
#include "cli/terminal.h"

#include <sys/wait.h>
#include <unistd.h>

enum { SHELL_CANNOT_RUN = 126, SHELL_CANNOT_FIND = 127 };

bool cli_wants_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

struct psym_error *cli_choose_color(const char *when, bool *ret)
{
	// As in perf, "true" still asks for a terminal.
	bool always = strcmp(when, "always") == 0;
	bool automatic = strcmp(when, "auto") == 0 || strcmp(when, "true") == 0;
	if (!always && !automatic && strcmp(when, "never") != 0 && strcmp(when, "false") != 0)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--stdio-color: '%s' is not always, never or auto", when);
	*ret = always || (automatic && cli_wants_color());
	return NULL;
}

static const char *pager_command(void)
{
	const char *command = getenv("PERF_PAGER");
	if (!command)
		command = getenv("PAGER");
	return command ? command :
			 "if command -v less >/dev/null; then exec less; else exec cat; fi";
}

void cli_start_pager(struct cli_context *cli)
{
	if (cli->no_pager || cli->pager || !isatty(STDOUT_FILENO) || !*pager_command())
		return;
	setenv("LESS", "FRSX", false);
	cli->pager = popen(pager_command(), "we");
	if (cli->pager)
		cli->out.fd = fileno(cli->pager);
}

void cli_end_pager(struct cli_context *cli)
{
	int ending = cli->pager ? pclose(take_ptr(cli->pager)) : 0;
	if (WIFEXITED(ending) && WEXITSTATUS(ending) >= SHELL_CANNOT_RUN &&
	    WEXITSTATUS(ending) <= SHELL_CANNOT_FIND) {
		cli_message("cannot run the pager '%s'; use --no-pager", pager_command());
		cli->status = EXIT_FAILURE;
	}
}
