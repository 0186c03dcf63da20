// `perfsym diff`: two recordings compared by function.
#include "cli/merging.h"
#include "cli/terminal.h"
#include "output/diff/diff.h"

enum { EXIT_GATE_FAILED = 3 };

struct options {
	const char *output, *event, *title, *comms, *dsos, *fail_above;
	struct psym_diff_options diff;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "write here; a differential flame graph if it ends in .html" },
	{ 0, "json", CLI_BOOL, AT(diff.json), NULL, "print JSON" },
	{ 0, "children", CLI_BOOL, AT(diff.children), NULL,
	  "compare each function together with what it calls" },
	{ 0, "percent-limit", CLI_PERCENT, AT(diff.percent_limit), "PERCENT",
	  "leave out functions below this share on both sides" },
	{ 0, "fail-above", CLI_STRING, AT(fail_above), "PERCENT",
	  "exit with 3 if the total or a function grew beyond noise, and by this share of the old total" },
	{ 'e', "event", CLI_STRING, AT(event), "NAME", "only this event" },
	{ 0, "title", CLI_STRING, AT(title), "TEXT", "the flame graph's heading" },

	// `perf diff` gives these letters other meanings than `perf script` does.
	{ 'C', "comms", CLI_STRING, AT(comms), "NAME,...", "only threads with these names" },
	{ 'd', "dsos", CLI_STRING, AT(dsos), "NAME,...", "only samples taken in these objects" },
	{ 0 },
};

static struct psym_error *check_options(const struct options *options, bool page)
{
	const struct psym_diff_options *diff = &options->diff;
	if (options->output && *options->output &&
	    !options->output[strspn(options->output, "0123456789")])
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-o names a file here; perf's --order is not supported");
	if (page &&
	    (diff->json || diff->children || diff->percent_limit != 0 || options->fail_above))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json, --children, --percent-limit and --fail-above are not for a flame graph");
	if (!page && (options->title || cli_has_extension(options->output, ".svg")))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "a differential flame graph needs -o FILE.html");
	return NULL;
}

static struct psym_error *parse_gate(const char *text, double *ret)
{
	char *end = NULL;
	*ret = text ? strtod(text, &end) : -1;
	if (text && (end == text || end[*end == '%'] || !(*ret >= 0)))
		return psym_errorf(PSYM_ERROR_USAGE, "--fail-above takes a percentage, not '%s'",
				   text);
	return NULL;
}

// perf's defaults: `perf record` keeps the recording before as perf.data.old.
static struct psym_error *choose_inputs(struct cli_context *cli)
{
	struct psym_error *err = cli_take_inputs(cli);
	size_t count = cli->inputs.items.count;
	if (err || count == 2)
		return err;
	if (count > 2)
		return psym_errorf(PSYM_ERROR_USAGE, "diff compares two recordings, not %zu",
				   count);
	const char *new = count ? cli->inputs.items.data[0] : "perf.data";
	cli->inputs.items.count = 0;
	if (!vector_push(&cli->inputs.items, "perf.data.old") ||
	    !vector_push(&cli->inputs.items, new))
		return psym_out_of_memory();
	return NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	bool page = cli_has_extension(options->output, ".html") ||
		    cli_has_extension(options->output, ".htm");
	const struct psym_profile_options columns = {
		.event = options->event,
		.stacks = true,
		.grain = page ? PSYM_GRAIN_LINE : PSYM_GRAIN_FUNCTION,
	};
	AUTO_PROFILE *profile = NULL;
	cli->options.filter.comms = options->comms;
	cli->options.filter.dsos = options->dsos;
	struct psym_diff_options diff = options->diff;
	struct psym_error *err;
	if ((err = check_options(options, page)) ||
	    (err = parse_gate(options->fail_above, &diff.fail_above)) ||
	    (err = choose_inputs(cli)) ||
	    (err = cli_load_profile(cli, &columns, options->output, &profile)) ||
	    (err = psym_diff_check(profile, &cli->options.diag)))
		return err;
	if (cli_is_stdout(options->output)) {
		diff.color = cli_wants_color();
		cli_start_pager(cli);
	}
	AUTO_SINK out = { 0 };
	if ((err = cli_open_output(cli, options->output, 0666, &out)))
		return err;
	bool failed = false;
	err = page ? psym_diff_page(profile, options->title, &out) :
		     psym_diff_print(profile, &diff, &out, &cli->options.diag, &failed);
	if (failed)
		cli->status = EXIT_GATE_FAILED;
	return err ? err : cli_commit_output(&out);
}

const struct cli_command cmd_diff = {
	.name = "diff",
	.summary = "compare two recordings by function",
	.operands = "[[OLD] NEW]",
	.description =
		"Functions are matched by name, across rebuilds and address layouts. Absolute "
		"weights stand beside shares, so a function does not look faster because "
		"another got slower. Changes that sampling noise cannot explain come first. The defaults are perf.data.old and perf.data.",
	.examples = "perfsym diff before.data after.data\n"
		    "perfsym diff --children --percent-limit 1 --json before.data after.data\n"
		    "perfsym diff --fail-above 5 main.data branch.data\n"
		    "perfsym diff -o diff.html before.data after.data",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused =
		"-q,--quiet -b,--baseline-only -c,--compute -p,--period -F,--formula --cycles-hist "
		"-D,--dump-raw-trace -m,--modules -s,--sort -t,--field-separator --order "
		"--percentage --stream",
	.run = run,
};
