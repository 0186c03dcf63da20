// `perfsym record`: samples a command or running tasks into a perf.data.
#include <inttypes.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/text.h"
#include "capture/configure.h"
#include "cli/context.h"
#include "cli/signals.h"
#include "cli/temporary_probes.h"
#include "output/header/header.h"
#include "record/recorder.h"

enum { DEFAULT_ZSTD_LEVEL = 1, HIGHEST_ZSTD_LEVEL = 22 };

struct options {
	const char *output, *compression, *switch_output, *buildid_dir;
	struct cli_strings probes;
	const char *vmlinux, *max_size, *control, *synthesis, *user_registers, *interrupt_registers;
	struct psym_record_contents contents;
	unsigned int max_files, jobs;
	bool quiet, keep_stacks, no_cache, all_files, stamps_name, per_thread, latency, unbuffered,
		dry_run;
	bool verbose, exclude_self;
	const char *without_effect; // the value of a flag that tunes what we have no need of
	bool always_so;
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
	{ 0, "timestamp-filename", CLI_BOOL, AT(stamps_name), NULL,
	  "give the file the time as a suffix" },
	{ 0, "max-size", CLI_STRING, AT(max_size), "SIZE",
	  "stop once this much is written, as in 100M" },
	{ 0, "control", CLI_STRING, AT(control), "fifo:IN[,OUT]",
	  "take enable, disable, stop and ping from there, or from fd:IN[,OUT]" },
	{ 0, "no-buffering", CLI_BOOL, AT(unbuffered), NULL, "empty the rings at each sample" },
	{ 0, "per-thread", CLI_BOOL, AT(per_thread), NULL, "as -i, unless CPUs are sampled" },
	{ 0, "latency", CLI_BOOL, AT(latency), NULL, "as --switch-events" },
	{ 0, "dry-run", CLI_BOOL, AT(dry_run), NULL, "only check the flags and the events' names" },

