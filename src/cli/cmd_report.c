// perfsym report: where the samples fell, with perf's flags.
#include "cli/browser.h"
#include "cli/perfconfig.h"
#include "cli/terminal.h"
#include "output/header/header.h"
#include "output/report/report.h"
#include "output/report/sort_keys.h"
#include "output/report/stats.h"
#include "output/report/tasks.h"

struct options {
	struct psym_report_options report;
	struct psym_annotate_options listing; // in the browser
	const char *syntax, *dsos, *color, *ignore_callees;
	bool branches, no_branches, no_graphs, stats;
	bool dump, unsorted, tasks, maps;
	bool no_itrace, modules;
	struct cli_interface interface;
};

#define OWN(member) offsetof(struct options, member)
#define AT(member) OWN(report.member)

static const struct cli_flag flags[] = {
	{ 's', "sort", CLI_STRING, AT(sort), "KEY,...",
	  "what makes a row: comm comm_nodigit pid tgid cgroup cpu socket time parent dso symbol symoff symbol_size srcline srcfile local_weight local_ins_lat code_page_size trace, or a tracepoint's [EVENT.]FIELD; for branches also dso_from dso_to symbol_from symbol_to addr_from addr_to srcline_from srcline_to mispredict cycles" },
	{ 'F', "fields", CLI_STRING, AT(fields), "FIELD,...",
	  "the columns: keys, and overhead overhead_children overhead_sys overhead_us sample period" },
	{ 'w', "column-widths", CLI_STRING, AT(widths), "N,...",
	  "the widths of the first columns" },
	{ 'p', "parent", CLI_STRING, AT(parent), "REGEX",
	  "add a column of the function on each stack that matches" },
	{ 'x', "exclude-other", CLI_BOOL, AT(exclude_other), NULL,
	  "leave out the stacks that have no such parent" },
	{ 0, "ignore-callees", CLI_STRING, OWN(ignore_callees), "REGEX",
	  "count what matching functions call as their own" },
	{ 0, "symbol-filter", CLI_STRING, AT(symbol_filter), "TEXT",
	  "only the rows of functions whose names hold this" },
	{ 0, "show-cpu-utilization", CLI_BOOL, AT(show_cpu_utilization), NULL,
	  "part Self into the kernel's and the user's" },
	{ 0, "showcpuutilization", CLI_BOOL, AT(show_cpu_utilization), NULL, NULL },
	{ 0, "skip-empty", CLI_NOT_BOOL, AT(show_empty), NULL,
	  "leave out events without samples; --no-skip-empty does not" },
	{ 0, "time-quantum", CLI_STRING, AT(time_quantum), "TIME",
	  "the span of a row of --sort time (default: 100ms)" },
	{ 0, "ns", CLI_BOOL, AT(nanoseconds), NULL, "print times with nanoseconds" },
	{ 0, "raw-trace", CLI_BOOL, AT(raw_trace), NULL,
	  "show the fields of --sort as they are stored" },
	{ 0, "children", CLI_BOOL, AT(children), NULL,
	  "also count a sample for its callers; --no-children does not" },
	{ 'g', "call-graph", CLI_OPTIONAL_STRING, AT(call_graph), "WORD,...",
	  "graph, fractal, flat, folded or none; a threshold in percent; a limit; caller or callee; function, address or srcline; percent, period or count" },
	{ 0, "no-call-graph", CLI_BOOL, OWN(no_graphs), NULL, NULL },
	{ 'G', "inverted", CLI_BOOL, AT(inverted), NULL, "draw call graphs from the callers down" },
	{ 'H', "hierarchy", CLI_BOOL, AT(hierarchy), NULL,
	  "nest the rows, one level for each key" },
	{ 0, "group", CLI_BOOL, AT(group), NULL, "show the events of a group side by side" },
	{ 0, "group-sort-idx", CLI_UNSIGNED, AT(group_order), "N",
	  "the same, in the order of its event number N, from 0" },
	{ 'T', "threads", CLI_BOOL, AT(thread_counts), NULL,
	  "add each thread's counts, from `perf record -s`" },
	{ 0, "no-branch-stack", CLI_BOOL, OWN(no_branches), NULL,
	  "count samples even if they hold branches" },
	{ 'b', "branch-stack", CLI_BOOL, OWN(branches), NULL,
	  "count branches (the default if they were recorded)" },
	{ 'n', "show-nr-samples", CLI_BOOL, AT(show_samples), NULL, "add a column of samples" },
	{ 0, "show-total-period", CLI_BOOL, AT(show_period), NULL, "add a column of periods" },
	{ 0, "percent-limit", CLI_STRING, AT(percent_limit), "PERCENT",
	  "leave out rows and calls under this share" },
	{ 0, "percentage", CLI_STRING, AT(percentage), "KIND",
	  "absolute (of all samples) or relative (of those that pass the filters)" },
	{ 'd', "dsos", CLI_STRING, OWN(dsos), "NAME,...", "only these objects" },
	{ 'U', "hide-unresolved", CLI_BOOL, AT(hide_unresolved), NULL,
	  "leave out addresses without a name" },
	{ 't', "field-separator", CLI_STRING, AT(separator), "TEXT", "put this between columns" },
	{ 0, "full-source-path", CLI_BOOL, AT(full_source_path), NULL,
	  "print whole paths of source files" },
	{ 'q', "quiet", CLI_BOOL, AT(quiet), NULL, "print only the rows, and no warnings" },
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print the report as JSON" },
	{ 0, "stats", CLI_BOOL, OWN(stats), NULL, "only count the records of each type" },
	{ 'D', "dump-raw-trace", CLI_BOOL, OWN(dump), NULL,
	  "print each record's bytes and fields, and then the counts" },
	{ 0, "disable-order", CLI_BOOL, OWN(unsorted), NULL,
	  "with -D, keep the order of the file" },
	{ 0, "tasks", CLI_BOOL, OWN(tasks), NULL, "only print the tree of threads" },
	{ 0, "mmaps", CLI_BOOL, OWN(maps), NULL, "the same, with each thread's maps" },
	{ 0, "no-itrace", CLI_BOOL, OWN(no_itrace), NULL,
	  "decode no hardware trace, as is always the case" },
	{ 'm', "modules", CLI_BOOL, OWN(modules), NULL,
	  "name the code of modules, as is always done" },
	{ 0, "stdio", CLI_BOOL, OWN(interface.stdio), NULL, "print text, also on a terminal" },
	{ 0, "tui", CLI_BOOL, OWN(interface.tui), NULL,
	  "open the browser, which is the default on a terminal" },
	{ 0, "source", CLI_BOOL, OWN(listing.source), NULL,
	  "show source lines in the browser's listings; --no-source does not" },
	{ 0, "prefix", CLI_STRING, OWN(listing.prefix), "DIR",
	  "there, put this before the absolute path of each source file" },
	{ 0, "prefix-strip", CLI_UNSIGNED, OWN(listing.prefix_strip), "N",
	  "first take this many folders off that path" },
	{ 'M', "disassembler-style", CLI_STRING, OWN(syntax), "STYLE",
	  "there, for x86: att or intel" },
	{ 0, "stdio-color", CLI_OPTIONAL_STRING, OWN(color), "WHEN", "always, never or auto" },
	{ 0 },
};

