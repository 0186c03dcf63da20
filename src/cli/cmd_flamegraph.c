// `perfsym flamegraph`: a page, or a static picture.
#include "cli/merging.h"
#include "model/events.h"
#include "output/flamegraph/flamegraph.h"

// The timeline's steps: a millisecond up to 40 seconds, and a tenth of a second for an hour.
enum { LEAST_QUANTUM_NS = 1000000, QUANTUM_LIMIT = 40000 };

struct options {
	const char *output, *event, *title, *source_dir;
	bool sources;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "the page, or a static picture if it ends in .svg (default: flamegraph.html)" },
	{ 'e', "event", CLI_STRING, AT(event), "NAME", "only this event" },
	{ 0, "title", CLI_STRING, AT(title), "TEXT",
	  "the heading (default: the recording's name)" },
	{ 0, "sources", CLI_BOOL, AT(sources), NULL,
	  "put the text of the sampled source lines into the page" },
	{ 0, "source-dir", CLI_STRING, AT(source_dir), "DIR", "look for source files here" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	bool svg = cli_has_extension(options->output, ".svg");
	if (svg && options->sources)
		return psym_errorf(PSYM_ERROR_USAGE, "--sources is for a page, not a picture");
	if (options->source_dir && !options->sources)
		return psym_errorf(PSYM_ERROR_USAGE, "--source-dir needs --sources");
	const struct psym_profile_options columns = {
		.event = options->event,
		.stacks = true,
		.grain = svg ? PSYM_GRAIN_FUNCTION : PSYM_GRAIN_LINE,
		.comms = true,
		.threads = !svg,
		.time_quantum = svg ? 0 : LEAST_QUANTUM_NS,
		.quantum_limit = QUANTUM_LIMIT,
		.whole_waits = true,
	};
	AUTO_PROFILE *profile = NULL;
	AUTO_SINK out = { 0 };
	struct psym_error *err;
	if ((err = cli_take_inputs(cli)) ||
	    (err = options->sources ?
			   cli_load_open_profile(cli, &columns, options->output, &profile) :
			   cli_load_profile(cli, &columns, options->output, &profile)) ||
	    (err = cli_open_output(cli, options->output, 0666, &out)))
		return err;
	AUTO_MERGED_FUNCTIONS functions;
	if (!psym_merged_functions_init(&functions, profile,
					(struct psym_merge_options){ .mark_uncertain = true }))
		return psym_out_of_memory();
	struct psym_flamegraph graph = { profile, &functions, options->title,
					 .with_sources = options->sources,
					 .source_dir = options->source_dir };
	if (svg)
		err = psym_flamegraph_svg(
			&graph, psym_profile_single_event(profile, &cli->options.diag), &out);
	else
		err = psym_flamegraph_page(&graph, &out);
	return err ? err : cli_commit_output(&out);
}

const struct cli_command cmd_flamegraph = {
	.name = "flamegraph",
	.summary = "write an interactive flame graph as one HTML file",
	.operands = "[RECORDING...]",
	.description =
		"The page needs no network. It has a timeline, zoom, search, a bottom-up view, a table of functions, and each function's callers, callees and lines. Its address holds the view. Several recordings are added up.",
	.examples = "perfsym record ./app && perfsym flamegraph\n"
		    "perfsym flamegraph --sources -o review.html\n"
		    "perfsym flamegraph --comms app -o app.svg\n"
		    "perfsym flamegraph -o fleet.html host1.data host2.data",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .output = "flamegraph.html" },
	.run = run,
};
