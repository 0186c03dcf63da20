// The table of the flags for a capture, and their way into its options.
#include "cli/capture_flags.h"

#include "base/text.h"
#include "cli/context.h"
#include "cli/perfconfig.h"

#define IN(member) offsetof(struct cli_context, capture.member)

const struct cli_flag cli_capture_flag_table[] = {
	{ 'p', "pid", CLI_STRING, IN(options.target.pids), "PID,...", "sample these processes" },
	{ 't', "tid", CLI_STRING, IN(options.target.tids), "TID,...", "sample these threads" },
	{ 'a', "all-cpus", CLI_BOOL, IN(options.target.system_wide), NULL,
	  "sample the whole system" },
	{ 'C', "cpu", CLI_STRING, IN(options.target.cpus), "CPU,...",
	  "sample these CPUs, such as 0,2-3" },
	{ 'G', "cgroup", CLI_STRING, IN(options.target.cgroups), "NAME,...",
	  "sample these control groups" },
	{ 'u', "uid", CLI_STRING, IN(options.target.user), "USER", "sample this user's processes" },
	{ 'i', "no-inherit", CLI_BOOL, IN(options.target.no_inherit), NULL,
	  "leave out new threads and child processes" },

	{ 'e', "event", CLI_STRINGS, IN(events), "EVENT,...",
	  "what to sample (default: cycles, or else cpu-clock); see `perfsym list`" },
	{ 0, "filter", CLI_STRINGS, IN(filters), "EXPRESSION",
	  "only the hits of the tracepoint before it that match" },
	{ 'F', "freq", CLI_STRING, IN(frequency), "HZ", "samples a second, or max (default: 999)" },
	{ 'c', "count", CLI_STRING, IN(period), "N", "take a sample every N events" },
	{ 0, "all-user", CLI_BOOL, IN(options.all_user), NULL, "sample only in user mode" },
	{ 0, "all-kernel", CLI_BOOL, IN(options.all_kernel), NULL, "sample only in the kernel" },
	{ 'D', "delay", CLI_STRING, IN(delay), "MS",
	  "wait before the first sample; -1 waits for --control" },
	{ 0, "strict-freq", CLI_BOOL, IN(options.strict_frequency), NULL,
	  "fail if the kernel does not allow -F" },

	{ 0, "no-stacks", CLI_BOOL, IN(no_stacks), NULL, "take no stacks" },
	{ 0, "no-call-graph", CLI_BOOL, IN(no_stacks) },
	{ 'g', "stacks", CLI_BOOL, IN(stacks), NULL,
	  "take whole stacks, as is the default except under the name perf" },
	{ 0, "call-graph", CLI_STRING, IN(call_graph), "MODE",
	  "dwarf[,SIZE] (the default), fp[,DEPTH], lbr or no" },
	{ 0, "jit", CLI_BOOL, IN(jit), NULL,
	  "make Python, Node, Java and .NET name their generated code" },
	{ 'b', "branch-any", CLI_BOOL, IN(any_branches), NULL, "also the last branches taken" },
	{ 'j', "branch-filter", CLI_STRING, IN(branch_filter), "KIND,...",
	  "the same for some kinds, such as any_call,u" },
	{ 'd', "data", CLI_BOOL, IN(options.data_addresses), NULL, "also data addresses" },
	{ 0, "sample-cpu", CLI_BOOL, IN(options.sample_cpu), NULL, "also each sample's CPU" },
	{ 0, "switch-events", CLI_BOOL, IN(options.switch_events), NULL, "also context switches" },
	{ 0, "off-cpu", CLI_BOOL, IN(options.off_cpu), NULL,
	  "also the time that threads wait, as the events offcpu-time and wall-time" },
	{ 'k', "clockid", CLI_STRING, IN(clock), "CLOCK",
	  "the clock of the samples (default: monotonic)" },
	{ 'm', "mmap-pages", CLI_STRING, IN(ring_size), "SIZE",
	  "of each CPU's ring buffer, in pages or as in 8M" },
	{ 'r', "realtime", CLI_UNSIGNED, IN(options.realtime_priority), "PRIORITY",
	  "empty the rings with this SCHED_FIFO priority" },
	{ 0, "all-cgroups", CLI_BOOL, IN(options.contents.cgroups), NULL,
	  "also each sample's cgroup" },
	{ 0, "no-bpf-event", CLI_BOOL, IN(options.contents.no_bpf_events), NULL,
	  "do not follow the loading of BPF programs" },
	{ 0 },
};

static struct psym_error *parse_count(const char *flag, const char *text, uint64_t *ret)
{
	if (text_to_decimal(text_of_string(text), ret) && *ret && *ret <= INT64_MAX)
		return NULL;
	return psym_errorf(PSYM_ERROR_USAGE, "%s takes a number above 0, not '%s'", flag, text);
}