// The flag that asks for the recording's records in place of a profile, or NULL.
static const char *records_flag(const struct options *options)
{
	return options->dump  ? "-D" :
	       options->stats ? "--stats" :
	       options->maps  ? "--mmaps" :
	       options->tasks ? "--tasks" :
				NULL;
}

static struct psym_error *print_records(struct cli_context *cli, const struct options *options,
					struct psym_session *session)
{
	AUTO_BUF out = { 0 };
	if (cli->header || cli->header_only)
		psym_print_header(&out, session->header, cli->full_header);
	else if (options->dump && !options->report.quiet)
		buf_string(&out, PSYM_REPORT_HEADER_HINT);
	struct psym_error *err = psym_sink_flush(&cli->out, &out);
	if (err || cli->header_only)
		return err;
	if (options->dump)
		return psym_view_dump(session, options->report.show_empty, &cli->out);
	if (options->stats)
		return psym_view_stats(session, options->report.show_empty, &cli->out);
	return psym_view_tasks(session, options->maps, &cli->out);
}

// One of the flags that were given and that only the text has, or NULL.
static const char *text_flag(const struct cli_context *cli, const struct options *options)
{
	const struct psym_report_options *report = &options->report;
	bool group = report->group && !cli_is_configured(cli, "group");
	if (cli_graph_needs_text(report->call_graph))
		return "this -g";
	return report->json		    ? "--json" :
	       report->separator	    ? "-t" :
	       group			    ? "--group" :
	       report->group_order	    ? "--group-sort-idx" :
	       report->thread_counts	    ? "-T" :
	       report->fields		    ? "--fields" :
	       report->widths		    ? "-w" :
	       report->show_cpu_utilization ? "--show-cpu-utilization" :
	       cli->header		    ? "--header" :
	       cli->header_only		    ? "--header-only" :
					      records_flag(options);
}

