// perfsym archive: packs a recording with the files that name its frames.
#include <unistd.h>

#include "cli/output.h"
#include "output/files/archive.h"

// More frames than a record or a stack copy can hold.
enum { WHOLE_STACK = 65536 / 4 };

struct options {
	const char *output;
	struct psym_archive_options view;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "the archive: .tar.zst, .tar.gz, .tar.xz, .tar.bz2, .tar or - (default: perf.data.tar.zst)" },
	{ 0, "sources", CLI_BOOL, AT(view.sources), NULL,
	  "also pack the source files of the sampled functions" },
	{ 0, "source-dir", CLI_STRING, AT(view.source_dir), "DIR",
	  "where those are, if they have moved" },
	{ 0 },
};

static struct psym_error *check_files(const char *input, const char *output)
{
	if (cli_is_stdout(output) && isatty(STDOUT_FILENO))
		return psym_errorf(PSYM_ERROR_USAGE, "an archive is binary: name a file with -o");
	struct stat in;
	if (stat(input, &in))
		return strcmp(input, "-") == 0 ?
			       psym_errorf(PSYM_ERROR_USAGE, "save the stream to a file first") :
			       NULL;
	if (!S_ISREG(in.st_mode) && !S_ISDIR(in.st_mode))
		return psym_errorf(PSYM_ERROR_USAGE, "%s: save the stream to a file first", input);
	return NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	struct options options = *(const struct options *)parsed;
	const char *input = cli->options.input ? cli->options.input : "perf.data";
	options.view.sources |= options.view.source_dir != NULL;
	cli->options.frames = (struct psym_frame_options){ .inlines = true, .lines = true };
	cli->options.max_stack = WHOLE_STACK;
	struct psym_session *session;
	struct psym_pack_totals totals;
	AUTO_SINK out = { .fd = -1 };
	struct psym_error *err = check_files(input, options.output);
	if (err || (err = cli_open_recording(cli, input, &session)) ||
	    (err = cli_open_output(cli, options.output, 0600, &out)) ||
	    (err = psym_view_archive(session, &options.view, &out, &totals)) ||
	    (err = cli_check_output(cli, options.output)) || (err = psym_sink_commit(&out)))
		return err;
	cli_message("%s: %zu files, %.1f MB before compression", out.name, totals.files,
		    (double)totals.bytes / 1e6);
	return NULL;
}

const struct cli_command cmd_archive = {
	.name = "archive",
	.summary = "pack a recording with every file that names its frames",
	.description =
		"Every command takes the archive with -i, on any machine, and gives what it gives here. "
		"An archive holds kernel addresses and the contents of stacks: share it with care.",
	.examples = "perfsym archive -o slow.tar.zst\n"
		    "perfsym archive -i run2.data --sources -o run2.tar.zst\n"
		    "perfsym report -i slow.tar.zst",
	.groups = CLI_INPUT | CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .output = "perf.data.tar.zst" },
	.refused = "--all --unpack --exclude-buildids",
	.run = run,
};
