// `perfsym record`: samples a command or running tasks into a perf.data.
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/context.h"
#include "cli/signals.h"
#include "cli/temporary_probes.h"
#include "record/recorder.h"

enum { DEFAULT_ZSTD_LEVEL = 1, HIGHEST_ZSTD_LEVEL = 22 };

struct options {
	const char *output, *compression, *switch_output, *buildid_dir;
	struct cli_strings probes;
	const char *vmlinux;
	unsigned int max_files, jobs;
	bool quiet, keep_stacks, no_cache, always_so;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'o', "output", CLI_STRING, AT(output), "FILE",
	  "write here, or - for a pipe (default: perf.data)" },
	{ 'z', "compression-level", CLI_OPTIONAL_STRING, AT(compression), "LEVEL",
	  "compress with zstd, as in -z or -z9" },
	{ 0, "switch-output", CLI_OPTIONAL_STRING, AT(switch_output), "WHEN",
	  "start a new file on SIGUSR2, or as in =100M or =30s" },
	{ 0, "switch-max-files", CLI_UNSIGNED, AT(max_files), "N",
	  "keep only the last N of those" },
	{ 0, "keep-stacks", CLI_BOOL, AT(keep_stacks), NULL,
	  "write the copies of stacks, as perf does, and not their frames" },
	{ 0, "probe", CLI_STRINGS, AT(probes), "PROBE",
	  "add it as `perfsym probe` does, record it, and remove it" },
	{ 0, "vmlinux", CLI_STRING, AT(vmlinux), "FILE", "the running kernel's, for --probe" },
	{ 'N', "no-buildid-cache", CLI_BOOL, AT(no_cache), NULL, "keep no files in the cache" },
	{ 0, "buildid-dir", CLI_STRING, AT(buildid_dir), "DIR",
	  "the build-id cache (default: ~/.debug)" },
	{ 0, "jobs", CLI_UNSIGNED, AT(jobs), "N",
	  "threads that unwind (default: one for each CPU, up to 16)" },
	{ 'q', "quiet", CLI_BOOL, AT(quiet), NULL,
	  "say nothing unless something fails or is lost" },
	{ 'T', "timestamp", CLI_BOOL, AT(always_so) },
	{ 'P', "period", CLI_BOOL, AT(always_so) },
	{ 0, "buildid-mmap", CLI_BOOL, AT(always_so) },
	{ 0 },
};

static struct psym_error *parse_compression(const char *text, int *ret)
{
	uint64_t level = DEFAULT_ZSTD_LEVEL;
	if (*text && (!text_to_decimal(text_of_string(text), &level) || level > HIGHEST_ZSTD_LEVEL))
		return psym_errorf(PSYM_ERROR_USAGE, "-z takes a level up to %d, not '%s'",
				   HIGHEST_ZSTD_LEVEL, text);
	*ret = (int)level;
	return NULL;
}

static struct psym_error *parse_switch(const char *text, struct psym_output_options *output)
{
	static const char units[] = "BKMGsmhd";
	static const uint64_t scales[] = { 1, 1 << 10, 1 << 20, 1 << 30, 1, 60, 3600, 86400 };
	output->switches = true;
	if (!*text || strcmp(text, "signal") == 0)
		return NULL;
	struct psym_text digits = { text, text + strlen(text) - 1 };
	const char *unit = strchr(units, *digits.end);
	uint64_t number;
	if (!unit || !text_to_decimal(digits, &number) || !number || number > UINT32_MAX)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--switch-output takes signal, a size such as 100M, or a time "
				   "such as 30s, not '%s'",
				   text);
	number *= scales[unit - units];
	if (unit < strchr(units, 's'))
		output->switch_size = number;
	else
		output->switch_ns = min_u64(number, INT64_MAX / NS_PER_SECOND) * NS_PER_SECOND;
	return NULL;
}

static void say_finished(void *context, const char *name, uint64_t size, uint64_t samples)
{
	(void)context;
	cli_message("wrote %" PRIu64 " sample%s to %s (%.2f MB)", samples, samples == 1 ? "" : "s",
		    name, (double)size / 1e6);
}

static struct psym_error *choose_output(const struct options *options,
					struct psym_recorder_options *ret)
{
	struct psym_output_options *output = &ret->output;
	output->path = options->output ? options->output : "perf.data";
	output->max_files = options->max_files;
	output->finished = options->quiet ? NULL : say_finished;
	if (strcmp(output->path, "-") == 0 || strcmp(output->path, "/dev/stdout") == 0) {
		if (isatty(STDOUT_FILENO))
			return psym_errorf(
				PSYM_ERROR_USAGE,
				"a recording is binary: pipe it on, or name a file with -o");
		output->path = NULL;
		output->fd = STDOUT_FILENO;
		ret->command.streams = PSYM_CHILD_PRINTS_TO_STDERR;
	}
	if (options->max_files && !options->switch_output)
		return psym_errorf(PSYM_ERROR_USAGE, "--switch-max-files is for --switch-output");
	struct psym_error *err =
		options->switch_output ? parse_switch(options->switch_output, output) : NULL;
	return err || !options->compression ?
		       err :
		       parse_compression(options->compression, &output->zstd_level);
}