// The browser has one kind of graph, and shows one event at a time.
static void apply_config(const struct cli_context *cli, bool browses,
			 struct psym_report_options *report)
{
	const struct psym_config *config = &cli->config;
	report->sort_is_default = cli_is_configured(cli, "sort");
	report->group_is_default = !cli_is_given(cli, "group") && !report->group_order;
	if (report->group_is_default && !cli_is_configured(cli, "group"))
		report->group = cli->named_perf && !report->json;
	report->group &= !browses;
	report->show_empty &= !browses;
	report->graph_defaults = (struct psym_graph_defaults){
		.mode = browses ? NULL : cli_setting_value(config, "call-graph.print-type"),
		.order = cli_setting_value(config, "call-graph.order"),
		.grain = browses ? NULL : cli_setting_value(config, "call-graph.sort-key"),
		.threshold = cli_setting_value(config, "call-graph.threshold"),
		.limit = cli_setting_value(config, "call-graph.print-limit"),
	};
}

static bool needs_perf(const void *parsed)
{
	const struct options *options = parsed;
	return psym_report_lacks_key(options->report.sort) ||
	       psym_report_lacks_key(options->report.fields);
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_report_options report = options->report;
	if (options->unsorted && !options->dump)
		return psym_errorf(PSYM_ERROR_USAGE, "--disable-order is for -D");
	if (options->stats && (options->tasks || options->maps))
		return psym_errorf(PSYM_ERROR_USAGE, "--stats does not go with --tasks or --mmaps");
	cli->options.delivery = (struct psym_delivery){ .announced = options->dump,
							.unsorted = options->unsorted,
							.unjoined = options->dump };
	if (cli->operand_count > !report.symbol_filter)
		return psym_errorf(PSYM_ERROR_USAGE, "report takes one part of a function's name");
	if (cli->operand_count)
		report.symbol_filter = cli->operands[0];
	cli->options.filter.ignore_callees = options->ignore_callees;
	report.group |= report.group_order > 0;
	report.header = cli->header;
	report.full_header = cli->full_header;
	if (report.json && (report.group || report.separator || report.header || cli->header_only ||
			    records_flag(options)))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json does not go with --group, -t, --header, -D, --stats, --tasks or --mmaps");
	report.branches = options->no_branches ? PSYM_CHOICE_NO :
			  options->branches    ? PSYM_CHOICE_YES :
						 PSYM_CHOICE_DEFAULT;
	if (options->no_graphs)
		report.call_graph = "none";
	cli->options.filter.dsos = options->dsos;
	if (report.quiet)
		cli_silence_warnings(cli);
	bool browses;
	struct psym_annotate_options listing = options->listing;
	struct psym_error *err;
	if ((err = cli_finish_listing_options(&listing, options->syntax)) ||
	    (err = cli_wants_browser(options->interface, text_flag(cli, options), &browses)))
		return err;
	apply_config(cli, browses, &report);
	if (browses)
		return cli_browse(cli, (struct tui_options){ report, listing });
	struct psym_sessions sessions;
	if ((err = cli_choose_color(*options->color ? options->color : "always", &report.color)) ||
	    (err = cli_open_recordings(cli, &sessions)))
		return err;
	cli_start_pager(cli);
	if (!records_flag(options) && !cli->header_only)
		return psym_view_report(sessions, &report, &cli->out);
	for (size_t i = 0; i < sessions.count && !err; i++)
		err = print_records(cli, options, sessions.data[i]);
	return err;
}

const struct cli_command cmd_report = {
	.name = "report",
	.summary = "show where the samples fell, with call graphs",
	.operands = "[SYMBOL]",
	.description =
		"On a terminal it opens a browser, in which ? lists the keys. Otherwise it prints "
		"the layout of `perf report --stdio`, with a table for each event.",
	.examples = "perfsym record ./app && perfsym report\n"
		    "perfsym report --no-children --sort dso,symbol --percent-limit 1\n"
		    "perfsym report --sort srcline -g none --symbols parse_line\n"
		    "perfsym report --json -g none",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS | CLI_HEADER,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .report.children = true,
					     .listing.source = true,
					     .syntax = "att",
					     .color = "auto" },
	.refused =
		"--pretty --gtk --parallelism --asm-raw --branch-history --objdump --addr2line "
		"--addr2line-style --unwind-style --mem-mode --samples --itrace --show-ref-call-graph "
		"--stitch-lbr --socket-filter --percent-type --total-cycles --latency --no-modules",
	.needs_perf = needs_perf,
	.run = run,
};
