// perfsym top: records into a window on the last minute, and shows it as it changes.
#include <inttypes.h>
#include <signal.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/browser.h"
#include "cli/signals.h"
#include "output/top/feed.h"
#include "output/top/table.h"
#include "tui/terminal.h"

struct options {
	struct psym_report_options report;
	struct cli_interface interface;
	double delay, window;
	struct psym_filter_options filter;
	const char *vmlinux;
	unsigned int entries, max_stack;
	bool hide_kernel, hide_user, zero, force;
};

#define OWN(member) offsetof(struct options, member)
#define AT(member) OWN(report.member)

static const struct cli_flag flags[] = {
	{ 'd', "delay", CLI_DOUBLE, OWN(delay), "SECONDS", "between refreshes (default: 1)" },
	{ 0, "window", CLI_DOUBLE, OWN(window), "SECONDS",
	  "how much to show, and to keep for saving (default: 60)" },
	{ 's', "sort", CLI_STRING, AT(sort), "KEY,...", "what makes a row, as for `report`" },
	{ 0, "children", CLI_BOOL, AT(children), NULL,
	  "also count a sample for its callers; --no-children does not" },
	{ 'H', "hierarchy", CLI_BOOL, AT(hierarchy), NULL,
	  "nest the browser's rows, one level for each key" },
	{ 'n', "show-nr-samples", CLI_BOOL, AT(show_samples), NULL, "add a column of samples" },
	{ 0, "percent-limit", CLI_STRING, AT(percent_limit), "PERCENT",
	  "leave out rows under this share" },
	{ 0, "show-total-period", CLI_BOOL, AT(show_period), NULL, "add a column of periods" },
	{ 'z', "zero", CLI_BOOL, OWN(zero), NULL, "show only the samples since the last refresh" },
	{ 'K', "hide_kernel_symbols", CLI_BOOL, OWN(hide_kernel), NULL, "as --all-user" },
	{ 'U', "hide_user_symbols", CLI_BOOL, OWN(hide_user), NULL, "as --all-kernel" },
	{ 0, "comms", CLI_STRING, OWN(filter.comms), "NAME,...", "only threads with these names" },
	{ 0, "dsos", CLI_STRING, OWN(filter.dsos), "NAME,...", "only these objects" },
	{ 0, "symbols", CLI_STRING, OWN(filter.symbols), "NAME,...", "only these functions" },
	{ 0, "percentage", CLI_STRING, AT(percentage), "KIND",
	  "absolute (of all samples) or relative (of those that pass the filters)" },
	{ 0, "ignore-callees", CLI_STRING, OWN(filter.ignore_callees), "REGEX",
	  "count what matching functions call as their own" },
	{ 0, "max-stack", CLI_UNSIGNED, OWN(max_stack), "N",
	  "at most this many frames of a stack" },
	{ 'k', "vmlinux", CLI_STRING, OWN(vmlinux), "FILE", "the running kernel's vmlinux" },
	{ 0, "force", CLI_BOOL, OWN(force), NULL, "use another user's JIT maps" },
	{ 0, "stdio", CLI_BOOL, OWN(interface.stdio), NULL, "print a table at each refresh" },
	{ 0, "tui", CLI_BOOL, OWN(interface.tui), NULL,
	  "open the browser, which is the default on a terminal" },
	{ 'E', "entries", CLI_UNSIGNED, OWN(entries), "N", "the rows of each table (default: 20)" },
	{ 0 },
};

static volatile sig_atomic_t asked_to_end;

// The first signal ends the command that is profiled too. A second one does not wait for that.
static void on_signal(int number)
{
	if (asked_to_end) {
		tui_terminal_rescue();
		signal(number, SIG_DFL);
		raise(number);
	}
	asked_to_end = true;
	tui_hang_up();
}

static void catch_signals(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART }, old;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
			sigaction(endings[i], &action, NULL);
	cli_outlive_shrinking_files();
}

// The last table has every sample, also after a signal.
static struct psym_error *print_tables(struct cli_context *cli, const struct options *options,
				       struct psym_feed *feed, struct psym_live *live)
{
	enum { POLL_NS = 50000000 };
	uint64_t delay = (uint64_t)(options->delay * NS_PER_SECOND), due = steady_ns() + delay;
	struct psym_error *err = NULL;
	AUTO_BUF out = { 0 };
	for (bool replaced; !err && !psym_live_has_ended(live);) {
		nanosleep(&(struct timespec){ .tv_nsec = POLL_NS }, NULL);
		if (asked_to_end)
			psym_recorder_stop(psym_feed_recorder(feed));
		err = psym_live_advance(live, &replaced);
		if (err || (steady_ns() < due && !psym_live_has_ended(live)))
			continue;
		due = max_u64(due + delay, steady_ns());
		psym_top_print_tables(live, options->entries, &out);
		err = psym_sink_flush(&cli->out, &out);
	}
	return err;
}

// `browser` is NULL for tables.
static struct psym_error *show(struct cli_context *cli, const struct options *options,
			       struct psym_feed *feed, struct tui_options *browser)
{
	struct psym_report_options report = options->report;
	report.interactive = browser;
	struct psym_session_options session = cli->options;
	session.input = "top";
	session.filter = options->filter;
	session.max_stack = options->max_stack;
	session.store.vmlinux = options->vmlinux;
	session.store.force = options->force;
	session.frames.inlines |= report.interactive;
	uint64_t shown_ns = options->zero ? (uint64_t)(options->delay * NS_PER_SECOND) : 0;
	CLEANUP(psym_live_destroy_guard) struct psym_live *live = NULL;
	struct psym_error *err;
	if ((err = psym_feed_start(feed)) ||
	    (err = psym_live_create(psym_feed_window(feed), &session, &report, shown_ns, &live)))
		return err;
	return browser ? tui_browse_live(live, browser, (unsigned int)(options->delay * 1000)) :
			 print_tables(cli, options, feed, live);
}

