// `perfsym export`: folded stacks, or a pprof profile.
#include <unistd.h>

#include "cli/merging.h"
#include "model/events.h"
#include "output/export/export.h"

struct options {
	const char *format, *output, *event;
	struct psym_folded_options folded;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 0, "format", CLI_STRING, AT(format), "FORMAT",
	  "folded or pprof (default: pprof if the output ends in .pb.gz or .pprof, else folded)" },
	{ 'o', "output", CLI_STRING, AT(output), "FILE", "write here (default: standard output)" },
	{ 'e', "event", CLI_STRING, AT(event), "NAME", "only this event" },
	{ 'n', "samples", CLI_BOOL, AT(folded.count_samples), NULL,
	  "folded: count samples rather than add up their periods" },
	{ 0, "annotate", CLI_BOOL, AT(folded.annotate), NULL,
	  "folded: mark kernel, JIT and inlined frames with _[k], _[j] and _[i]" },
	{ 0 },
};

static struct psym_error *choose_format(const struct options *options, bool *ret_pprof)
{
	bool pprof = options->format ? strcmp(options->format, "pprof") == 0 :
				       cli_has_extension(options->output, ".pb.gz") ||
					       cli_has_extension(options->output, ".pprof");
	if (options->format && !pprof && strcmp(options->format, "folded") != 0)
		return psym_errorf(PSYM_ERROR_USAGE, "--format takes folded or pprof, not '%s'",
				   options->format);
	if (pprof && (options->folded.count_samples || options->folded.annotate))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--samples and --annotate are for --format folded");
	if (pprof && cli_is_stdout(options->output) && isatty(STDOUT_FILENO))
		return psym_errorf(PSYM_ERROR_USAGE, "pprof is binary: name a file with -o");
	*ret_pprof = pprof;
	return NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	bool pprof = false;
	struct psym_error *err = choose_format(options, &pprof);
	if (err)
		return err;
	const struct psym_profile_options columns = {
		.event = options->event,
		.stacks = true,
		.grain = pprof ? PSYM_GRAIN_ADDRESS : PSYM_GRAIN_FUNCTION,
		.comms = true,
		.threads = pprof,
	};
	AUTO_PROFILE *profile = NULL;
	AUTO_SINK out = { 0 };
	if ((err = cli_take_inputs(cli)) ||
	    (err = cli_load_profile(cli, &columns, options->output, &profile)) ||
	    (err = cli_open_output(cli, options->output, 0666, &out)))
		return err;
	if (pprof) {
		err = psym_export_pprof(profile, &out);
	} else {
		struct psym_folded_options folded = options->folded;
		folded.event = psym_profile_single_event(profile, &cli->options.diag);
		err = psym_export_folded(profile, &folded, &out);
	}
	return err ? err : psym_sink_commit(&out);
}

const struct cli_command cmd_export = {
	.name = "export",
	.summary = "write folded stacks or a pprof profile",
	.operands = "[RECORDING...]",
	.description =
		"Folded stacks suit flamegraph.pl, inferno and speedscope. The pprof profile is "
		"fully named, so that pprof, Pyroscope and Parca need no binaries. Several "
		"recordings merge into one profile.",
	.examples = "perfsym export --format folded > app.folded\n"
		    "perfsym export --format pprof -o app.pb.gz && go tool pprof -top app.pb.gz\n"
		    "perfsym export --format pprof -o fleet.pb.gz host1.data host2.data",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
