// perfsym probe: kprobes and uprobes at their source lines.
#include "cli/context.h"
#include "output/probe/probe.h"

struct options {
	const char *filter, *range;
	struct cli_strings modules;
	struct psym_probe_options view;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'l', "list", CLI_OPTIONAL_STRING, AT(filter), "FILTER",
	  "list the probes, or those whose [GROUP:]EVENT matches" },
	{ 'L', "line", CLI_STRING, AT(range), "FUNCTION",
	  "show its lines that can take a probe; it may end in @FILE and :FIRST-LAST" },
	{ 0, "kprobe-events", CLI_STRING, AT(view.kprobe_events), "FILE",
	  "a copy of tracefs's kprobe_events" },
	{ 0, "uprobe-events", CLI_STRING, AT(view.uprobe_events), "FILE",
	  "a copy of tracefs's uprobe_events" },
	{ 0, "kprobes-list", CLI_STRING, AT(view.kprobes_list), "FILE",
	  "a copy of debugfs's kprobes/list, for hidden addresses" },
	{ 'm', "module", CLI_STRINGS, AT(modules), "FILE",
	  "a module or its debug file; for --line, also its name" },
	{ 'x', "exec", CLI_STRING, AT(view.program), "FILE", "the program or library, for --line" },
	{ 's', "source", CLI_STRING, AT(view.source_dir), "DIR", "the source tree, for --line" },
	{ 0, "json", CLI_BOOL, AT(view.json), NULL, "print JSON" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	const struct options *options = values;
	if (!options->filter == !options->range)
		return psym_errorf(PSYM_ERROR_USAGE, "give either --list or --line");
	if (options->filter && (options->view.program || options->view.source_dir))
		return psym_errorf(PSYM_ERROR_USAGE, "--exec and --source go with --line");
	struct psym_probe_options view = options->view;
	view.modules = options->modules.items.data;
	view.module_count = options->modules.items.count;
	view.store = &cli->options.store;
	view.diag = &cli->options.diag;
	AUTO_BUF out = { 0 };
	struct psym_error *err = options->filter ? psym_probe_list(&view, options->filter, &out) :
						   psym_probe_lines(&view, options->range, &out);
	return err ? err : psym_sink_flush(&cli->out, &out);
}

const struct cli_command cmd_probe = {
	.name = "probe",
	.summary = "show kprobes and uprobes at their source lines",
	.description =
		"Lists the running kernel's probes, or those in copies of its files from any\n"
		"machine. It never adds or removes one.",
	.examples =
		"perfsym probe --list 'probe:vfs_*'\n"
		"perfsym probe -l --kprobe-events kprobe_events --kallsyms kallsyms -k vmlinux\n"
		"perfsym probe --line vfs_read -k vmlinux --source ~/linux\n"
		"perfsym probe --line parse_request -x ./server",
	.groups = CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused = "-a,--add -d,--del -D,--definition -V,--vars -F,--funcs -f,--force -n,--dry-run "
		   "-q,--quiet -v,--verbose --externs --range --no-inlines --max-probes --filter "
		   "--demangle --demangle-kernel --cache --target-ns --bootconfig",
	.run = run,
};
