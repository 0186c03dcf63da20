#include "cli/context.h"
#include "output/doctor/doctor.h"

#define AT(member) offsetof(struct psym_doctor_options, member)

static const struct cli_flag flags[] = {
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print the same as one JSON object" },
	{ 'v', "verbose", CLI_BOOL, AT(every_path), NULL,
	  "list every path that was tried, however many" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *options)
{
	cli->options.frames = (struct psym_frame_options){ .inlines = true, .lines = true };
	cli->no_notes = true;
	struct psym_session *session;
	struct psym_error *err = cli_open_recording(cli, NULL, &session);
	if (err)
		return err;
	return psym_view_doctor(session, options, &cli->out);
}

const struct cli_command cmd_doctor = {
	.name = "doctor",
	.summary = "say how far to trust a profile, and how to mend what it lacks",
	.description =
		"It counts lost samples, whole stacks, named frames and frames with lines. For each object "
		"that lacks something it says why, which paths were tried, and what to do.",
	.examples = "perfsym doctor\n"
		    "perfsym doctor -i slow.data --debug-dir build --json",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct psym_doctor_options),
	.run = run,
};
