// Opens a command's recordings, and ends them with their notes.
#include "cli/context.h"

#include <sys/stat.h>
#include <unistd.h>

#include "cli/notes.h"
#include "model/filter_names.h"

bool cli_is_configured(const struct cli_context *cli, const char *flag)
{
	vector_for_each(taken, &cli->defaults)
		if (strcmp(taken->flag, flag) == 0)
			return true;
	return false;
}

bool cli_is_given(const struct cli_context *cli, const char *flag)
{
	vector_for_each(name, &cli->given)
		if (strcmp(*name, flag) == 0)
			return true;
	return false;
}

void cli_silence_warnings(struct cli_context *cli)
{
	cli->no_notes = true;
	cli->options.diag.warn = NULL;
	cli->options.progress = NULL;
}

static bool can_be_read_twice(const char *input)
{
	struct stat status;
	return input && strcmp(input, "-") != 0 && stat(input, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

static bool is_at_most_one_name(const char *list)
{
	return !list || (!strchr(list, ',') && !starts_with(list, "file://"));
}

// If so, any sample that passes shows that every name matches, and the check can wait for that.
static bool one_sample_proves_names(const struct psym_filter_options *filter)
{
	return !filter->symbols && is_at_most_one_name(filter->comms) &&
	       is_at_most_one_name(filter->dsos);
}

// Once for all inputs, as a name need be in only one of them.
static struct psym_error *check_filter_names(struct cli_context *cli)
{
	struct psym_filter_options *filter = &cli->options.filter;
	if (cli->names_checked || !cli->last_input ||
	    !(filter->comms || filter->dsos || filter->symbols))
		return NULL;
	cli->names_checked = true;
	const char *const *inputs = cli->inputs.items.count ? cli->inputs.items.data :
							      &cli->last_input;
	size_t count = max_u64(cli->inputs.items.count, 1);
	for (size_t i = 0; i < count; i++)
		if (!can_be_read_twice(inputs[i]))
			return NULL;
	struct psym_error *err =
		psym_check_filter_names(&cli->options, inputs, count, &cli->found_symbols);
	filter->symbols = cli->found_symbols ?: filter->symbols;
	if (err && err->code == PSYM_ERROR_MEMORY)
		return err;
	// The command's own reading meets the same fault, and first gives what is intact.
	psym_error_free(err);
	return NULL;
}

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
	cli->last_input = input ?: default_input();
	struct psym_error *err =
		one_sample_proves_names(&cli->options.filter) ? NULL : check_filter_names(cli);
	if (err || (err = open_session(cli, cli->last_input, ret)))
		cli->last_input = NULL;
	return err;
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
	cli->names_checked |= session->stats.samples > 0;
	if (!cli->no_notes)
		cli_print_notes(session, cli->one_function);
	psym_session_close(session);
}

void cli_finish(struct cli_context *cli, bool failed)
{
	vector_for_each(session, &cli->sessions)
		cli->names_checked |= (*session)->stats.samples > 0;
	psym_ignore_error(&cli->options.diag, check_filter_names(cli));
	cli->no_notes |= failed;
	vector_for_each(session, &cli->sessions) {
		if (!cli->no_notes)
			cli_print_notes(*session, cli->one_function);
		// Freeing piece by piece takes time, and is of use only to a leak checker.
		if (PERFSYM_SANITIZED)
			psym_session_close(*session);
		else
			psym_session_abandon(*session);
	}
	vector_free(&cli->sessions);
	vector_free(&cli->given);
	free(cli->found_symbols);
	cli_capture_flags_free(&cli->capture);
	cli_strings_free(&cli->inputs);
	cli_strings_free(&cli->debug_dirs);
	vector_free(&cli->defaults);
	psym_config_free(&cli->config);
}