static struct psym_error *parse_rate(const struct cli_capture_flags *flags,
				     struct psym_capture_options *options)
{
	struct psym_error *err =
		flags->period ? parse_count("-c", flags->period, &options->period) : NULL;
	if (err || !flags->frequency)
		return err;
	options->frequency = UINT64_MAX;
	return strcmp(flags->frequency, "max") == 0 ?
		       NULL :
		       parse_count("-F", flags->frequency, &options->frequency);
}

static struct psym_error *parse_delay(const char *text, struct psym_capture_options *options)
{
	uint64_t delay = PSYM_DELAY_UNTIL_ENABLED;
	if (strcmp(text, "-1") != 0 &&
	    (!text_to_decimal(text_of_string(text), &delay) || delay > INT_MAX))
		return psym_errorf(PSYM_ERROR_USAGE, "-D takes milliseconds or -1, not '%s'", text);
	if (delay == PSYM_DELAY_UNTIL_ENABLED && !options->control)
		return psym_errorf(PSYM_ERROR_USAGE, "-D -1 needs --control to start the sampling");
	options->delay_ms = (unsigned int)delay;
	return NULL;
}

// A --filter belongs to the last -e before it.
static struct psym_error *pair_filters(struct cli_capture_flags *flags)
{
	const struct cli_strings *events = &flags->events, *filters = &flags->filters;
	vector_for_each(text, &events->items)
		if (!vector_push(&flags->requests, (struct psym_event_request){ *text }))
			return psym_out_of_memory();
	for (size_t i = 0; i < filters->items.count; i++) {
		size_t before = 0;
		vector_for_each(place, &events->positions)
			before += *place < filters->positions.data[i];
		if (!before || flags->requests.data[before - 1].filter)
			return psym_errorf(PSYM_ERROR_USAGE,
					   "each --filter must follow an -e of its own");
		flags->requests.data[before - 1].filter = filters->items.data[i];
	}
	flags->options.events = flags->requests.data;
	flags->options.event_count = flags->requests.count;
	return NULL;
}

static void take_configured_size(struct psym_stack_options *stacks,
				 const struct psym_config *config)
{
	const char *text = cli_setting_value(config, "call-graph.dump-size");
	uint64_t size;
	if (!stacks->copy_size && text && text_to_decimal(text_of_string(text), &size))
		stacks->copy_size = (uint32_t)(min_u64(size, PSYM_LARGEST_STACK_COPY) + 7) & ~7U;
}

// Programs that run `perf` parse samples without stacks unless they ask for them, and perf's
// configuration only says how those are taken. Its rate is too high for copies of stacks.
static void take_defaults_of_perf(struct cli_context *cli)
{
	enum { PERF_FREQUENCY = 4000 };
	struct cli_capture_flags *flags = &cli->capture;
	if (!flags->stacks && (!flags->call_graph || cli_is_configured(cli, "call-graph")))
		flags->options.stacks.mode = PSYM_CALL_GRAPH_NONE;
	if (flags->options.stacks.mode != PSYM_CALL_GRAPH_DWARF)
		flags->options.usual_frequency = PERF_FREQUENCY;
}

struct psym_error *cli_capture_options(struct cli_context *cli)
{
	struct cli_capture_flags *flags = &cli->capture;
	struct psym_capture_options *options = &flags->options;
	options->stacks.mode = PSYM_CALL_GRAPH_DWARF;
	options->has_clock = flags->clock;
	options->version = PERFSYM_VERSION;
	const char *branches = flags->branch_filter ? flags->branch_filter :
			       flags->any_branches  ? "any" :
						      NULL;
	struct psym_error *err = pair_filters(flags);
	if (err || (err = parse_rate(flags, options)) ||
	    (flags->call_graph &&
	     (err = psym_parse_call_graph(flags->call_graph, &options->stacks))) ||
	    (branches && (err = psym_parse_branch_filter(branches, &options->branch_filter))) ||
	    (flags->delay && (err = parse_delay(flags->delay, options))) ||
	    (flags->clock && (err = psym_parse_clock(flags->clock, &options->clock))))
		return err;
	take_configured_size(&options->stacks, &cli->config);
	if (options->target.system_wide &&
	    (options->target.pids || options->target.tids || options->target.user))
		cli_message("-p, -t and -u win over -a, as in perf");
	if (flags->no_stacks)
		options->stacks.mode = PSYM_CALL_GRAPH_NONE;
	if (cli->named_perf)
		take_defaults_of_perf(cli);
	return flags->ring_size ? psym_parse_ring_size(flags->ring_size, &options->ring_size) :
				  NULL;
}

void cli_capture_flags_free(struct cli_capture_flags *flags)
{
	cli_strings_free(&flags->events);
	cli_strings_free(&flags->filters);
	vector_free(&flags->requests);
}
