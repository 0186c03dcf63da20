#include "output/report/plan.h"

#include <strings.h>

#include "base/text.h"

const struct report_key_info psym_report_keys[KEY_COUNT] = {
	[KEY_PID] = { "pid", "    Pid:Command", true },
	[KEY_TGID] = { "tgid", "   Tgid:Command", true },
	[KEY_COMM] = { "comm", "Command", true },
	[KEY_CPU] = { "cpu", "CPU", true },
	[KEY_TRACE] = { "trace", "Trace output", false },
	[KEY_DSO] = { "dso", "Shared Object", true },
	[KEY_SYMBOL] = { "symbol", "Symbol", false },
	[KEY_SRCLINE] = { "srcline", "Source:Line", false },
	[KEY_SRCFILE] = { "srcfile", "Source File", false },
	[KEY_DSO_FROM] = { "dso_from", "Source Shared Object", true },
	[KEY_DSO_TO] = { "dso_to", "Target Shared Object", true },
	[KEY_SYMBOL_FROM] = { "symbol_from", "Source Symbol", false },
	[KEY_SYMBOL_TO] = { "symbol_to", "Target Symbol", false },
	[KEY_MISPREDICT] = { "mispredict", "Branch Mispredicted", true },
	[KEY_CYCLES] = { "cycles", "Basic Block Cycles", true },
};

// Takes the next word of a list that commas or spaces part. False at the end.
static bool next_word(const char **list, struct psym_text *word)
{
	word->pos = *list + strspn(*list, ", ");
	word->end = *list = word->pos + strcspn(word->pos, ", ");
	return word->pos < word->end;
}

// perf takes any beginning of a name, such as "sym".
static bool abbreviates(struct psym_text word, const char *name)
{
	return strncasecmp(word.pos, name, text_length(word)) == 0;
}

// The first of `names`, which end in NULL, that `word` abbreviates, or -1.
static int find_name(struct psym_text word, const char *const *names)
{
	for (int i = 0; names[i]; i++)
		if (abbreviates(word, names[i]))
			return i;
	return -1;
}

static struct psym_error *bad_word(const char *problem, struct psym_text word, const char *advice)
{
	return psym_errorf(PSYM_ERROR_USAGE, "%s '%.*s'%s", problem, (int)text_length(word),
			   word.pos, advice);
}

static bool parse_percent(struct psym_text word, double *ret)
{
	char *end;
	double value = strtod(word.pos, &end);
	if (end == word.pos || end + (*end == '%') != word.end || !(value >= 0 && value <= 100))
		return false;
	*ret = value;
	return true;
}

static struct psym_error *add_keys(struct report_plan *plan, const char *list)
{
	for (struct psym_text word; next_word(&list, &word);) {
		enum report_key key = 0;
		while (key < KEY_COUNT && !abbreviates(word, psym_report_keys[key].name))
			key++;
		if (key == KEY_COUNT)
			return bad_word(
				"--sort: unsupported key", word,
				"; use comm, pid, tgid, cpu, dso, symbol, srcline, srcfile or "
				"trace, and for branches dso_from, dso_to, symbol_from, "
				"symbol_to, mispredict or cycles");
		if (key >= KEY_DSO_FROM && !plan->branches)
			return bad_word("--sort: the key", word, " needs branch stacks (-b)");
		if (key == KEY_TRACE && plan->branches)
			return bad_word("--sort: the key", word, " does not apply to branches");
		if (!plan_has_key(plan, key))
			plan->keys[plan->key_count++] = key;
	}
	return NULL;
}

static const char *default_keys(const struct report_plan *plan, const struct psym_header *header)
{
	if (plan->branches)
		return "comm,dso_from,symbol_from,symbol_to,cycles";
	vector_for_each(event, &header->events)
		if ((*event)->type != PERF_TYPE_TRACEPOINT)
			return "comm,dso,symbol";
	return "trace";
}

static struct psym_error *plan_keys(struct report_plan *plan, const struct psym_header *header)
{
	const char *sort = plan->options.sort ? plan->options.sort : "+";
	struct psym_error *err = *sort == '+' ? add_keys(plan, default_keys(plan, header)) : NULL;
	if (!err)
		err = add_keys(plan, sort + (*sort == '+'));
	if (!err && !plan->key_count)
		err = psym_errorf(PSYM_ERROR_USAGE, "--sort needs at least one key");
	return err;
}

