// Parses -g and the percentages of `report`, and fits them to what the recordings hold.
#include "output/report/plan.h"

#include "output/report/sort_keys.h"
#include "output/report/words.h"

// What the recordings hold.
struct contents {
	const char *path; // of the first
	bool stacks, branches, branches_are_stacks, only_tracepoints;
};

static struct contents contents_of(struct psym_sessions sessions)
{
	struct contents contents = { sessions.data[0]->header->path, .only_tracepoints = true };
	for (size_t i = 0; i < sessions.count; i++) {
		vector_for_each(item, &sessions.data[i]->header->events) {
			const struct psym_event *event = *item;
			contents.stacks |= event_has_stacks(event);
			contents.branches |= (event->sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
			contents.branches_are_stacks |=
				(event->sample_type & PERF_SAMPLE_STACK_USER) ||
				(event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
			contents.only_tracepoints &= event->type == PERF_TYPE_TRACEPOINT;
		}
		// Switches alone are recorded for the waits.
		const struct psym_header *header = sessions.data[i]->header;
		contents.only_tracepoints &= header->events.count > 2 || !psym_switch_event(header);
	}
	return contents;
}

// The first of `names`, which end in NULL, that `word` abbreviates, or -1.
static int find_name(struct psym_text word, const char *const *names)
{
	for (int i = 0; names[i]; i++)
		if (abbreviates(word, names[i]))
			return i;
	return -1;
}

static const char *default_keys(const struct report_plan *plan, const struct contents *contents)
{
	if (plan->profile.branches)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	return contents->only_tracepoints ? "trace" : "comm,dso,symbol";
}

static bool parse_graph_name(struct report_plan *plan, struct psym_text word)
{
	static const char *const modes[] = { "graph", "flat", "fractal", "folded", "none", NULL };
	static const char *const orders[] = { "caller", "callee", NULL };
	static const char *const grains[] = { "function", "address", "srcline", NULL };
	static const char *const values[] = { "percent", "period", "count", NULL };
	int mode = find_name(word, modes), order = find_name(word, orders);
	int grain = find_name(word, grains), value = find_name(word, values);
	if (mode >= 0)
		plan->graph.mode = (enum graph_mode)mode;
	else if (order >= 0)
		plan->hist.callers_first = order == 0;
	else if (grain >= 0)
		plan->columns.links = (enum psym_link_grain)grain;
	else if (value >= 0)
		plan->graph.value = (enum graph_value)value;
	else
		return false;
	return true;
}

static void take_graph_defaults(struct report_plan *plan)
{
	const struct psym_graph_defaults *defaults = &plan->options.graph_defaults;
	const char *const names[] = { defaults->mode, defaults->order, defaults->grain };
	plan->hist.callers_first = plan->options.children;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i])
			parse_graph_name(plan, text_of_string(names[i]));
	if (plan->options.percent_limit)
		plan->hist.graph_percent = plan->hist.percent_limit;
	else
		text_to_percent(text_of_string(defaults->threshold ?: "0.5"),
				&plan->hist.graph_percent);
	text_to_decimal(text_of_string(defaults->limit ?: "0"), &plan->graph.print_limit);
}

static struct psym_error *plan_graph(struct report_plan *plan)
{
	const struct psym_report_options *options = &plan->options;
	take_graph_defaults(plan);
	const char *list = options->call_graph ? options->call_graph : "";
	if (options->call_graph && !*list)
		list = "caller";
	unsigned int numbers = 0;
	for (struct psym_text word; next_word(&list, &word);) {
		if (parse_graph_name(plan, word))
			continue;
		if (numbers++ ? !text_to_decimal(word, &plan->graph.print_limit) :
				!text_to_percent(word, &plan->hist.graph_percent))
			return bad_word(
				"-g: unsupported word", word,
				"; use graph, fractal, flat, folded or none, a threshold in "
				"percent, a limit, caller or callee, function, address or "
				"srcline, and percent, period or count");
	}
	plan->hist.callers_first |= options->inverted;
	plan->hist.relative = plan->graph.mode == GRAPH_FRACTAL;
	return NULL;
}

static struct psym_error *plan_percentages(struct report_plan *plan)
{
	const char *limit = plan->options.percent_limit, *kind = plan->options.percentage;
	if (limit && !text_to_percent(text_of_string(limit), &plan->hist.percent_limit))
		return bad_word("--percent-limit: the value", text_of_string(limit),
				" is not a number from 0 to 100");
	plan->profile.filtered = !kind || strcmp(kind, "relative") != 0;
	if (kind && plan->profile.filtered && strcmp(kind, "absolute") != 0)
		return bad_word("--percentage: the value", text_of_string(kind),
				" is neither relative nor absolute");
	return NULL;
}

// Chooses between samples and branches, and drops what the recordings cannot give.
static struct psym_error *fit_contents(struct report_plan *plan, const struct contents *contents)
{
	const struct psym_report_options *options = &plan->options;
	if (options->branches == PSYM_CHOICE_YES && !contents->branches)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s: -b needs branch stacks; record with `perfsym record -b`",
				   contents->path);
	if (options->call_graph && plan->graph.mode != GRAPH_NONE && !contents->stacks)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s: -g needs call chains; record with `perfsym record -g`",
				   contents->path);
	bool branches = options->branches == PSYM_CHOICE_DEFAULT ?
				contents->branches && !contents->branches_are_stacks :
				options->branches == PSYM_CHOICE_YES;
	plan->profile.branches = branches;
	if (options->sort_is_default && (branches || contents->only_tracepoints))
		plan->options.sort = NULL;
	plan->profile.thread_times = !branches;
	plan->hist.children = options->children && contents->stacks && !branches;
	plan->profile.stacks = plan->hist.children;
	if (!contents->stacks || branches)
		plan->graph.mode = GRAPH_NONE;
	if (plan->graph.mode == GRAPH_NONE)
		plan->columns.links = PSYM_LINK_NONE;
	return NULL;
}

// Trees, threads and instructions are each a key away, whatever the flags left out.
static void widen_for_browser(struct report_plan *plan, const struct contents *contents)
{
	plan->profile.own_addrs = plan->profile.threads = true;
	plan->columns.links = contents->stacks && !plan->profile.branches ? PSYM_LINK_FUNCTION :
									    PSYM_LINK_NONE;
}

struct psym_error *psym_report_plan(const struct psym_report_options *options,
				    struct psym_sessions sessions, struct report_plan *ret)
{
	const char *separator = options->separator;
	if (separator && (!*separator || *separator == '.'))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-t: the separator cannot be empty or start with '.'");
	struct report_plan plan = {
		.options = *options,
		.profile = { .unnamed_addrs = true, .named_branches = options->hide_unresolved },
		.columns = { .full_paths = options->full_source_path,
			     .hide_unnamed = options->hide_unresolved,
			     .nanoseconds = options->nanoseconds },
		.hist = { .hierarchy = options->hierarchy },
	};
	const struct contents contents = contents_of(sessions);
	struct psym_error *err;
	if ((err = plan_percentages(&plan)) || (err = plan_graph(&plan)) ||
	    (err = fit_contents(&plan, &contents)) ||
	    (err = psym_report_plan_keys(&plan, default_keys(&plan, &contents), sessions)))
		return err;
	if (options->interactive)
		widen_for_browser(&plan, &contents);
	psym_columns_require(&plan.columns, &plan.profile);
	*ret = plan;
	return NULL;
}
