// perfsym evlist: the events of a recording.
#include "cli/context.h"
#include "output/each_record.h"
#include "output/evlist/evlist.h"

#define AT(member) offsetof(struct psym_evlist_options, member)

static const struct cli_flag flags[] = {
	{ 'v', "verbose", CLI_BOOL, AT(attributes), NULL, "show each event's attributes" },
	{ 'F', "freq", CLI_BOOL, AT(frequency), NULL, "show its frequency or period" },
	{ 'g', "group", CLI_BOOL, AT(groups), NULL, "show each group on one line" },
	{ 0, "trace-fields", CLI_BOOL, AT(trace_fields), NULL, "show the fields of tracepoints" },
	{ 0 },
};

static void pass_over(void *context, const struct psym_header *header,
		      const struct psym_record *record)
{
	(void)context, (void)header, (void)record;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct psym_evlist_options *options = parsed;
	if (options->groups && (options->attributes || options->frequency))
		return psym_errorf(PSYM_ERROR_USAGE, "--group does not go with -v or -F");
	cli->no_notes = true;
	struct psym_session *session;
	struct psym_error *err = cli_open_recording(cli, NULL, &session);
	if (err || (err = psym_view_evlist(session->header, options, &cli->out)))
		return err;
	// A recorder that writes to a pipe would die if that were closed.
	return session->header->streamed ? psym_each_record(session->reader, pass_over, NULL) :
					   NULL;
}

const struct cli_command cmd_evlist = {
	.name = "evlist",
	.summary = "list the events of a recording",
	.description = "The text is that of `perf evlist`.",
	.examples = "perfsym evlist\n"
		    "perfsym evlist -v -i old.data",
	.groups = CLI_INPUT,
	.flags = flags,
	.options_size = sizeof(struct psym_evlist_options),
	.run = run,
};