static struct psym_error *open_feed(struct cli_context *cli, const struct options *options,
				    bool browses, struct psym_feed **ret)
{
	if (!(options->delay >= 0.05 && options->delay <= 3600))
		return psym_errorf(PSYM_ERROR_USAGE, "-d takes from 0.05 to 3600 seconds");
	if (!(options->window >= 1 && options->window <= 3600))
		return psym_errorf(PSYM_ERROR_USAGE, "--window takes from 1 to 3600 seconds");
	if (options->hide_kernel && options->hide_user)
		return psym_errorf(PSYM_ERROR_USAGE, "-K and -U together would hide everything");
	cli->capture.options.all_user |= options->hide_kernel;
	cli->capture.options.all_kernel |= options->hide_user;
	struct psym_error *err = cli_capture_options(cli);
	if (err)
		return err;
	if (!cli->operand_count && cli->capture.jit)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--jit sets the environment of a command, and none is given");
	struct psym_recorder_options settings = {
		.capture = cli->capture.options,
		.command = { cli->operands, .streams = browses ? PSYM_CHILD_HAS_NO_STREAMS :
								 PSYM_CHILD_SHARES_STREAMS },
		.jit = cli->capture.jit,
		.buildid_dir = cli->options.store.buildid_dir,
		.no_cache = true, // looking at a machine should not copy its programs
		.jobs = cli->options.jobs,
		.diag = cli->options.diag,
	};
	settings.capture.command_line = cli->command_line;
	if ((err = psym_feed_open(&settings, (uint64_t)(options->window * NS_PER_SECOND), ret)))
		return err;
	if (psym_feed_is_of_own_user(*ret))
		cli_message(
			"you may not sample the whole machine, so only your own processes are shown");
	return NULL;
}

// perf's top takes in one --call-graph how stacks are recorded, and then the words of `report -g`.
// Those are returned, or NULL. `*text` is set to the first part, which lies in `mode`.
static const char *split_call_graph(const char **text, struct psym_buf *mode)
{
	struct psym_text word = { *text, strchrnul(*text, ',') };
	const char *end = word.pos;
	if (text_equals(word, "fp") || text_equals(word, "dwarf")) {
		const char *after = *word.end ? word.end + 1 + strspn(word.end + 1, "0123456789") :
						word.end;
		end = *after && *after != ',' ? word.end : after;
	} else if (text_equals(word, "lbr") || text_equals(word, "no")) {
		end = word.end;
	}
	buf_bytes(mode, word.pos, (size_t)(end - word.pos));
	*text = mode->size ? psym_buf_text(mode) : "dwarf";
	return *end ? end + (*end == ',') : NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	struct options own = *(const struct options *)parsed, *options = &own;
	AUTO_BUF mode = { 0 };
	if (cli->capture.call_graph)
		own.report.call_graph = split_call_graph(&cli->capture.call_graph, &mode);
	if (mode.failed)
		return psym_out_of_memory();
	if (cli_graph_needs_text(own.report.call_graph))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--call-graph: top draws only the type graph, by function");
	struct tui_options browser = { .annotate.source = true,
				       .inlines = cli->options.frames.inlines };
	CLEANUP(psym_feed_close_guard) struct psym_feed *feed = NULL;
	bool browses;
	struct psym_error *err;
	if ((err = cli_wants_browser(options->interface, NULL, &browses)) ||
	    (err = open_feed(cli, options, browses, &feed)))
		return err;
	catch_signals();
	if (browses && (err = cli_open_terminal(&browser)))
		return err;
	err = show(cli, options, feed, browses ? &browser : NULL);
	if (browses)
		cli_close_terminal();

	// If the recorder has failed, whatever else went wrong came of that.
	bool had_ended = psym_window_has_ended(psym_feed_window(feed));
	struct psym_error *of_recorder = psym_feed_finish(feed);
	if (of_recorder) {
		psym_error_free(err);
		return of_recorder;
	}
	uint64_t lost = psym_recorder_stats(psym_feed_recorder(feed)).capture.lost_samples;
	if (lost)
		cli_message(
			"%" PRIu64
			" samples were lost; sample less often (-F), or give the rings more room (-m)",
			lost);
	if (had_ended && !asked_to_end)
		cli->status = psym_recorder_status(psym_feed_recorder(feed));
	return err;
}

const struct cli_command cmd_top = {
	.name = "top",
	.summary = "watch where the time goes, live",
	.operands = "[--] [COMMAND [ARGUMENT...]]",
	.description =
		"It samples as `record` does, with whole stacks, and shows the last minute in the "
		"browser of `report`, where old samples fade. With no target it shows the machine, "
		"or your own processes if that is all that you may see. In the browser, a command's "
		"output is discarded.",
	.examples = "sudo perfsym top\n"
		    "perfsym top -p 1234\n"
		    "perfsym top --stdio -d 5 -- make",
	.groups = CLI_CAPTURE | CLI_SEARCH | CLI_NAMES,
	.runs_command = true,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults =
		&(const struct options){
			.report.children = true, .delay = 1, .window = 60, .entries = 20 },
	.refused = "-D,--dump-symtab -f,--count-filter -w,--column-widths -M,--disassembler-style "
		   "--addr2line --asm-raw --branch-history --fields "
		   "--group-sort-idx --namespaces --num-thread-synthesize --objdump --overwrite "
		   "--prefix --prefix-strip --proc-map-timeout --raw-trace --show-on-off-events "
		   "--source --stitch-lbr --switch-off --switch-on --sym-annotate",
	.run = run,
};
