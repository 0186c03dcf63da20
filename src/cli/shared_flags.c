// The flags that several commands take.
#include "cli/flags.h"

#define IN(member) offsetof(struct cli_context, member)

static const struct {
	unsigned int group; // 0 for every command
	struct cli_flag flag;
} shared_flags[] = {
	{ CLI_HEADER,
	  { 0, "header", CLI_BOOL, IN(header), NULL, "first print the recording's header" } },
	{ CLI_HEADER,
	  { 0, "header-only", CLI_BOOL, IN(header_only), NULL, "print only the header" } },
	{ CLI_HEADER,
	  { 'I', "show-info", CLI_BOOL, IN(full_header), NULL,
	    "put the machine's topology in the header" } },

	{ CLI_INPUT,
	  { 'i', "input", CLI_STRINGS, IN(inputs), "FILE",
	    "the recording, an archive, or - for a pipe (default: perf.data)" } },
	{ CLI_INPUT,
	  { 'f', "force", CLI_BOOL, IN(options.store.force), NULL,
	    "use another user's JIT maps, and archives that grow very much" } },
	{ CLI_INPUT,
	  { 0, "jobs", CLI_UNSIGNED, IN(options.jobs), "N",
	    "threads to use (default: one for each CPU, up to 16)" } },

	{ CLI_SEARCH,
	  { 0, "buildid-dir", CLI_STRING, IN(options.store.buildid_dir), "DIR",
	    "the build-id cache (default: ~/.debug)" } },
	{ CLI_SEARCH,
	  { 0, "symfs", CLI_STRING, IN(options.store.symfs), "DIR",
	    "look for files under this root; with DIR,flat also directly in it" } },
	{ CLI_SEARCH,
	  { 0, "debug-dir", CLI_STRINGS, IN(debug_dirs), "DIR",
	    "also search this tree; may be repeated" } },
	{ CLI_SEARCH,
	  { 0, "archive", CLI_STRING, IN(options.store.perf_archive), "FILE",
	    "also search this output of `perf archive`" } },
	{ CLI_SEARCH,
	  { 0, "kallsyms", CLI_STRING, IN(options.store.kallsyms), "FILE",
	    "the recorded kernel's kallsyms" } },
	{ CLI_SEARCH,
	  { 'k', "vmlinux", CLI_STRING, IN(options.store.vmlinux), "FILE",
	    "the recorded kernel's vmlinux" } },
	{ CLI_SEARCH,
	  { 0, "ignore-vmlinux", CLI_BOOL, IN(options.store.ignore_vmlinux), NULL,
	    "use no vmlinux, even if one is found" } },

	{ CLI_NAMES,
	  { 0, "inline", CLI_BOOL, IN(options.frames.inlines), NULL,
	    "show inlined functions; --no-inline does not" } },
	{ CLI_NAMES,
	  { 0, "demangle", CLI_NOT_BOOL, IN(no_demangle), NULL,
	    "demangle C++ and Rust; --no-demangle does not" } },
	{ CLI_NAMES,
	  { 0, "demangle-kernel", CLI_BOOL, IN(options.frames.demangles_kernel), NULL,
	    "demangle the kernel's names too, such as those of its Rust" } },
	{ CLI_NAMES,
	  { 'v', "verbose", CLI_BOOL, IN(verbose), NULL, "show the parameters of C++ functions" } },

	{ CLI_FILTERS,
	  { 'c', "comms", CLI_STRING, IN(options.filter.comms), "NAME,...",
	    "only threads with these names" } },
	{ CLI_FILTERS,
	  { 0, "pid", CLI_STRING, IN(options.filter.pids), "PID,...", "only these processes" } },
	{ CLI_FILTERS,
	  { 0, "tid", CLI_STRING, IN(options.filter.tids), "TID,...", "only these threads" } },
	{ CLI_FILTERS,
	  { 'C', "cpu", CLI_STRING, IN(options.filter.cpus), "CPU,...",
	    "only these CPUs, such as 0,2-3" } },
	{ CLI_FILTERS,
	  { 0, "dsos", CLI_STRING, IN(options.filter.dsos), "NAME,...",
	    "only samples taken in these objects" } },
	{ CLI_FILTERS,
	  { 'S', "symbols", CLI_STRING, IN(options.filter.symbols), "NAME,...",
	    "only samples taken in these functions" } },
	{ CLI_FILTERS,
	  { 0, "time", CLI_STRING, IN(options.filter.time), "RANGE",
	    "only START,STOP in seconds, +START,+STOP from the first sample, or a share such as 10%/2" } },
	{ CLI_FILTERS,
	  { 0, "focus", CLI_STRING, IN(options.filter.focus), "REGEX",
	    "only stacks that hold a function whose name matches" } },
	{ CLI_FILTERS,
	  { 0, "ignore", CLI_STRING, IN(options.filter.ignore), "REGEX",
	    "leave out the stacks that hold such a function" } },
	{ CLI_FILTERS,
	  { 0, "weight", CLI_STRING, IN(options.filter.weight), "FIELD",
	    "weigh each sample by this numeric field of its tracepoint" } },
	{ CLI_FILTERS,
	  { 0, "switch-on", CLI_STRING, IN(options.filter.event_switch.on), "EVENT",
	    "only samples after one of this event" } },
	{ CLI_FILTERS,
	  { 0, "switch-off", CLI_STRING, IN(options.filter.event_switch.off), "EVENT",
	    "no samples after one of this event" } },
	{ CLI_FILTERS,
	  { 0, "show-on-off-events", CLI_BOOL, IN(options.filter.event_switch.shows_events), NULL,
	    "keep the samples that switch" } },
	{ CLI_FILTERS,
	  { 0, "max-stack", CLI_UNSIGNED, IN(options.max_stack), "N",
	    "at most this many frames of a stack" } },

	{ 0, { 'h', "help", CLI_BOOL, IN(help), NULL, "show this help" } },
};

static bool add_shared(struct cli_flag_list *list, const struct cli_flag *flag)
{
	struct cli_bound_flag bound = { flag, flag->letter, true };
	vector_for_each(own, &list->items) {
		if (strcmp(own->flag->name, flag->name) == 0)
			return true;
		if (own->letter == flag->letter)
			bound.letter = 0;
	}
	return vector_push(&list->items, bound);
}

bool cli_list_flags(const struct cli_command *command, struct cli_flag_list *list)
{
	for (const struct cli_flag *flag = command->flags; flag && flag->name; flag++)
		if (!vector_push(&list->items,
				 (struct cli_bound_flag){ flag, flag->letter, false }))
			return false;
	for (const struct cli_flag *flag = cli_capture_flag_table; flag->name; flag++)
		if ((command->groups & CLI_CAPTURE) && !add_shared(list, flag))
			return false;
	for (size_t i = 0; i < ARRAY_SIZE(shared_flags); i++) {
		unsigned int group = shared_flags[i].group;
		if ((command->groups & group) == group && !add_shared(list, &shared_flags[i].flag))
			return false;
	}
	return true;
}
