// perfsym list
#include "cli/output.h"
#include "cli/terminal.h"
#include "output/list/list.h"

struct options {
	struct psym_list_options list;
	const char *output;
};

#define OWN(member) offsetof(struct options, member)
#define AT(member) OWN(list.member)

static const struct cli_flag flags[] = {
	{ 'v', "long-desc", CLI_BOOL, AT(verbose), NULL,
	  "add descriptions, the terms of PMUs' events and the fields of tracepoints" },
	{ 'd', "desc", CLI_BOOL, AT(verbose), NULL, NULL },
	{ 0, "details", CLI_BOOL, AT(verbose), NULL, NULL },
	{ 'j', "json", CLI_BOOL, AT(json), NULL, "print JSON" },
	{ 0, "raw-dump", CLI_BOOL, AT(only_names), NULL, "print only the names, on one line" },
	{ 'o', "output", CLI_STRING, OWN(output), "FILE", "write here" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_list_options list = options->list;
	list.words = cli->operands;
	list.word_count = cli->operand_count;
	list.json_of_perf = cli->named_perf;
	if (list.json && list.only_names)
		return psym_errorf(PSYM_ERROR_USAGE, "give either --json or --raw-dump");
	if (!list.json && !list.only_names && cli_is_stdout(options->output))
		cli_start_pager(cli);
	AUTO_SINK out = { 0 };
	struct psym_error *err = cli_open_output(cli, options->output, 0666, &out);
	if (err || (err = psym_list_events(&list, &cli->options.diag, &out)))
		return err;
	return psym_sink_commit(&out);
}

const struct cli_command cmd_list = {
	.name = "list",
	.summary = "list the events that can be recorded",
	.operands = "[KIND|PATTERN...]",
	.description = "A KIND is hw, sw, cache, pmu, pfm or tracepoint. A PATTERN is a part of a "
		       "name, or a whole name with wildcards. Probes are among the tracepoints.",
	.examples = "perfsym list hw cache\n"
		    "perfsym list -v l3_miss\n"
		    "sudo perfsym list 'sched:*'",
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused = "--debug --deprecated --unit",
	.run = run,
};
