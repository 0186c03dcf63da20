// perfsym resolve: names addresses of the kernel or of a process.
#include <unistd.h>

#include "cli/context.h"
#include "output/lookup/resolve.h"

struct options {
	bool inlines, lines;
	struct psym_moment_options moment;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'p', "pid", CLI_STRING, AT(moment.pid), "PID",
	  "in this process, and not only the kernel" },
	{ 0, "time", CLI_STRING, AT(moment.time), "SECONDS",
	  "at this time of the recording, in place of its end" },
	{ 0, "inline", CLI_BOOL, AT(inlines), NULL, "show the functions that were inlined there" },
	{ 0, "lines", CLI_BOOL, AT(lines), NULL, "show source files and lines" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	const struct options *options = values;
	const char *input = cli->options.input;
	if (input && !strcmp(input, "-") && !cli->operand_count)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "standard input cannot be both the recording and the addresses");
	cli->options.frames.inlines = options->inlines;
	cli->options.frames.lines = options->lines;
	struct psym_session *session;
	struct psym_error *err = input ? cli_open_recording(cli, NULL, &session) :
					 cli_open_running(cli, &session);
	return err ? err :
		     psym_view_resolve(session, &options->moment, cli->operands, cli->operand_count,
				       STDIN_FILENO, &cli->out);
}

const struct cli_command cmd_resolve = {
	.name = "resolve",
	.summary = "name addresses in the kernel or in a process",
	.operands = "[ADDRESS...]",
	.description =
		"An address is hexadecimal, or FUNCTION+OFFSET[/SIZE] as the kernel prints it.\n"
		"With none, it answers each line of standard input as\n"
		"it arrives. Without -i it looks at the running system, or at the kernel that\n"
		"--kallsyms and -k describe. An address without a name gets the reason.",
	.examples = "perfsym resolve -i perf.data --time 73.5 ffffffffc0087410\n"
		    "perfsym resolve --lines 'ext4_da_write_begin+0x12d/0x270 [ext4]'\n"
		    "perfsym resolve --pid 4242 --inline --lines 0x55d0c0a012f4\n"
		    "perfsym resolve --kallsyms kallsyms -k vmlinux --lines <addresses.txt",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES,
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
