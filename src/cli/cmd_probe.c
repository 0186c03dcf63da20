// perfsym probe: adds, removes and lists probes, and shows what they can be put on.
#include <limits.h>
#include <signal.h>
#include <unistd.h>

#include "base/escape.h"
#include "cli/context.h"
#include "output/probe/probe.h"

struct options {
	struct cli_strings added, shown, deleted, variable_places;
	const char *list, *range, *functions, *filter;
	struct cli_strings programs, modules;
	bool json, quiet, verbose, no_demangle;
	struct psym_variable_listing variables;
	struct psym_probe_options probe;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'a', "add", CLI_STRINGS, AT(added), "PROBE", "add it to the running kernel" },
	{ 'd', "del", CLI_STRINGS, AT(deleted), "FILTER",
	  "remove the probes whose [GROUP:]EVENT matches" },
	{ 'D', "definition", CLI_STRINGS, AT(shown), "PROBE",
	  "only print the lines that would add it" },
	{ 'l', "list", CLI_OPTIONAL_STRING, AT(list), "FILTER",
	  "list the probes, or those whose [GROUP:]EVENT matches" },
	{ 'L', "line", CLI_STRING, AT(range), "RANGE",
	  "show the lines of FUNCTION[@FILE] or FILE that can take a probe; may end in :FIRST-LAST" },
	{ 'V', "vars", CLI_STRINGS, AT(variable_places), "PLACE",
	  "show the variables that a probe there can read" },
	{ 'F', "funcs", CLI_OPTIONAL_STRING, AT(functions), "FILTER", "list the functions" },
	{ 'x', "exec", CLI_STRINGS, AT(programs), "FILE",
	  "the program or library of the probes that follow" },
	{ 'm', "module", CLI_STRINGS, AT(modules), "FILE",
	  "the same for a module, by its name or file; for --list, a file to use" },
	{ 'f', "force", CLI_BOOL, AT(probe.force), NULL,
	  "number an event whose name is taken; with --line, read a source file of any name" },
	{ 'n', "dry-run", CLI_BOOL, AT(probe.dry_run), NULL, "add and remove nothing" },
	{ 'q', "quiet", CLI_BOOL, AT(quiet), NULL, "do not say what was added or removed" },
	{ 'v', "verbose", CLI_BOOL, AT(verbose), NULL, "also print the lines that add a probe" },
	{ 0, "inlines", CLI_NOT_BOOL, AT(probe.no_inlines), NULL,
	  "probe inlined copies too; --no-inlines does not" },
	{ 0, "max-probes", CLI_UNSIGNED, AT(probe.max_probes), "COUNT",
	  "the most places for one probe (128)" },
	{ 0, "filter", CLI_STRING, AT(filter), "FILTER", "which names --vars or --funcs shows" },
	{ 0, "externs", CLI_BOOL, AT(variables.with_globals), NULL,
	  "with --vars, show global variables too" },
	{ 0, "range", CLI_BOOL, AT(variables.with_ranges), NULL,
	  "with --vars, show where each can be read" },
	{ 0, "demangle", CLI_NOT_BOOL, AT(no_demangle), NULL,
	  "demangle for --funcs; --no-demangle does not" },
	{ 's', "source", CLI_STRING, AT(probe.source_dir), "DIR",
	  "the source tree, for --line and ;PATTERN" },
	{ 0, "tracefs", CLI_STRING, AT(probe.tracefs), "DIR",
	  "where tracefs is, if not at its first mount" },
	{ 0, "kprobe-events", CLI_STRING, AT(probe.kprobe_events), "FILE",
	  "list a copy of tracefs's kprobe_events" },
	{ 0, "uprobe-events", CLI_STRING, AT(probe.uprobe_events), "FILE",
	  "list a copy of tracefs's uprobe_events" },
	{ 0, "dynamic-events", CLI_STRING, AT(probe.dynamic_events), "FILE",
	  "list a copy of tracefs's dynamic_events" },
	{ 0, "kprobes-list", CLI_STRING, AT(probe.kprobes_list), "FILE",
	  "a copy of debugfs's kprobes/list, for hidden addresses" },
	{ 0, "json", CLI_BOOL, AT(json), NULL, "print JSON, for --list and --line" },
	{ 0 },
};

// A command line, once its flags have been checked.
struct job {
	struct cli_context *cli;
	const struct options *options;
	struct psym_probe_options probe;
	struct psym_probe_strings strings;
	VECTOR(struct psym_probe_request) requests;
	struct psym_buf out;
};

static void free_job(struct job *job)
{
	psym_arena_free(&job->strings.arena);
	vector_free(&job->requests);
	psym_buf_free(&job->out);
}

