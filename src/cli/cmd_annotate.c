// perfsym annotate: the instructions of the functions that were sampled.
#include "cli/browser.h"
#include "cli/terminal.h"
#include "output/annotate/annotate.h"

struct options {
	struct psym_annotate_options view;
	const char *dsos, *syntax, *color;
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
	{ 0, "source", CLI_BOOL, AT(view.source), NULL,
	  "show source lines (the default; --no-source hides them)" },
	{ 0, "source-dir", CLI_STRING, AT(view.source_dir), "DIR", "look for source files here" },
	{ 'l', "print-line", CLI_BOOL, AT(view.print_line), NULL,
	  "name the source line after each hot instruction" },
	{ 'P', "full-paths", CLI_BOOL, AT(view.full_paths), NULL,
	  "show whole paths of source files" },
	{ 'M', "disassembler-style", CLI_STRING, AT(syntax), "STYLE", "for x86: att or intel" },
	{ 0, "stdio", CLI_BOOL, AT(interface.stdio), NULL, "print text, also on a terminal" },
	{ 0, "tui", CLI_BOOL, AT(interface.tui), NULL,
	  "open the browser, which is the default on a terminal" },
	{ 0, "stdio-color", CLI_STRING, AT(color), "WHEN",
	  "colour hot lines: always, never or auto" },
	{ 0, "json", CLI_BOOL, AT(view.json), NULL, "print each function as one line of JSON" },
	{ 0 },
};

static struct psym_error *view_options(struct cli_context *cli, const struct options *options,
				       struct psym_annotate_options *view)
{
	*view = options->view;
	if (cli->operand_count + (view->symbol != NULL) > 1)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "annotate takes one symbol; --symbols takes a list");
	if (cli->operand_count)
		view->symbol = cli->operands[0];
	view->intel_syntax = strcmp(options->syntax, "intel") == 0;
	if (!view->intel_syntax && strcmp(options->syntax, "att") != 0)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--disassembler-style takes att or intel, not '%s'",
				   options->syntax);
	return cli_choose_color(options->color, &view->color);
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_annotate_options view;
	struct psym_error *err = view_options(cli, options, &view);
	if (err)
		return err;
	cli->options.filter.dsos = options->dsos;
	bool browses;
	if ((err = cli_wants_browser(options->interface, view.json ? "--json" : NULL, &browses)))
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
	.defaults =
		&(const struct options){ .view.source = true, .syntax = "att", .color = "auto" },
	.refused =
		"-D,--dump-raw-trace -m,--modules -q,--quiet --addr2line --asm-raw --code-with-type "
		"--data-type --group --gtk --insn-stat --itrace "
		"--objdump --percent-type --prefix --prefix-strip --skip-empty --skip-missing "
		"--stdio2 --type-stat",
	.run = run,
};