static bool parse_graph_name(struct graph_plan *graph, struct psym_text word)
{
	static const char *const modes[] = { "graph", "flat", "fractal", "folded", "none", NULL };
	static const char *const orders[] = { "caller", "callee", NULL };
	static const char *const grains[] = { "function", "address", "srcline", NULL };
	static const char *const values[] = { "percent", "period", "count", NULL };
	int mode = find_name(word, modes), order = find_name(word, orders);
	int grain = find_name(word, grains), value = find_name(word, values);
	if (mode >= 0)
		graph->mode = (enum graph_mode)mode;
	else if (order >= 0)
		graph->callers_first = order == 0;
	else if (grain >= 0)
		graph->grain = (enum graph_grain)grain;
	else if (value >= 0)
		graph->value = (enum graph_value)value;
	else
		return false;
	return true;
}

static struct psym_error *plan_graph(struct report_plan *plan)
{
	const struct psym_report_options *options = &plan->options;
	struct graph_plan *graph = &plan->graph;
	*graph = (struct graph_plan){
		.callers_first = options->children,
		.threshold = options->percent_limit ? plan->percent_limit : 0.5,
	};
	const char *list = options->call_graph ? options->call_graph : "";
	if (options->call_graph && !*list)
		list = "caller";
	unsigned int numbers = 0;
	for (struct psym_text word; next_word(&list, &word);) {
		if (parse_graph_name(graph, word))
			continue;
		if (numbers++ ? !text_to_decimal(word, &graph->print_limit) :
				!parse_percent(word, &graph->threshold))
			return bad_word(
				"-g: unsupported word", word,
				"; use graph, fractal, flat, folded or none, a threshold in "
				"percent, a limit, caller or callee, function, address or "
				"srcline, and percent, period or count");
	}
	graph->callers_first |= options->inverted;
	return NULL;
}

static struct psym_error *plan_percentages(struct report_plan *plan)
{
	const char *limit = plan->options.percent_limit, *kind = plan->options.percentage;
	if (limit && !parse_percent(text_of_string(limit), &plan->percent_limit))
		return bad_word("--percent-limit: the value", text_of_string(limit),
				" is not a number from 0 to 100");
	plan->relative = kind && strcmp(kind, "relative") == 0;
	if (kind && !plan->relative && strcmp(kind, "absolute") != 0)
		return bad_word("--percentage: the value", text_of_string(kind),
				" is neither relative nor absolute");
	return NULL;
}

// Chooses between samples and branches, and drops what the recording cannot give.
static struct psym_error *fit_recording(struct report_plan *plan, const struct psym_header *header)
{
	bool stacks = false, branches = false, branches_are_stacks = false;
	vector_for_each(item, &header->events) {
		const struct psym_event *event = *item;
		stacks |= event_has_stacks(event);
		branches |= (event->sample_type & PERF_SAMPLE_BRANCH_STACK) != 0;
		branches_are_stacks |= (event->sample_type & PERF_SAMPLE_STACK_USER) ||
				       (event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
	}
	const struct psym_report_options *options = &plan->options;
	if (options->branches == PSYM_CHOICE_YES && !branches)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s: -b needs branch stacks; record with `perf record -b`",
				   header->path);
	if (options->call_graph && plan->graph.mode != GRAPH_NONE && !stacks)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s: -g needs call chains; record with `perf record -g`",
				   header->path);
	plan->branches = options->branches == PSYM_CHOICE_DEFAULT ?
				 branches && !branches_are_stacks :
				 options->branches == PSYM_CHOICE_YES;
	plan->children = options->children && stacks && !plan->branches;
	if (!stacks || plan->branches)
		plan->graph.mode = GRAPH_NONE;
	return NULL;
}

struct psym_error *psym_report_plan(const struct psym_report_options *options,
				    const struct psym_header *header, struct report_plan *ret)
{
	const char *separator = options->separator;
	if (separator && (!*separator || *separator == '.'))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-t: the separator cannot be empty or start with '.'");
	struct report_plan plan = { .options = *options };
	struct psym_error *err = plan_percentages(&plan);
	if (!err)
		err = plan_graph(&plan);
	if (!err)
		err = fit_recording(&plan, header);
	if (!err)
		err = plan_keys(&plan, header);
	if (!err)
		*ret = plan;
	return err;
}
