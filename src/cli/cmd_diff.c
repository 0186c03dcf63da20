// `perfsym diff`: recordings compared by function, in our table or in perf's.
#include <limits.h>

#include "base/text.h"
#include "cli/merging.h"
#include "cli/perfconfig.h"
#include "cli/terminal.h"
#include "output/diff/diff.h"
#include "output/diff/table.h"

enum { EXIT_GATE_FAILED = 3 };

struct options {
	const char *output, *event, *title, *comms, *dsos, *fail_above, *order;
	struct psym_diff_options diff;
	struct psym_diff_table_options table;
	bool modules;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "write here; a differential flame graph if it ends in .html; a number is --order" },
	{ 0, "json", CLI_BOOL, AT(diff.json), NULL, "print JSON" },
	{ 0, "children", CLI_BOOL, AT(diff.children), NULL,
	  "compare each function together with what it calls" },
	{ 0, "percent-limit", CLI_PERCENT, AT(diff.percent_limit), "PERCENT",
	  "leave out functions below this share on both sides" },
	{ 0, "fail-above", CLI_STRING, AT(fail_above), "PERCENT",
	  "exit with 3 if the total or a function grew beyond noise, and by this share of the old total" },
	{ 'e', "event", CLI_STRING, AT(event), "NAME", "only this event" },
	{ 0, "title", CLI_STRING, AT(title), "TEXT", "the flame graph's heading" },

	// Each of these chooses perf's table.
	{ 'c', "compute", CLI_STRING, AT(table.compute), "METHOD",
	  "perf's table, of delta, delta-abs (its default), ratio or wdiff:W1,W2" },
	{ 's', "sort", CLI_STRING, AT(table.sort), "KEY,...",
	  "perf's table, with a row for each value of these keys (default: dso,symbol)" },
	{ 0, "order", CLI_STRING, AT(order), "N",
	  "perf's table, ordered by recording N's column; 0 is the baseline (default: 1)" },
	{ 'b', "baseline-only", CLI_BOOL, AT(table.baseline_only), NULL,
	  "perf's table, of the rows that the baseline shares with another recording" },
	{ 'p', "period", CLI_BOOL, AT(table.periods), NULL, "perf's table, with periods" },
	{ 'F', "formula", CLI_BOOL, AT(table.formula), NULL,
	  "perf's table, with how each change was computed" },
	{ 't', "field-separator", CLI_STRING, AT(table.separator), "TEXT",
	  "perf's table, with this between its columns" },
	{ 0, "percentage", CLI_STRING, AT(table.percentage), "KIND",
	  "perf's table, with shares that are absolute, or relative to what passes the filters" },
	{ 'q', "quiet", CLI_BOOL, AT(table.quiet), NULL,
	  "only the rows of perf's table, and no warnings" },

	{ 'm', "modules", CLI_BOOL, AT(modules), NULL, NULL }, // their symbols are always read

	// `perf diff` gives these letters other meanings than `perf script` does.
	{ 'C', "comms", CLI_STRING, AT(comms), "NAME,...", "only threads with these names" },
	{ 'd', "dsos", CLI_STRING, AT(dsos), "NAME,...", "only samples taken in these objects" },
	{ 0 },
};

static struct psym_error *check_options(const struct options *options, bool page)
{
	const struct psym_diff_options *diff = &options->diff;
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
	if (err || count >= 2)
		return err;
	const char *new = count ? cli->inputs.items.data[0] : "perf.data";
	cli->inputs.items.count = 0;
	if (!vector_push(&cli->inputs.items, "perf.data.old") ||
	    !vector_push(&cli->inputs.items, new))
		return psym_out_of_memory();
	return NULL;
}

static bool wants_page(const struct options *options)
{
	return cli_has_extension(options->output, ".html") ||
	       cli_has_extension(options->output, ".htm");
}

