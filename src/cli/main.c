// Picks the command, runs it, and turns its error into a message and a status.
#include <errno.h>
#include <unistd.h>

#include "cli/flags.h"
#include "cli/hand_off.h"
#include "cli/heap.h"
#include "cli/help.h"
#include "cli/signals.h"
#include "cli/terminal.h"

enum { EXIT_USAGE = 2 };

static const struct cli_command *find_command(const char *name)
{
	const struct cli_command *const *command = cli_commands;
	while (*command && strcmp((*command)->name, name) != 0)
		command++;
	return *command;
}

// Of `cli->command`, or of the whole program if there is none.
static struct psym_error *show_help(const struct cli_context *cli)
{
	AUTO_BUF out = { 0 };
	if (cli->command)
		cli_print_help(&out, cli->command);
	else
		cli_print_overview(&out);
	return psym_sink_flush(&cli->out, &out);
}

static struct psym_error *show_version(const struct cli_context *cli)
{
	AUTO_BUF out = { 0 };
	buf_string(&out, "perfsym " PERFSYM_VERSION "\n");
	return psym_sink_flush(&cli->out, &out);
}

// The command's own arguments follow argv[first].
static struct psym_error *run_command(struct cli_context *cli, const char *name, int argc,
				      char **argv, int first)
{
	const struct cli_command *command = cli->command = find_command(name);
	if (!command)
		return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not a command", name);
	void *options = calloc(1, command->options_size + 1);
	if (!options)
		return psym_out_of_memory();
	if (command->defaults)
		memcpy(options, command->defaults, command->options_size);
	struct psym_error *err = cli_parse_flags(cli, argc - first, argv + first, options);
	cli->lacks_flag |= !err && command->needs_perf && command->needs_perf(options);
	// A program that runs `perf` expects all its flags. Without a real one the refusal stands.
	if (cli->lacks_flag && cli->named_perf)
		psym_error_free(cli_hand_off(argv, first));
	cli_catch_signals(); // only now, so that perf inherits the signals as we did
	if (!err)
		err = cli->help ? show_help(cli) : command->run(cli, options);
	cli_free_options(command, options);
	return cli_trace_to_setting(cli, err);
}

static bool is_one_of(const char *word, const char *a, const char *b, const char *c)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0 || strcmp(word, c) == 0;
}

// Takes the flags that come before the command, as perf does.
static struct psym_error *dispatch(struct cli_context *cli, int argc, char **argv)
{
	bool is_addr2line = argc && ends_with(argv[0], "addr2line");
	int perf_command = is_addr2line ? 0 : cli_find_perf_command(argc, argv);
	if (perf_command)
		return cli_hand_off(argv, perf_command);
	cli_prepare_heap();
	if (is_addr2line)
		return run_command(cli, "addr2line", argc, argv, 0);

	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];
		if (is_one_of(word, "help", "--help", "-h")) {
			cli->help = true;
		} else if (is_one_of(word, "version", "--version", "-v")) {
			return show_version(cli);
		} else if (strcmp(word, "--no-pager") == 0) {
			cli->no_pager = true;
		} else if (strcmp(word, "--paginate") == 0 || strcmp(word, "-p") == 0) {
			cli->no_pager = false;
		} else if (starts_with(word, "--buildid-dir=")) {
			cli->options.store.buildid_dir = strchr(word, '=') + 1;
		} else if (strcmp(word, "--buildid-dir") == 0) {
			if (++i == argc)
				return psym_errorf(PSYM_ERROR_USAGE, "%s needs a value", word);
			cli->options.store.buildid_dir = argv[i];
		} else if (word[0] == '-') {
			return psym_errorf(PSYM_ERROR_USAGE, "unknown flag %s", word);
		} else {
			return run_command(cli, word, argc, argv, i);
		}
	}
	cli->status = cli->help ? 0 : EXIT_USAGE;
	return show_help(cli);
}

static int explain(const struct cli_context *cli, const struct psym_error *err)
{
	if (err->errnum == EPIPE) // the reader has seen enough
		return cli->status;
	if (err->code != PSYM_ERROR_USAGE) {
		cli_message("%s", err->message);
		return cli->status > EXIT_USAGE ? cli->status : EXIT_FAILURE;
	}
	cli_message("%s (see `perfsym %s%s--help`)", err->message,
		    cli->command ? cli->command->name : "", cli->command ? " " : "");
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	atomic_bool out_of_memory = false;
	struct cli_context cli = {
		.command_line = (const char *const *)argv,
		.named_perf = strcmp(program_invocation_short_name, "perf") == 0,
		.options = { .frames.inlines = true,
			     .preload = true,
			     .diag = { .warn = cli_warn, .out_of_memory = &out_of_memory },
			     .store.scratch_made = cli_remove_on_signal,
			     .store.download_progress = cli_download_progress },
		.out = { STDOUT_FILENO, "standard output" },
	};
	if (isatty(STDERR_FILENO))
		cli.options.progress = cli_progress;
	CLEANUP(psym_error_free_guard) struct psym_error *err = dispatch(&cli, argc, argv);
	if (psym_diag_check(&cli.options.diag)) {
		psym_error_free(err); // it may be a consequence
		err = psym_out_of_memory();
	}
	cli_end_pager(&cli);
	cli_finish(&cli, err);
	return err ? explain(&cli, err) : cli.status;
}
