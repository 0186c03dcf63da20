// perfsym list
#include "cli/terminal.h"
#include "output/list/list.h"

#define AT(member) offsetof(struct psym_list_options, member)

static const struct cli_flag flags[] = {
	{ 'v', "long-desc", CLI_BOOL, AT(verbose), NULL,
	  "add descriptions, the terms of PMUs' events and the fields of tracepoints" },
	{ 0, "details", CLI_BOOL, AT(verbose), NULL, NULL },
	{ 'j', "json", CLI_BOOL, AT(json), NULL, "print JSON" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	struct psym_list_options options = *(const struct psym_list_options *)parsed;
	options.words = cli->operands;
	options.word_count = cli->operand_count;
	if (!options.json)
		cli_start_pager(cli);
	return psym_list_events(&options, &cli->options.diag, &cli->out);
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
	.options_size = sizeof(struct psym_list_options),
	.refused = "--deprecated --unit --raw-dump",
	.run = run,
};
