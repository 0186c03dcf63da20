// perfsym maps: the address space of the kernel or of a process.
#include "cli/context.h"
#include "output/lookup/maps.h"

struct options {
	bool kernel;
	struct psym_moment_options moment;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 0, "kernel", CLI_BOOL, AT(kernel), NULL, "the kernel's address space (the default)" },
	{ 'p', "pid", CLI_STRING, AT(moment.pid), "PID", "this process's address space" },
	{ 0, "time", CLI_STRING, AT(moment.time), "SECONDS",
	  "at this time of the recording, in place of its end" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	const struct options *options = values;
	if (options->kernel && options->moment.pid)
		return psym_errorf(PSYM_ERROR_USAGE, "give either --kernel or --pid");
	struct psym_session *session;
	struct psym_error *err = cli->options.input ? cli_open_recording(cli, NULL, &session) :
						      cli_open_running(cli, &session);
	return err ? err : psym_view_maps(session, &options->moment, &cli->out);
}

const struct cli_command cmd_maps = {
	.name = "maps",
	.summary = "show the address space of the kernel or of a process",
	.description =
		"Lists each range with its object, its build id and the file that its symbols\n"
		"come from. Without -i it shows the running system.",
	.examples = "perfsym maps -i perf.data --time 73.5\n"
		    "perfsym maps -i perf.data --pid 4242\n"
		    "sudo perfsym maps",
	.groups = CLI_INPUT | CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