	{ 'R', "raw-samples", CLI_BOOL, AT(contents.raw), NULL, "also raw data and CPUs" },
	{ 'W', "weight", CLI_BOOL, AT(contents.weight), NULL, "also weights, such as latencies" },
	{ 'I', "intr-regs", CLI_OPTIONAL_STRING, AT(interrupt_registers), "NAME,...",
	  "also the registers at the interrupt; -I? lists them" },
	{ 0, "user-regs", CLI_OPTIONAL_STRING, AT(user_registers), "NAME,...",
	  "also the registers of user code" },
	{ 0, "sample-mem-info", CLI_BOOL, AT(contents.data_source), NULL,
	  "also where data came from" },
	{ 0, "phys-data", CLI_BOOL, AT(contents.physical_addresses), NULL,
	  "also physical addresses of data" },
	{ 0, "data-page-size", CLI_BOOL, AT(contents.data_page_size), NULL,
	  "also the sizes of data's pages" },
	{ 0, "code-page-size", CLI_BOOL, AT(contents.code_page_size), NULL,
	  "also the sizes of code's pages" },
	{ 0, "transaction", CLI_BOOL, AT(contents.transaction), NULL,
	  "also the flags of transactions" },
	{ 0, "data-mmap", CLI_BOOL, AT(contents.data_maps), NULL, "also the maps of data" },
	{ 0, "running-time", CLI_BOOL, AT(contents.running_time), NULL,
	  "also how long the events of :S ran" },
	{ 's', "stat", CLI_BOOL, AT(contents.thread_counts), NULL,
	  "also each new thread's counts" },
	{ 'n', "no-samples", CLI_BOOL, AT(contents.no_samples), NULL, "take no samples" },
	{ 0, "synth", CLI_STRING, AT(synthesis), "KIND,...",
	  "what to describe that runs already: all, no, task, mmap or cgroup" },
	{ 0, "kernel-callchains", CLI_BOOL, AT(contents.only_kernel_chain), NULL,
	  "only the kernel's part of stacks" },
	{ 0, "user-callchains", CLI_BOOL, AT(contents.only_user_chain), NULL,
	  "only the user's part of stacks" },
	{ 0, "keep-stacks", CLI_BOOL, AT(keep_stacks), NULL,
	  "write the copies of stacks, as perf does, and not their frames" },
	{ 0, "probe", CLI_STRINGS, AT(probes), "PROBE",
	  "add it as `perfsym probe` does, record it, and remove it" },
	{ 0, "vmlinux", CLI_STRING, AT(vmlinux), "FILE", "the running kernel's, for --probe" },
	{ 'N', "no-buildid-cache", CLI_BOOL, AT(no_cache), NULL, "keep no files in the cache" },
	{ 'B', "no-buildid", CLI_BOOL, AT(no_cache), NULL, "the same" },
	{ 0, "buildid-all", CLI_BOOL, AT(all_files), NULL,
	  "also keep the files that no frame is in" },
	{ 0, "buildid-dir", CLI_STRING, AT(buildid_dir), "DIR",
	  "the build-id cache (default: ~/.debug)" },
	{ 0, "jobs", CLI_UNSIGNED, AT(jobs), "N",
	  "threads that unwind (default: one for each CPU, up to 16)" },
	{ 'q', "quiet", CLI_BOOL, AT(quiet), NULL,
	  "say nothing unless something fails or is lost" },
	{ 'v', "verbose", CLI_BOOL, AT(verbose), NULL,
	  "first print the header, with the events as they were opened" },
	{ 0, "exclude-perf", CLI_BOOL, AT(exclude_self), NULL,
	  "leave out the tracepoints that perfsym itself hits" },
	// The rings never wait for a write, and no process's maps are cut short.
	{ 0, "aio", CLI_OPTIONAL_STRING, AT(without_effect), "N" },
	{ 0, "proc-map-timeout", CLI_STRING, AT(without_effect), "MS" },
	{ 'T', "timestamp", CLI_BOOL, AT(always_so) },
	{ 'P', "period", CLI_BOOL, AT(always_so) },
	{ 0, "buildid-mmap", CLI_BOOL, AT(always_so) },
	{ 0, "sample-identifier", CLI_BOOL, AT(always_so) },
	{ 0, "timestamp-boundary", CLI_BOOL, AT(always_so) },
	{ 0 },
};

static struct psym_error *parse_compression(const char *text, int *ret)
{
	uint64_t level = DEFAULT_ZSTD_LEVEL;
	text += *text == '='; // cargo-flamegraph writes -z=3
	if (*text && (!text_to_decimal(text_of_string(text), &level) || level > HIGHEST_ZSTD_LEVEL))
		return psym_errorf(PSYM_ERROR_USAGE, "-z takes a level up to %d, not '%s'",
				   HIGHEST_ZSTD_LEVEL, text);
	*ret = (int)level;
	return NULL;
}

// A number above 0 and one of the `units`, each of which has its scale.
static bool parse_quantity(const char *text, const char *units, const uint64_t *scales,
			   uint64_t *ret)
{
	struct psym_text digits = { text, text + strspn(text, "0123456789") };
	const char *unit = strlen(digits.end) == 1 ? strchr(units, *digits.end) : NULL;
	uint64_t number;
	if (!unit || !text_to_decimal(digits, &number) || !number || number > UINT32_MAX)
		return false;
	*ret = number * scales[unit - units];
	return true;
}

static bool parse_size(const char *text, uint64_t *ret)
{
	return parse_quantity(text, "BKMG", (const uint64_t[]){ 1, 1 << 10, 1 << 20, 1 << 30 },
			      ret);
}