// The last of the values that come before `position`, which is then where that one is.
static const char *last_before(const struct cli_strings *values, int *position)
{
	for (size_t i = values->items.count; i--;)
		if (values->positions.data[i] < *position) {
			*position = values->positions.data[i];
			return values->items.data[i];
		}
	*position = 0;
	return NULL;
}

// As in perf, -x and -m hold for the probes that follow them.
static void take_target(const struct options *options, int position,
			struct psym_probe_request *request)
{
	int program_at = position, module_at = position;
	const char *program = last_before(&options->programs, &program_at);
	const char *module = last_before(&options->modules, &module_at);
	request->program = program_at > module_at ? program : NULL;
	request->module = module_at > program_at ? module : NULL;
}

// A target that no probe follows is meant for those before it.
static bool add_requests(struct job *job, const struct cli_strings *descriptions)
{
	const struct options *options = job->options;
	struct psym_probe_request last = { 0 };
	if (descriptions->items.count && !job->cli->operand_count)
		take_target(options, *vector_last(&descriptions->positions), &last);
	bool targets_come_last = !job->cli->operand_count && !last.program && !last.module;
	for (size_t i = 0; i < descriptions->items.count; i++) {
		struct psym_probe_request request = { descriptions->items.data[i] };
		take_target(options, targets_come_last ? INT_MAX : descriptions->positions.data[i],
			    &request);
		if (!vector_push(&job->requests, request))
			return false;
	}
	return true;
}

// The operands are the words of one probe.
static bool add_operands(struct job *job)
{
	const char *text = job->cli->operands[0];
	for (size_t i = 1; i < job->cli->operand_count; i++)
		text = psym_probe_format(&job->strings, "%s %s", text, job->cli->operands[i]);
	struct psym_probe_request request = psym_probe_request_of(&job->strings, text);
	if (!request.program && !request.module)
		take_target(job->options, INT_MAX, &request);
	return !job->strings.failed && vector_push(&job->requests, request);
}

static struct psym_error *show_definitions(struct job *job)
{
	CLEANUP(psym_probe_set_free) struct psym_probe_set set = { 0 };
	if (!add_requests(job, &job->options->shown))
		return psym_out_of_memory();
	struct psym_error *err = psym_probe_set_init(&set, &job->probe, job->requests.data,
						     job->requests.count, false);
	if (!err)
		psym_probe_print_definitions(&set, &job->out);
	return err;
}

static void say_removed(void *context, const char *name)
{
	struct job *job = context;
	if (job->options->quiet)
		return;
	buf_string(&job->out, job->probe.dry_run ? "Would remove event: " : "Removed event: ");
	psym_escape_text(&job->out, name);
	buf_char(&job->out, '\n');
}

static struct psym_error *remove_probes(struct job *job)
{
	const struct cli_strings *filters = &job->options->deleted;
	const char *filter = filters->items.data[0];
	for (size_t i = 1; i < filters->items.count; i++)
		filter = psym_probe_format(&job->strings, "%s|%s", filter, filters->items.data[i]);
	return job->strings.failed ? psym_out_of_memory() :
				     psym_probes_delete(&job->probe, filter, say_removed, job);
}

