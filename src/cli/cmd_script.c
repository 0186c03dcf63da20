// perfsym script: every sample, with perf's flags and fields.
#include <unistd.h>

#include "cli/context.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "output/script/script.h"

struct options {
	struct cli_strings fields;
	struct psym_script_options script;
	unsigned int addr_range;
	bool per_event, no_itrace, merges;
};

#define OWN(member) offsetof(struct options, member)
#define AT(member) OWN(script.member)

static const struct cli_flag flags[] = {
	{ 'F', "fields", CLI_STRINGS, OWN(fields), "[TYPE:]FIELD,...",
	  "the fields to print, or with + and - to add and remove: comm pid tid cpu misc time tod period event trace bpf-output cgroup ip sym symoff dso dsoff srcline srccode insn insnlen disasm addr data_src weight ins_lat retire_lat phys_addr data_page_size code_page_size brstack brstacksym brstackoff iregs uregs" },
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print each sample as one line of JSON" },
	{ 'G', "hide-call-graph", CLI_BOOL, AT(hide_stacks), NULL,
	  "print only each sample's own address" },
	{ 0, "stop-bt", CLI_STRING, AT(stop_at), "NAME,...",
	  "end each stack at the first of these functions" },
	{ 0, "addr-range", CLI_UNSIGNED, OWN(addr_range), "N",
	  "let each address of --symbols stand for N bytes" },
	{ 0, "show-kernel-path", CLI_BOOL, AT(kernel_path), NULL,
	  "call the kernel by the path of its vmlinux or kcore" },
	{ 0, "source-dir", CLI_STRING, AT(source_dir), "DIR",
	  "look for the files of srccode here" },
	{ 0, "full-source-path", CLI_BOOL, AT(full_source_path), NULL,
	  "print whole paths in srcline" },
	{ 0, "ns", CLI_BOOL, AT(nanoseconds), NULL, "print times to the nanosecond" },
	{ 0, "reltime", CLI_BOOL, AT(relative_time), NULL, "count time from the first line" },
	{ 0, "deltatime", CLI_BOOL, AT(delta_time), NULL, "count time from the line before" },
	{ 0, "show-mmap-events", CLI_BOOL, AT(show_mmaps), NULL, "also print map records" },
	{ 0, "show-task-events", CLI_BOOL, AT(show_tasks), NULL,
	  "also print fork, comm and exit records" },
	{ 0, "show-switch-events", CLI_BOOL, AT(show_switches), NULL,
	  "also print context switches" },
	{ 0, "show-lost-events", CLI_BOOL, AT(show_lost), NULL,
	  "also print records of lost events" },
	{ 0, "show-namespace-events", CLI_BOOL, AT(show_namespaces), NULL,
	  "also print threads' namespaces" },
	{ 0, "show-cgroup-events", CLI_BOOL, AT(show_cgroups), NULL, "also print new cgroups" },
	{ 0, "show-bpf-events", CLI_BOOL, AT(show_bpf), NULL,
	  "also print BPF programs as they come and go" },
	{ 0, "show-text-poke-events", CLI_BOOL, AT(show_text_pokes), NULL,
	  "also print changes to the kernel's code" },
	{ 0, "show-round-events", CLI_BOOL, AT(show_rounds), NULL,
	  "also print the ends of rounds, and keep the order of the file" },
	{ 'D', "dump-raw-trace", CLI_BOOL, AT(dump), NULL,
	  "also print each record's bytes and fields" },
	{ 0, "dump-unsorted-raw-trace", CLI_BOOL, AT(unsorted_dump), NULL,
	  "the same, in the order of the file" },
	{ 0, "per-event-dump", CLI_BOOL, OWN(per_event), NULL,
	  "write each event's samples to INPUT.EVENT.dump" },
	{ 0, "no-itrace", CLI_BOOL, OWN(no_itrace), NULL,
	  "decode no hardware trace, as is always the case" },
	{ 0, "merge-callchains", CLI_BOOL, OWN(merges), NULL,
	  "join deferred frames to their samples, as is always done" },
	{ 0 },
};

static struct psym_error *open_event_file(void *cli, const char *path, struct psym_sink *ret)
{
	return cli_open_output(cli, path, 0666, ret);
}

static struct psym_error *check_flags(const struct psym_script_options *script)
{
	if (script->relative_time && script->delta_time)
		return psym_errorf(PSYM_ERROR_USAGE, "--reltime does not go with --deltatime");
	if (!script->json)
		return NULL;
	if (script->header || script->header_only || psym_script_shows_records(script))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json prints only samples, so not with --header, -D or --show-*-events");
	if (script->stop_at || script->kernel_path || script->per_event.open)
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--json does not go with --stop-bt, --show-kernel-path or --per-event-dump");
	return NULL;
}

static bool needs_perf(const void *parsed)
{
	const struct options *options = parsed;
	vector_for_each(fields, &options->fields.items)
		if (psym_fields_are_lacking(*fields))
			return true;
	return false;
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_script_options script = options->script;
	script.header = cli->header;
	script.header_only = cli->header_only;
	script.full_header = cli->full_header;
	script.dump |= script.unsorted_dump;
	if (options->per_event)
		script.per_event = (struct psym_file_opener){ open_event_file, cli };
	struct psym_error *err = check_flags(&script);
	if (err)
		return err;
	cli->options.delivery = psym_script_delivery(&script);
	cli->options.filter.addr_range = options->addr_range;
	cli->options.filter.event_switch.sees_only_selected = true;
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
		"-L,--Latency -l,--list --list-dlfilters -s,--script -g,--gen-script --dlfilter "
		"--dlarg -d,--debug-mode -a,--all-cpus --insn-trace --xed --call-trace "
		"--call-ret-trace --graph-function --max-blocks --itrace --unwind-style --addr2line "
		"--guestmount --guestvmlinux --guestkallsyms --guestmodules --guest-code --stitch-lbr "
		"--no-merge-callchains",
	.needs_perf = needs_perf,
	.run = run,
};