static struct psym_error *parse_switch(const char *text, struct psym_output_options *output)
{
	output->switches = true;
	if (!*text || strcmp(text, "signal") == 0 || parse_size(text, &output->switch_size))
		return NULL;
	uint64_t seconds;
	if (!parse_quantity(text, "smhd", (const uint64_t[]){ 1, 60, 3600, 86400 }, &seconds))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--switch-output takes signal, a size such as 100M, or a time "
				   "such as 30s, not '%s'",
				   text);
	output->switch_ns = min_u64(seconds, INT64_MAX / NS_PER_SECOND) * NS_PER_SECOND;
	return NULL;
}

static struct psym_recorder *_Atomic running;

static void say_finished(void *context, const char *name, uint64_t size, uint64_t samples)
{
	(void)context;
	cli_message("wrote %" PRIu64 " sample%s to %s (%.2f MB)", samples, samples == 1 ? "" : "s",
		    name, (double)size / 1e6);
}

// Scripts take the file's name and the count from these lines.
static void say_finished_as_perf(void *context, const char *name, uint64_t size, uint64_t samples)
{
	(void)context;
	AUTO_BUF shown = { 0 };
	psym_escape_text(&shown, name);
	fprintf(stderr,
		"[ perf record: Woken up %" PRIu64 " times to write data ]\n"
		"[ perf record: Captured and wrote %.3f MB %s (%" PRIu64 " samples) ]\n",
		psym_recorder_stats(running).capture.wakeups, (double)size / (1 << 20),
		psym_buf_text(&shown), samples);
}

// Clients of --control wait for perf's words.
static void say_toggled(bool enabled)
{
	fputs(enabled ? "Events enabled\n" : "Events disabled\n", stderr);
}

// As in `perf record ./app | perf report`. Under our own name the command keeps its pipe.
static const char *default_output(const struct cli_context *cli)
{
	struct stat status;
	return cli->named_perf && fstat(STDOUT_FILENO, &status) == 0 && S_ISFIFO(status.st_mode) ?
		       "-" :
		       "perf.data";
}

static struct psym_error *choose_output(const struct cli_context *cli,
					const struct options *options,
					struct psym_recorder_options *ret)
{
	struct psym_output_options *output = &ret->output;
	output->path = options->output ? options->output : default_output(cli);
	output->stamps_name = options->stamps_name;
	output->max_files = options->max_files;
	output->finished = options->quiet  ? NULL :
			   cli->named_perf ? say_finished_as_perf :
					     say_finished;
	if (strcmp(output->path, "-") == 0 || strcmp(output->path, "/dev/stdout") == 0) {
		if (isatty(STDOUT_FILENO))
			return psym_errorf(
				PSYM_ERROR_USAGE,
				"a recording is binary: pipe it on, or name a file with -o");
		output->path = NULL;
		output->fd = STDOUT_FILENO;
		ret->command.streams = PSYM_CHILD_PRINTS_TO_STDERR;
	}
	if (options->max_size && !parse_size(options->max_size, &output->max_size))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--max-size takes a size such as 100M, not '%s'",
				   options->max_size);
	if (options->max_files && !options->switch_output)
		return psym_errorf(PSYM_ERROR_USAGE, "--switch-max-files is for --switch-output");
	struct psym_error *err =
		options->switch_output ? parse_switch(options->switch_output, output) : NULL;
	return err || !options->compression ?
		       err :
		       parse_compression(options->compression, &output->zstd_level);
}

static struct psym_error *choose_contents(const struct options *options,
					  struct psym_record_contents *contents)
{
	// These two come from the flags that `top` has too.
	struct psym_record_contents shared = *contents;
	*contents = options->contents;
	contents->cgroups = shared.cgroups;
	contents->no_bpf_events = shared.no_bpf_events;
	if (contents->only_kernel_chain && contents->only_user_chain)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "give either --kernel-callchains or --user-callchains");
	struct psym_error *err = NULL;
	if (options->user_registers)
		err = psym_parse_registers("--user-regs", options->user_registers,
					   &contents->user_registers);
	if (!err && options->interrupt_registers)
		err = psym_parse_registers("-I", options->interrupt_registers,
					   &contents->interrupt_registers);
	if (!err && options->synthesis)
		err = psym_parse_synthesis(options->synthesis, &contents->unsynthesized);
	return err;
}