static struct psym_error *compare_two(struct cli_context *cli, const struct options *options)
{
	bool page = wants_page(options);
	const struct psym_profile_options columns = {
		.event = options->event,
		.stacks = true,
		.grain = page ? PSYM_GRAIN_LINE : PSYM_GRAIN_FUNCTION,
	};
	AUTO_PROFILE *profile = NULL;
	struct psym_diff_options diff = options->diff;
	struct psym_error *err;
	if ((err = check_options(options, page)) ||
	    (err = parse_gate(options->fail_above, &diff.fail_above)) ||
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

// perf's --time takes a range for each recording, parted by colons. This cuts `times` up.
static struct psym_error *open_recordings(struct cli_context *cli, char *times, const char *output,
					  struct psym_sessions *ret)
{
	struct psym_error *err = cli_open_recordings(cli, ret);
	if (err || !times || !strchr(times, ':'))
		return err ?: cli_check_output(cli, output);
	size_t count = 0;
	for (; times && count < ret->count; count++)
		ret->data[count]->options.filter.time = strsep(&times, ":");
	if (times || count < ret->count)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--time takes one range, or one for each recording");
	return cli_check_output(cli, output);
}

static struct psym_error *print_perfs_table(struct cli_context *cli, const struct options *options)
{
	struct psym_diff_table_options table = options->table;
	const char *order = options->order ?: cli_setting_value(&cli->config, "diff.order") ?: "1";
	uint64_t number;
	if (!text_to_decimal(text_of_string(order), &number))
		return psym_errorf(PSYM_ERROR_USAGE, "--order: '%s' is not a number", order);
	table.order = (unsigned int)min_u64(number, UINT_MAX);
	table.compute = table.compute ?: cli_setting_value(&cli->config, "diff.compute");
	table.event = options->event;
	table.children = options->diff.children;
	table.percent_limit = options->diff.percent_limit;
	if (table.quiet)
		cli_silence_warnings(cli);

	const char *time = cli->options.filter.time;
	AUTO_FREE char *times = time ? strdup(time) : NULL;
	struct psym_sessions sessions = { 0 };
	struct psym_error *err = time && !times ?
					 psym_out_of_memory() :
					 open_recordings(cli, times, options->output, &sessions);
	if (err)
		return err;
	if (cli_is_stdout(options->output)) {
		table.color = cli_wants_color();
		cli_start_pager(cli);
	}
	AUTO_SINK out = { 0 };
	if ((err = cli_open_output(cli, options->output, 0666, &out)) ||
	    (err = psym_view_diff_table(sessions, &table, &out)))
		return err;
	return cli_commit_output(&out);
}

static bool needs_perfs_table(const struct cli_context *cli, const struct options *options)
{
	const struct psym_diff_table_options *table = &options->table;
	return table->compute || table->sort || table->separator || table->percentage ||
	       table->baseline_only || table->periods || table->formula || table->quiet ||
	       options->order || cli->inputs.items.count > 2 ||
	       strchr(cli->options.filter.time ?: "", ':');
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	struct options options = *(const struct options *)parsed;
	if (options.output && *options.output &&
	    !options.output[strspn(options.output, "0123456789")])
		options.order = take_ptr(options.output);
	cli->options.filter.comms = options.comms;
	cli->options.filter.dsos = options.dsos;
	struct psym_error *err = choose_inputs(cli);
	if (err)
		return err;
	bool ours = options.diff.json || options.fail_above || options.title ||
		    wants_page(&options) || cli_has_extension(options.output, ".svg");
	if (ours && needs_perfs_table(cli, &options))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json, --fail-above and the flame graph take two recordings, and no flag of perf's table");
	// What calls us by perf's name reads perf's table.
	return needs_perfs_table(cli, &options) || (cli->named_perf && !ours) ?
		       print_perfs_table(cli, &options) :
		       compare_two(cli, &options);
}

const struct cli_command cmd_diff = {
	.name = "diff",
	.summary = "compare two recordings by function",
	.operands = "[[OLD] NEW...]",
	.description =
		"Functions are matched by name, across rebuilds and address layouts. Absolute "
		"weights stand beside shares, so a function does not look faster because "
		"another got slower. Changes that sampling noise cannot explain come first. The defaults are perf.data.old and perf.data. "
		"With one of perf's flags, or three or more recordings, it prints the table of `perf diff`.",
	.examples = "perfsym diff before.data after.data\n"
		    "perfsym diff --children --percent-limit 1 --json before.data after.data\n"
		    "perfsym diff --fail-above 5 main.data branch.data\n"
		    "perfsym diff -c ratio -s dso v1.data v2.data v3.data\n"
		    "perfsym diff -o diff.html before.data after.data",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused = "--cycles-hist -D,--dump-raw-trace --stream",
	.run = run,
};
