#include "cli/context.h"
#include "views/files/archive.h"

// More frames than a record or a stack copy can hold.
enum { WHOLE_STACK = 65536 / 4 };

#define AT(member) offsetof(struct psym_archive_options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "the archive: .tar.zst, .tar.gz, .tar.xz, .tar.bz2 or .tar (default: perf.data.tar.zst)" },
	{ 0, "sources", CLI_BOOL, AT(sources), NULL,
	  "also pack the source files of the sampled functions" },
	{ 0, "source-dir", CLI_STRING, AT(source_dir), "DIR",
	  "where those are, if they have moved" },
	{ 0 },
};

static struct psym_error *check_files(const char *input, const char *output)
{
	struct stat in, out;
	if (stat(input, &in))
		return strcmp(input, "-") == 0 ?
			       psym_errorf(PSYM_ERROR_USAGE, "save the stream to a file first") :
			       NULL;
	if (!S_ISREG(in.st_mode) && !S_ISDIR(in.st_mode))
		return psym_errorf(PSYM_ERROR_USAGE, "%s: save the stream to a file first", input);
	if (stat(output, &out) == 0 && in.st_dev == out.st_dev && in.st_ino == out.st_ino)
		return psym_errorf(PSYM_ERROR_USAGE, "%s is both the input and the output", input);
	return NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	struct psym_archive_options options = *(const struct psym_archive_options *)parsed;
	const char *input = cli->options.input ? cli->options.input : "perf.data";
	options.sources |= options.source_dir != NULL;
	cli->options.frames = (struct psym_frame_options){ .inlines = true, .lines = true };
	cli->options.max_stack = WHOLE_STACK;
	struct psym_session *session;
	struct psym_pack_totals totals;
	struct psym_error *err = check_files(input, options.output);
	if (err || (err = cli_open_recording(cli, input, &session)) ||
	    (err = psym_view_archive(session, &options, &totals)))
		return err;
	cli_message("%s: %zu files, %.1f MB before compression", options.output, totals.files,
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
	.options_size = sizeof(struct psym_archive_options),
	.defaults = &(const struct psym_archive_options){ .output = "perf.data.tar.zst" },
	.refused = "--all --unpack --exclude-buildids",
	.run = run,
};