static struct psym_error *choose_capture(struct cli_context *cli, const struct options *options)
{
	struct psym_capture_options *capture = &cli->capture.options;
	struct psym_target_options *target = &capture->target;
	capture->keeps_copies = options->keep_stacks;
	capture->command_line = cli->command_line;
	capture->control = options->control;
	capture->toggled = options->quiet ? NULL : say_toggled;
	capture->excluded_pid = options->exclude_self ? getpid() : 0;
	capture->unbuffered = options->unbuffered;
	capture->switch_events |= options->latency;
	if (!cli->operand_count && cli->capture.jit)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--jit sets the environment of a command, and none is given");
	// Both as in perf.
	target->system_wide |= !cli->operand_count && !capture_has_target(capture);
	target->no_inherit |= options->per_thread && !target->system_wide && !target->cpus;
	return choose_contents(options, &capture->contents) ?: cli_capture_options(cli);
}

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

static struct psym_error *check_events(const struct psym_capture_options *capture)
{
	CLEANUP(psym_event_list_free) struct psym_event_list list = { 0 };
	return psym_events_parse(&list, capture);
}

static struct psym_error *print_header(const struct psym_recorder *recorder)
{
	AUTO_BUF out = { 0 };
	psym_print_header(&out, psym_recorder_header(recorder), false);
	return psym_sink_flush(&(const struct psym_sink){ STDERR_FILENO, "standard error" }, &out);
}

// `*ret_signal` is the one that ended the command, if any did.
static struct psym_error *record(struct cli_context *cli, const struct options *options,
				 int *ret_signal)
{
	cli->options.store.vmlinux = options->vmlinux;
	if (options->dry_run && options->probes.items.count)
		return psym_errorf(PSYM_ERROR_USAGE, "to check a probe, run `perfsym probe -n`");
	// The recorder is closed first, and with it the probes' events.
	CLEANUP(cli_remove_temporary_probes) struct cli_temporary_probes probes = { 0 };
	struct psym_error *err =
		cli_add_temporary_probes(&probes, cli, &options->probes, &cli->capture.events);
	if (err || (err = choose_capture(cli, options)))
		return err;
	struct psym_recorder_options settings = {
		.capture = cli->capture.options,
		.command.arguments = cli->operands,
		.jit = cli->capture.jit,
		.buildid_dir = options->buildid_dir ? options->buildid_dir :
						      cli->options.store.buildid_dir,
		.no_cache = options->no_cache,
		.keeps_all_files = options->all_files,
		.jobs = options->jobs,
		.diag = cli->options.diag,
	};
	if ((err = choose_output(cli, options, &settings)) || options->dry_run)
		return err ? err : check_events(&settings.capture);

	CLEANUP(psym_recorder_close_guard) struct psym_recorder *recorder = NULL;
	if ((err = psym_recorder_open(&settings, &recorder)) ||
	    (options->verbose && (err = print_header(recorder))))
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
	*ret_signal = psym_recorder_signal(recorder);
	return err;
}

// A parent such as cargo-flamegraph tells Ctrl-C from a failure by how we end. Other signals are
// only given as a status, since most would have us dump core.
static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	int ending = 0;
	struct psym_error *err = record(cli, parsed, &ending);
	if (!err && (ending == SIGINT || ending == SIGTERM) &&
	    !(err = psym_diag_check(&cli->options.diag))) {
		signal(ending, SIG_DFL);
		raise(ending);
	}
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
	.refused = "-S,--snapshot --affinity --aux-sample --debuginfod --kcore --mmap-flush "
		   "--namespaces --num-thread-synthesize --off-cpu-thresh --overwrite "
		   "--setup-filter --switch-output-event --tail-synthesize --threads "
		   "--no-buildid-mmap --no-period --no-sample-identifier --no-timestamp "
		   "--no-timestamp-boundary",
	.run = run,
};
