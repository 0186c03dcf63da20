// perfsym script: every sample, with perf's flags and fields.
#include <unistd.h>

#include "cli/context.h"
#include "cli/terminal.h"
#include "output/script/script.h"

struct options {
	struct cli_strings fields;
	struct psym_script_options script;
};

#define AT(member) offsetof(struct options, script.member)

static const struct cli_flag flags[] = {
	{ 'F', "fields", CLI_STRINGS, offsetof(struct options, fields), "[TYPE:]FIELD,...",
	  "the fields to print, or with + and - to add and remove: comm pid tid cpu time period event trace ip sym symoff dso dsoff srcline addr data_src weight ins_lat retire_lat phys_addr data_page_size code_page_size brstack brstacksym iregs uregs" },
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print each sample as one line of JSON" },
	{ 'G', "hide-call-graph", CLI_BOOL, AT(hide_stacks), NULL,
	  "print only each sample's own address" },
	{ 0, "full-source-path", CLI_BOOL, AT(full_source_path), NULL,
	  "print whole paths in srcline" },
	{ 0, "ns", CLI_BOOL, AT(nanoseconds), NULL, "print times to the nanosecond" },
	{ 0, "reltime", CLI_BOOL, AT(relative_time), NULL, "count time from the first line" },
	{ 0, "show-mmap-events", CLI_BOOL, AT(show_mmaps), NULL, "also print map records" },
	{ 0, "show-task-events", CLI_BOOL, AT(show_tasks), NULL,
	  "also print fork, comm and exit records" },
	{ 0, "show-switch-events", CLI_BOOL, AT(show_switches), NULL,
	  "also print context switches" },
	{ 0, "show-lost-events", CLI_BOOL, AT(show_lost), NULL,
	  "also print records of lost events" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_script_options script = options->script;
	script.header = cli->header;
	script.header_only = cli->header_only;
	script.full_header = cli->full_header;
	if (script.json && (script.header || script.header_only || script.show_mmaps ||
			    script.show_tasks || script.show_switches || script.show_lost))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json prints only samples, so not with --header or --show-*-events");
	struct psym_error *err;
	vector_for_each(fields, &options->fields.items) {
		if (script.json && strcmp(*fields, "+srcline") != 0)
			return psym_errorf(PSYM_ERROR_USAGE,
					   "--json has fixed members; its only -F is +srcline");
		if ((err = psym_fields_parse(&script.fields, *fields)))
			return err;
	}
	// Samples that scroll by are progress enough.
	if (isatty(cli->out.fd))
		cli->options.progress = NULL;
	struct psym_session *session;
	if ((err = cli_open_recording(cli, NULL, &session)))
		return err;
	cli_start_pager(cli);
	return psym_view_script(session, &script, &cli->out);
}

const struct cli_command cmd_script = {
	.name = "script",
	.summary = "print every sample with its named frames",
	.description =
		"The text has the layout of `perf script`, so whatever reads that reads this.",
	.examples = "perfsym record ./app && perfsym script\n"
		    "perfsym script -F +pid,+srcline --comms app\n"
		    "perf record -g -o - ./app | perfsym script -i - --json",
	.groups = CLI_INPUT | CLI_SEARCH | CLI_NAMES | CLI_FILTERS | CLI_HEADER,
	.flags = flags,
	.options_size = sizeof(struct options),
	.refused =
		"-D,--dump-raw-trace --dump-unsorted-raw-trace -L,--Latency -l,--list --list-dlfilters "
		"-s,--script -g,--gen-script --dlfilter --dlarg -d,--debug-mode -a,--all-cpus "
		"--addr-range --insn-trace --xed --call-trace --call-ret-trace --graph-function "
		"--stop-bt --deltatime --show-kernel-path --show-namespace-events "
		"--show-cgroup-events --show-round-events --show-bpf-events --show-text-poke-events "
		"--per-event-dump --max-blocks --itrace --demangle-kernel --unwind-style --addr2line "
		"--guestmount --guestvmlinux --guestkallsyms --guestmodules --guest-code --stitch-lbr "
		"--merge-callchains --switch-on --switch-off --show-on-off-events",
	.run = run,
};
