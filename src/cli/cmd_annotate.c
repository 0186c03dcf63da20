// perfsym annotate: the instructions of the functions that were sampled.
#include "base/text.h"
#include "cli/browser.h"
#include "cli/perfconfig.h"
#include "cli/terminal.h"
#include "output/annotate/annotate.h"

struct options {
	struct psym_annotate_options view;
	const char *dsos, *syntax, *color, *percent_type;
	bool quiet, modules, no_itrace;
	struct cli_interface interface;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 's', "symbol", CLI_STRING, AT(view.symbol), "SYMBOL", "the function to annotate" },
	{ 'd', "dsos", CLI_STRING, AT(dsos), "LIST", "only functions in these objects" },
	{ 0, "percent-limit", CLI_PERCENT, AT(view.percent_limit), "PERCENT",
	  "leave out functions with a smaller share of their event" },
	{ 'n', "show-nr-samples", CLI_BOOL, AT(view.show_samples), NULL,
	  "show numbers of samples instead of percentages" },
	{ 0, "show-total-period", CLI_BOOL, AT(view.show_period), NULL,
	  "show sums of periods instead of percentages" },
	{ 0, "percent-type", CLI_STRING, AT(percent_type), "TYPE",
	  "local-period (the default), local-hits, global-period or global-hits: of the function or the event, by period or samples" },
	{ 0, "group", CLI_BOOL, AT(view.group), NULL, "show the events of a group side by side" },
	{ 0, "skip-empty", CLI_BOOL, AT(view.skip_empty), NULL,
	  "give no column to an event without samples" },
	{ 0, "skip-missing", CLI_BOOL, AT(view.skip_missing), NULL,
	  "pass in silence over functions whose code is not at hand" },
	{ 0, "asm-raw", CLI_BOOL, AT(view.raw_bytes), NULL, "show each instruction's bytes" },
	{ 0, "source", CLI_BOOL, AT(view.source), NULL,
	  "show source lines (the default but for --stdio2; --no-source hides them)" },
	{ 0, "source-dir", CLI_STRING, AT(view.source_dir), "DIR", "look for source files here" },
	{ 0, "prefix", CLI_STRING, AT(view.prefix), "DIR",
	  "put this before the absolute path of each source file" },
	{ 0, "prefix-strip", CLI_UNSIGNED, AT(view.prefix_strip), "N",
	  "first take this many folders off that path" },
	{ 'l', "print-line", CLI_BOOL, AT(view.print_line), NULL,
	  "name the source line after each hot instruction" },
	{ 'P', "full-paths", CLI_BOOL, AT(view.full_paths), NULL,
	  "show whole paths of source files" },
	{ 'M', "disassembler-style", CLI_STRING, AT(syntax), "STYLE", "for x86: att or intel" },
	{ 0, "stdio", CLI_BOOL, AT(interface.stdio), NULL, "print text, also on a terminal" },
	{ 0, "stdio2", CLI_BOOL, AT(view.compact), NULL,
	  "print compact text, with arrows and offsets" },
	{ 0, "tui", CLI_BOOL, AT(interface.tui), NULL,
	  "open the browser, which is the default on a terminal" },
	{ 0, "stdio-color", CLI_STRING, AT(color), "WHEN",
	  "colour hot lines: always, never or auto" },
	{ 0, "json", CLI_BOOL, AT(view.json), NULL, "print each function as one line of JSON" },
	{ 'q', "quiet", CLI_BOOL, AT(quiet), NULL, "print no summary and no warnings" },
	// These ask for what is done anyway.
	{ 'm', "modules", CLI_BOOL, AT(modules), NULL, NULL },
	{ 0, "no-itrace", CLI_BOOL, AT(no_itrace), NULL, NULL },
	{ 0 },
};

static struct psym_error *parse_percent_type(const char *type, struct psym_annotate_options *view)
{
	if (!word_in_list(type, "local-period local-hits global-period global-hits"))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--percent-type takes local-period, local-hits, global-period or global-hits, not '%s'",
			type);
	view->global = starts_with(type, "global");
	view->by_samples = ends_with(type, "hits");
	return NULL;
}

static struct psym_compact_style configured_style(const struct psym_config *config)
{
	const char *use_offset = cli_setting_value(config, "annotate.use_offset") ?: "true";
	unsigned long level =
		strtoul(cli_setting_value(config, "annotate.offset_level") ?: "1", NULL, 10);
	return (struct psym_compact_style){ .addresses = strcmp(use_offset, "false") == 0,
					    .call_offsets = level >= 2,
					    .all_offsets = level >= 3 };
}

// A flag that the browser has nothing for, or NULL.
static const char *text_flag(const struct psym_annotate_options *view)
{
	return view->json			? "--json" :
	       view->compact			? "--stdio2" :
	       view->raw_bytes			? "--asm-raw" :
	       view->group			? "--group" :
	       view->global || view->by_samples ? "--percent-type" :
						  NULL;
}

static struct psym_error *view_options(struct cli_context *cli, const struct options *options,
				       struct psym_annotate_options *view)
{
	*view = options->view;
	if (cli->operand_count + (view->symbol != NULL) > 1)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "annotate takes one symbol; --symbols takes a list");
	if (cli->operand_count)
		view->symbol = cli->operands[0];
	if (view->json && (view->compact || view->group))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--json goes with neither --stdio2 nor --group");
	if (view->compact && !cli_is_given(cli, "source") && !cli_is_configured(cli, "source"))
		view->source = false;
	view->compact_style = configured_style(&cli->config);
	// perf prints it only with -l.
	view->summary = view->print_line || !(view->compact || options->quiet || cli->named_perf);
	return cli_finish_listing_options(view, options->syntax)       ?:
		       parse_percent_type(options->percent_type, view) ?:
		       cli_choose_color(options->color, &view->color);
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_annotate_options view;
	struct psym_error *err = view_options(cli, options, &view);
	if (err)
		return err;
	cli->options.filter.dsos = options->dsos;
	cli->one_function = view.symbol;
	if (options->quiet)
		cli_silence_warnings(cli);
	bool browses;
	if ((err = cli_wants_browser(options->interface, text_flag(&view), &browses)))
		return err;
	if (browses)
		return cli_browse(cli, (struct tui_options){ .report.children = true,
							     .annotate = view,
							     .start_annotated = true });
	// The listing reads the positions that it shows.
	cli->options.frames.inlines = cli->options.frames.lines = false;
	struct psym_sessions sessions;
	if ((err = cli_open_recordings(cli, &sessions)))
		return err;
	if (!view.json)
		cli_start_pager(cli);
	return psym_view_annotate(sessions, &view, &cli->out);
}

const struct cli_command cmd_annotate = {
	.name = "annotate",
	.summary = "show each instruction's share of the samples, with its source",
	.operands = "[SYMBOL]",
	.description =
		"Disassembles SYMBOL, or every function with samples, hottest first. On a terminal "
		"it opens the browser at the first. It reads "
		"code from programs, libraries, vmlinux, modules, kcore, BPF images and "
		"jitdumps of any architecture, and needs libLLVM 14 or later.",
	.examples = "perfsym annotate main\n"
		    "perfsym annotate --percent-limit 5 -n\n"
		    "perfsym annotate -k vmlinux --source-dir ~/linux vfs_read\n"
		    "perfsym annotate -d libc.so.6 --no-source --json",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .view.source = true,
					     .syntax = "att",
					     .color = "auto",
					     .percent_type = "local-period" },
	.refused = "-D,--dump-raw-trace --addr2line --code-with-type --data-type --gtk --insn-stat "
		   "--itrace --objdump --type-stat",
	.run = run,
};