static struct psym_recorder *_Atomic running;

static void on_signal(int number)
{
	struct psym_recorder *recorder = running;
	if (recorder && number == SIGUSR2)
		psym_recorder_switch_output(recorder);
	else if (recorder)
		psym_recorder_stop(recorder);
}

// The command is forked by now, so it keeps the signals' ways as they were. A second Ctrl-C ends us
// at once.
static void catch_signals(struct psym_recorder *recorder, bool switches)
{
	running = recorder;
	cli_outlive_shrinking_files();
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, hangup;
	if (switches)
		sigaction(SIGUSR2, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) // as by nohup
		sigaction(SIGHUP, &action, NULL);
	action.sa_flags |= (int)SA_RESETHAND;
	sigaction(SIGINT, &action, NULL);
}

static double percent(uint64_t part, uint64_t whole)
{
	return 100 * (double)part / (double)whole;
}

static void say_what_was_lost(const struct psym_recorder_stats *stats, bool quiet)
{
	const struct psym_capture_stats *capture = &stats->capture;
	uint64_t shortened = capture->shortened_copies + capture->dropped_copies;
	if (capture->lost_samples)
		cli_message(
			"%" PRIu64 " samples were lost (%.1f%%), as the rings were full. Sample "
			"less often (-F), or give them more room (-m, `ulimit -l`)",
			capture->lost_samples,
			percent(capture->lost_samples, capture->lost_samples + capture->samples));
	if (capture->lost_side_band)
		cli_message("%" PRIu64 " records of maps and threads were lost, so some frames may "
			    "lack their names",
			    capture->lost_side_band);
	if (shortened)
		cli_message("%" PRIu64 " stacks (%.1f%%) were shortened to keep up. Sample less "
			    "often (-F), or use --call-graph fp",
			    shortened, percent(shortened, capture->samples));
	if (!quiet && stats->cut_stacks * 100 > stats->stacks)
		cli_message("%.1f%% of the stacks are cut short; `perfsym doctor` says why",
			    percent(stats->cut_stacks, stats->stacks));
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	cli->options.store.vmlinux = options->vmlinux;
	// The recorder is closed first, and with it the probes' events.
	CLEANUP(cli_remove_temporary_probes) struct cli_temporary_probes probes = { 0 };
	struct psym_error *err =
		cli_add_temporary_probes(&probes, cli, &options->probes, &cli->capture.events);
	if (err || (err = cli_capture_options(&cli->capture, &cli->config)))
		return err;
	struct psym_recorder_options settings = {
		.capture = cli->capture.options,
		.command.arguments = cli->operands,
		.jit = cli->capture.jit,
		.buildid_dir = options->buildid_dir ? options->buildid_dir :
						      cli->options.store.buildid_dir,
		.no_cache = options->no_cache,
		.copies_files = true,
		.jobs = options->jobs,
		.diag = cli->options.diag,
	};
	settings.capture.keeps_copies = options->keep_stacks;
	settings.capture.command_line = cli->command_line;
	if (!cli->operand_count && settings.jit)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--jit sets the environment of a command, and none is given");
	// As in perf.
	if (!cli->operand_count && !capture_has_target(&settings.capture))
		settings.capture.target.system_wide = true;

	CLEANUP(psym_recorder_close_guard) struct psym_recorder *recorder = NULL;
	if ((err = choose_output(options, &settings)) ||
	    (err = psym_recorder_open(&settings, &recorder)))
		return err;
	catch_signals(recorder, settings.output.switches);
	err = psym_recorder_run(recorder);
	running = NULL;
	int status = psym_recorder_status(recorder);
	// After an error it is of use only if it tells that the command could not be run.
	if (!err || status == 126 || status == 127)
		cli->status = status;
	struct psym_recorder_stats stats = psym_recorder_stats(recorder);
	if (!err)
		say_what_was_lost(&stats, options->quiet);
	return err;
}

const struct cli_command cmd_record = {
	.name = "record",
	.summary = "sample a command or running tasks, with whole stacks",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description =
		"Stacks are unwound as they arrive, so programs need no frame pointers, and the "
		"file holds only addresses. The files that frames are in are kept in the build-id "
		"cache. With -p, -t, -a, -C, -G or -u, a command only says how long to record; "
		"without one, Ctrl-C ends the recording. The status is the command's.",
	.examples = "perfsym record ./app && perfsym report\n"
		    "perfsym record -p 1234 -- sleep 10\n"
		    "perfsym record --jit node server.js\n"
		    "sudo perfsym record -a -e sched:sched_switch -- sleep 1",
	.groups = CLI_CAPTURE,
	.runs_command = true,
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused = "-r,--realtime -R,--raw-samples -s,--stat -n,--no-samples -B,--no-buildid "
		   "-W,--weight -I,--intr-regs -S,--snapshot -v,--verbose --user-regs --aio "
		   "--affinity --all-cgroups --aux-sample --buildid-all --control --kcore "
		   "--max-size --namespaces --overwrite --per-thread --phys-data --tail-synthesize "
		   "--threads --timestamp-filename --transaction",
	.run = run,
};
