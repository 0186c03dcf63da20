// perfsym doctor: loads every input with lines, and prints a checkup of them.
#include "cli/context.h"
#include "output/doctor/doctor.h"

struct options {
	bool json, every_path;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print the same as one JSON object" },
	{ 'v', "verbose", CLI_BOOL, AT(every_path), NULL,
	  "list every path that was tried, however many" },
	{ 0 },
};

// `*ret` must be destroyed also after a failure.
static struct psym_error *load(struct cli_context *cli, struct psym_profile **ret)
{
	static const struct psym_profile_options columns = { .stacks = true,
							     .grain = PSYM_GRAIN_LINE };
	struct psym_sessions sessions;
	struct psym_error *err;
	if ((err = cli_open_recordings(cli, &sessions)) ||
	    (err = psym_profile_create(&columns, ret)))
		return err;
	for (size_t i = 0; i < sessions.count && !err; i++)
		err = psym_profile_add(*ret, sessions.data[i], NULL);
	return err;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	cli->options.frames = (struct psym_frame_options){ .inlines = true, .lines = true };
	cli->no_notes = true;
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err = load(cli, &profile);
	if (err)
		return err;
	CLEANUP(psym_checkup_free) struct psym_checkup checkup;
	if (!psym_checkup_init(&checkup, profile))
		return psym_out_of_memory();
	AUTO_BUF out = { 0 };
	if (options->json)
		psym_doctor_print_json(&checkup, &out);
	else
		psym_doctor_print_text(&checkup, options->every_path, &out);
	return psym_sink_flush(&cli->out, &out);
}

const struct cli_command cmd_doctor = {
	.name = "doctor",
	.summary = "say how far to trust a profile, and how to fix what it lacks",
	.description =
		"It counts lost samples, whole stacks, named frames and frames with lines. For each object "
		"that lacks something it says why, which paths were tried, and what to do. Several -i are added up.",
	.examples = "perfsym doctor\n"
		    "perfsym doctor -i slow.data --debug-dir build --json",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
