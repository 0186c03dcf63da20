#include "cli/context.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/notes.h"

enum { SHELL_CANNOT_RUN = 126, SHELL_CANNOT_FIND = 127 };

static struct psym_error *open_session(struct cli_context *cli, const char *input,
				       struct psym_session **ret)
{
	struct psym_session_options options = cli->options;
	options.input = input;
	if (!vector_reserve(&cli->sessions, 1))
		return psym_out_of_memory();
	struct psym_error *err = psym_session_open(&options, ret);
	if (!err)
		cli->sessions.data[cli->sessions.count++] = *ret;
	return err;
}

static const char *default_input(void)
{
	struct stat status;
	return fstat(STDIN_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ? "-" : "perf.data";
}

struct psym_error *cli_open_recording(struct cli_context *cli, const char *input,
				      struct psym_session **ret)
{
	if (!input)
		input = cli->options.input;
	return open_session(cli, input ? input : default_input(), ret);
}

struct psym_error *cli_open_recordings(struct cli_context *cli, struct psym_sessions *ret)
{
	size_t first = cli->sessions.count, count = cli->inputs.items.count;
	for (size_t i = 0; i < max_u64(count, 1); i++) {
		struct psym_session *session;
		struct psym_error *err =
			cli_open_recording(cli, count ? cli->inputs.items.data[i] : NULL, &session);
		if (err)
			return err;
	}
	*ret = (struct psym_sessions){ cli->sessions.data + first, cli->sessions.count - first };
	return NULL;
}

struct psym_error *cli_open_running(struct cli_context *cli, struct psym_session **ret)
{
	return open_session(cli, NULL, ret);
}

void cli_close_recording(struct cli_context *cli, struct psym_session *session)
{
	size_t kept = 0;
	vector_for_each(open, &cli->sessions)
		if (*open != session)
			cli->sessions.data[kept++] = *open;
	cli->sessions.count = kept;
	if (!cli->no_notes)
		cli_print_notes(session);
	psym_session_close(session);
}

bool cli_wants_color(void)
{
	const char *no_color = getenv("NO_COLOR"), *terminal = getenv("TERM");
	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

struct psym_error *cli_choose_color(const char *when, bool *ret)
{
	bool always = strcmp(when, "always") == 0, automatic = strcmp(when, "auto") == 0;
	if (!always && !automatic && strcmp(when, "never") != 0)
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

void cli_finish(struct cli_context *cli, bool failed)
{
	int ending = cli->pager ? pclose(cli->pager) : 0;
	if (WIFEXITED(ending) && WEXITSTATUS(ending) >= SHELL_CANNOT_RUN &&
	    WEXITSTATUS(ending) <= SHELL_CANNOT_FIND) {
		cli_message("cannot run the pager '%s'; use --no-pager", pager_command());
		cli->status = EXIT_FAILURE;
	}
	cli->no_notes |= failed;
	vector_for_each(session, &cli->sessions) {
		if (!cli->no_notes)
			cli_print_notes(*session);
		// Freeing piece by piece takes time, and is of use only to a leak checker.
		if (PERFSYM_SANITIZED)
			psym_session_close(*session);
		else
			psym_session_abandon(*session);
	}
	vector_free(&cli->sessions);
	vector_free(&cli->inputs.items);
	vector_free(&cli->debug_dirs.items);
}