// A signal waits until the kernel has all of the probes or none.
static struct psym_error *add_whole(struct psym_probe_set *set)
{
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	struct psym_error *err = psym_probe_set_add(set);
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

// Nothing is removed if a probe that is to be added makes no sense.
static struct psym_error *change_probes(struct job *job)
{
	const struct options *options = job->options;
	CLEANUP(psym_probe_set_free) struct psym_probe_set set = { 0 };
	if (!add_requests(job, &options->added) || (job->cli->operand_count && !add_operands(job)))
		return psym_out_of_memory();
	struct psym_error *err = psym_probe_set_init(&set, &job->probe, job->requests.data,
						     job->requests.count, true);
	if (err)
		return err;
	err = options->deleted.items.count ? remove_probes(job) : NULL;
	if (!job->requests.count || (err && err->code != PSYM_ERROR_NOT_FOUND))
		return err;
	psym_warn_error(job->probe.diag, err);
	if (options->verbose)
		psym_probe_print_definitions(&set, &job->out);
	if (!(err = add_whole(&set)) && !options->quiet)
		psym_probe_print_added(&set, job->probe.dry_run, &job->out);
	return err;
}

static struct psym_error *show_in_target(struct job *job, struct psym_probe_target *target)
{
	const struct options *options = job->options;
	if (options->range)
		return psym_probe_lines(target, options->range, options->json, &job->out);
	if (options->functions)
		return psym_probe_list_functions(
			target, *options->functions ? options->functions : options->filter,
			!options->no_demangle, &job->out);
	struct psym_variable_listing listing = options->variables;
	listing.filter = options->filter;
	struct psym_error *err = NULL;
	for (size_t i = 0; i < options->variable_places.items.count && !err; i++)
		err = psym_probe_list_variables(target, options->variable_places.items.data[i],
						&listing, &job->out);
	return err;
}

static struct psym_error *show(struct job *job)
{
	const struct options *options = job->options;
	if (options->programs.items.count + options->modules.items.count > 1)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--line, --vars and --funcs take one module or one program");
	struct psym_probe_request named;
	take_target(options, INT_MAX, &named);
	CLEANUP(psym_probe_files_free) struct psym_probe_files files = { 0 };
	CLEANUP(psym_probe_target_free) struct psym_probe_target target = { 0 };
	struct psym_error *err = psym_probe_files_init(
		&files, &job->probe, psym_probe_means_running_kernel(&job->probe));
	if (err ||
	    (err = psym_probe_target_init(&target, &files, &job->strings, named.program,
					  named.module)) ||
	    (err = show_in_target(job, &target)))
		return err;
	return job->strings.failed ? psym_out_of_memory() : NULL;
}

static bool changes_probes(const struct cli_context *cli, const struct options *options)
{
	return options->added.items.count || options->deleted.items.count || cli->operand_count;
}

static struct psym_error *check_flags(const struct cli_context *cli, const struct options *options)
{
	bool shows_variables = options->variable_places.items.count;
	int actions = changes_probes(cli, options) + (options->shown.items.count > 0) +
		      shows_variables + !!options->list + !!options->range + !!options->functions;
	const char *wrong = NULL;
	if (actions != 1)
		wrong = "give a probe to add or --del, or else one of -D, --list, --line, --vars and --funcs";
	else if (options->list && options->programs.items.count)
		wrong = "--list shows the probes of every program, and takes no --exec";
	else if (options->json && !options->list && !options->range)
		wrong = "--json goes with --list or --line";
	else if (options->filter && !shows_variables && !options->functions)
		wrong = "--filter goes with --vars or --funcs";
	else if (!options->list && (options->probe.kprobe_events || options->probe.uprobe_events ||
				    options->probe.dynamic_events))
		wrong = "a copy of the kernel's probes goes with --list";
	return wrong ? psym_errorf(PSYM_ERROR_USAGE, "%s", wrong) : NULL;
}

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	const struct options *options = values;
	struct psym_error *err = check_flags(cli, options);
	if (err)
		return err;
	CLEANUP(free_job)
	struct job job = { .cli = cli, .options = options, .probe = options->probe };
	job.probe.modules = options->modules.items.data;
	job.probe.module_count = options->modules.items.count;
	cli->options.store.force = job.probe.force && options->range; // to read any source file
	job.probe.store = &cli->options.store;
	job.probe.diag = &cli->options.diag;
	if (options->list)
		err = psym_probe_list(&job.probe, options->list, options->json, &job.out);
	else if (changes_probes(cli, options))
		err = change_probes(&job);
	else
		err = options->shown.items.count ? show_definitions(&job) : show(&job);
	if (!changes_probes(cli, options))
		return err ? err : psym_sink_flush(&cli->out, &job.out);
	// Scripts for perf expect to hear of changes on standard error. What has been done is said
	// even if something else could not be.
	const struct psym_sink errors = { STDERR_FILENO, "standard error" };
	struct psym_error *of_output =
		psym_sink_flush(cli->named_perf ? &errors : &cli->out, &job.out);
	if (err)
		psym_error_free(of_output);
	return err ? err : of_output;
}

const struct cli_command cmd_probe = {
	.name = "probe",
	.summary = "add, remove and list kprobes and uprobes by their source lines",
	.operands = "[PROBE...]",
	.description =
		"A probe is [[GROUP:]EVENT=]PLACE [[NAME=]ARGUMENT[:TYPE]]..., as in perf.\n"
		"PLACE is FUNCTION[@FILE] with :LINE, +OFFSET, %return or ;PATTERN, or FILE:LINE,\n"
		"or an SDT marker %PROVIDER:NAME. ARGUMENT is a variable such as a->b.c[2], or\n"
		"$params, $vars, $retval or %REGISTER. With -k, -D is for that kernel, not this one.",
	.examples = "perfsym probe 'vfs_read count file->f_flags'\n"
		    "perfsym probe -x ./server 'parse_request:12 request->path:string'\n"
		    "perfsym probe -k vmlinux -D 'vfs_write%return $retval'\n"
		    "perfsym probe --line vfs_read -k vmlinux --source ~/linux\n"
		    "perfsym probe --vars vfs_read:20\n"
		    "perfsym probe --list 'probe:vfs_*'\n"
		    "perfsym probe --del 'vfs_*'",
	.groups = CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .probe.max_probes = PSYM_DEFAULT_MAX_PROBES },
	.refused = "--demangle-kernel --cache --target-ns --bootconfig",
	.run = run,
};
