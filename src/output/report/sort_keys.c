// Parses --sort, --fields and -w. A word is one of perf's keys, or else a field of the recordings'
// tracepoints.
#include "output/report/sort_keys.h"

#include <stdio.h>

#include "output/report/words.h"

#define DEFAULT_PARENT "^sys_|^do_page_fault"
enum { DEFAULT_TIME_QUANTUM_NS = 100000000 };

const struct report_key_info psym_report_keys[PSYM_KEY_COUNT] = {
	[PSYM_KEY_PID] = { "pid", "    Pid:Command", true },
	[PSYM_KEY_TGID] = { "tgid", "   Tgid:Command", true },
	[PSYM_KEY_COMM] = { "comm", "Command", true },
	[PSYM_KEY_CPU] = { "cpu", "CPU", true },
	[PSYM_KEY_PARENT] = { "parent", "Parent symbol", true },
	[PSYM_KEY_TIME] = { "time", "Time", true },
	[PSYM_KEY_CGROUP] = { "cgroup", "Cgroup", false },
	[PSYM_KEY_COMM_NODIGIT] = { "comm_nodigit", "CommandNoDigit", true },
	[PSYM_KEY_SOCKET] = { "socket", "Socket", true },
	[PSYM_KEY_LOCAL_WEIGHT] = { "local_weight", "Local Weight", true },
	[PSYM_KEY_LOCAL_INS_LAT] = { "local_ins_lat", "Local INSTR Latency", true },
	[PSYM_KEY_CODE_PAGE_SIZE] = { "code_page_size", "Code Page Size", true },
	[PSYM_KEY_FIELD... PSYM_KEY_LAST_FIELD] = { "", "Field", true },
	[PSYM_KEY_TRACE] = { "trace", "Trace output", false },
	[PSYM_KEY_DSO] = { "dso", "Shared Object", true },
	[PSYM_KEY_SYMBOL] = { "symbol", "Symbol", false },
	[PSYM_KEY_SYMOFF] = { "symoff", "Symbol Offset", false },
	[PSYM_KEY_SYMBOL_SIZE] = { "symbol_size", "Symbol size", true },
	[PSYM_KEY_SRCLINE] = { "srcline", "Source:Line", false },
	[PSYM_KEY_SRCFILE] = { "srcfile", "Source File", false },
	[PSYM_KEY_DSO_FROM] = { "dso_from", "Source Shared Object", true },
	[PSYM_KEY_DSO_TO] = { "dso_to", "Target Shared Object", true },
	[PSYM_KEY_SYMBOL_FROM] = { "symbol_from", "Source Symbol", false },
	[PSYM_KEY_SYMBOL_TO] = { "symbol_to", "Target Symbol", false },
	[PSYM_KEY_ADDR_FROM] = { "addr_from", "Source Address", false },
	[PSYM_KEY_ADDR_TO] = { "addr_to", "Target Address", false },
	[PSYM_KEY_SRCLINE_FROM] = { "srcline_from", "From Source:Line", true },
	[PSYM_KEY_SRCLINE_TO] = { "srcline_to", "To Source:Line", true },
	[PSYM_KEY_MISPREDICT] = { "mispredict", "Branch Mispredicted", true },
	[PSYM_KEY_CYCLES] = { "cycles", "Basic Block Cycles", true },
};

static const char *const measure_names[REPORT_MEASURE_COUNT] = {
	[REPORT_CHILDREN] = "overhead_children",
	[REPORT_SELF] = "overhead",
	[REPORT_KERNEL] = "overhead_sys",
	[REPORT_USER] = "overhead_us",
	[REPORT_SAMPLES] = "sample",
	[REPORT_PERIOD] = "period",
};

static void show(struct report_plan *plan, struct report_column column)
{
	for (unsigned int i = 0; i < plan->shown_count; i++)
		if (plan->shown[i].is_key == column.is_key && plan->shown[i].index == column.index)
			return;
	plan->shown[plan->shown_count++] = column;
}

static void add_key(struct report_plan *plan, enum psym_key key)
{
	struct psym_keys *keys = &plan->columns.keys;
	unsigned int position = 0;
	while (position < keys->count && keys->items[position] != key)
		position++;
	if (position == keys->count)
		keys->items[keys->count++] = key;
	show(plan, (struct report_column){ true, position });
}

// As wide as perf makes it, unless a value needs more.
static size_t field_width(const struct psym_trace_field *field)
{
	return field->is_text			? field->size :
	       field->kind == PSYM_FIELD_NUMBER ? 2 * (size_t)field->size + 2 :
						  0;
}

static struct psym_error *add_field(struct report_plan *plan, struct psym_text event,
				    const struct psym_trace_field *found, bool raw)
{
	struct report_field field = { .event = event, .width = field_width(found), .raw = raw };
	snprintf(field.name, sizeof(field.name), "%.*s", (int)text_length(found->name),
		 found->name.pos);
	for (unsigned int i = 0; i < plan->field_count; i++) {
		struct psym_text known = plan->fields[i].event;
		if (strcmp(plan->fields[i].name, field.name) == 0 &&
		    text_length(known) == text_length(event) &&
		    memcmp(known.pos, event.pos, text_length(event)) == 0) {
			add_key(plan, PSYM_KEY_FIELD + i);
			return NULL;
		}
	}
	if (plan->field_count == PSYM_MAX_FIELD_KEYS)
		return psym_errorf(PSYM_ERROR_LIMIT,
				   "--sort takes at most %d fields of tracepoints",
				   PSYM_MAX_FIELD_KEYS);
	add_key(plan, PSYM_KEY_FIELD + plan->field_count);
	plan->fields[plan->field_count++] = field;
	return NULL;
}

// "[EVENT.]FIELD[/raw]", where FIELD may be "*". Counts the fields that it finds.
static struct psym_error *add_fields(struct report_plan *plan, struct psym_text word,
				     const struct psym_header *header, size_t *found)
{
	bool raw = text_length(word) > strlen("/raw") &&
		   text_equals((struct psym_text){ word.end - strlen("/raw"), word.end }, "/raw");
	word.end -= raw ? strlen("/raw") : 0;
	struct psym_field_name name = psym_field_name_parse(word);
	bool all = text_equals(name.field, "*") || text_equals(word, "trace_fields");
	AUTO_EVENT_FIELDS tracepoints;
	if (!psym_event_fields_init(&tracepoints, header))
		return psym_out_of_memory();
	vector_for_each(event, &header->events) {
		const struct psym_trace_fields *fields =
			&tracepoints.by_event.data[(*event)->index];
		const struct psym_trace_field *named =
			psym_event_fields_find(&tracepoints, *event, name);
		for (size_t i = 0; psym_field_name_fits(name, *event) && i < fields->items.count;
		     i++) {
			if (all ? i < fields->common_count : &fields->items.data[i] != named)
				continue;
			++*found;
			struct psym_error *err = add_field(plan, name.event, &fields->items.data[i],
							   raw || plan->options.raw_trace);
			if (err)
				return err;
		}
	}
	return NULL;
}

// As in perf, some keys leave their first letters, such as "t", "p" and "s", to the others.
static bool yields_abbreviations(enum psym_key key)
{
	return key >= PSYM_KEY_PARENT && key < PSYM_KEY_TRACE;
}

static enum psym_key find_key(struct psym_text word)
{
	for (int yielding = 0; yielding < 2; yielding++)
		for (enum psym_key key = 0; key < PSYM_KEY_COUNT; key++)
			if (yields_abbreviations(key) == yielding &&
			    abbreviates(word, psym_report_keys[key].name) &&
			    !text_equals(word, "addr")) // a field of many tracepoints
				return key;
	return PSYM_KEY_COUNT;
}

bool psym_report_lacks_key(const char *list)
{
	static const char lacking[] =
		"abort addr blocked cache callchain_branch_abort callchain_branch_cycles "
		"callchain_branch_predicted cgroup_id data_page_size dcacheline dso_daddr dso_size dtlb in_tx "
		"ins_lat ipc_lbr ipc_null latency latency_children local_p_stage_cyc local_retire_lat locked mem "
		"memory op overhead_guest_sys overhead_guest_us p_stage_cyc parallelism phys_daddr retire_lat simd "
		"snoop symbol_daddr symbol_iaddr tlb transaction type typecln typeoff "
		"weight weight1 weight2 weight3";
	list = list ? list + (*list == '+') : "";
	for (struct psym_text word; next_word(&list, &word);)
		if (text_in_list(word, lacking))
			return true;
	return false;
}

static struct psym_error *add_word(struct report_plan *plan, struct psym_text word,
				   struct psym_sessions sessions)
{
	enum psym_key key = find_key(word);
	for (unsigned int measure = REPORT_MEASURE_COUNT; key == PSYM_KEY_COUNT && measure--;) {
		bool is_part = measure != REPORT_SELF &&
			       abbreviates(word, measure_names[REPORT_SELF]);
		if (abbreviates(word, measure_names[measure]) && !is_part) {
			show(plan, (struct report_column){ false, measure });
			return NULL;
		}
	}
	size_t fields = 0;
	for (size_t i = 0; key == PSYM_KEY_COUNT && i < sessions.count; i++) {
		struct psym_error *err = add_fields(plan, word, sessions.data[i]->header, &fields);
		if (err)
			return err;
	}
	if (key == PSYM_KEY_COUNT && !fields)
		return bad_word(
			"--sort: unsupported key", word,
			"; use comm, comm_nodigit, pid, tgid, cgroup, cpu, socket, time, parent, dso, symbol, symoff, "
			"symbol_size, srcline, srcfile, local_weight, local_ins_lat, code_page_size, trace "
			"or a tracepoint's field, and for branches dso_from, dso_to, "
			"symbol_from, symbol_to, addr_from, addr_to, srcline_from, srcline_to, mispredict or cycles");
	if (!fields && key_is_of_branch(key) && !plan->profile.branches)
		return bad_word("--sort: the key", word, " needs branch stacks (-b)");
	if ((fields || key == PSYM_KEY_TRACE) && plan->profile.branches)
		return bad_word("--sort: the key", word, " does not apply to branches");
	if (!fields)
		add_key(plan, key);
	return NULL;
}

static struct psym_error *add_words(struct report_plan *plan, const char *list,
				    struct psym_sessions sessions)
{
	struct psym_error *err = NULL;
	for (struct psym_text word; !err && next_word(&list, &word);)
		err = add_word(plan, word, sessions);
	return err;
}

// A number and one of perf's units.
static struct psym_error *parse_quantum(const char *text, uint64_t *ret)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = { { "s", 1000000000 }, { "ms", 1000000 }, { "us", 1000 }, { "ns", 1 } };
	struct psym_text digits = { text, text + strspn(text, "0123456789") };
	uint64_t count;
	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (strcmp(digits.end + strspn(digits.end, " "), units[i].name) == 0 &&
		    text_to_decimal(digits, &count) && count &&
		    !__builtin_mul_overflow(count, units[i].ns, ret))
			return NULL;
	return bad_word("--time-quantum: the value", text_of_string(text),
			" is not a number above 0 with s, ms, us or ns");
}

static bool shows(const struct report_plan *plan, enum report_measure measure)
{
	for (unsigned int i = 0; i < plan->shown_count; i++)
		if (!plan->shown[i].is_key && plan->shown[i].index == measure)
			return true;
	return false;
}

// The columns so far are in the order of --sort and then --fields. The first measure among them
// orders the rows that the keys before it leave equal.
static void choose_order(struct report_plan *plan)
{
	unsigned int keys = 0;
	while (keys < plan->shown_count && plan->shown[keys].is_key)
		keys++;
	unsigned int measure = keys < plan->shown_count ? plan->shown[keys].index : REPORT_SELF;
	plan->hist.leading_keys = keys;
	plan->hist.order = measure == REPORT_CHILDREN ? PSYM_BY_CHILDREN :
			   measure == REPORT_SAMPLES  ? PSYM_BY_SAMPLES :
							PSYM_BY_SELF;
}

// Those of --fields come first, or else the usual measures. Measures go before keys, unless
// --fields says otherwise.
static struct psym_error *arrange_columns(struct report_plan *plan, const char *fields,
					  struct psym_sessions sessions)
{
	const struct psym_report_options *options = &plan->options;
	const struct report_plan named = *plan;
	plan->shown_count = 0;
	struct psym_error *err = fields ? add_words(plan, fields, sessions) : NULL;
	const bool usual[REPORT_MEASURE_COUNT] = {
		[REPORT_CHILDREN] = !fields && plan->hist.children && !shows(&named, REPORT_SELF),
		[REPORT_SELF] = !fields,
		[REPORT_KERNEL] = options->show_cpu_utilization,
		[REPORT_USER] = options->show_cpu_utilization,
		[REPORT_SAMPLES] = options->show_samples,
		[REPORT_PERIOD] = options->show_period,
	};
	for (unsigned int measure = 0; measure < REPORT_MEASURE_COUNT; measure++)
		if (usual[measure] || shows(&named, measure))
			show(plan, (struct report_column){ false, measure });
	for (unsigned int position = 0; position < plan->columns.keys.count; position++)
		show(plan, (struct report_column){ true, position });
	return err;
}

static struct psym_error *plan_columns(struct report_plan *plan, const char *defaults,
				       struct psym_sessions sessions)
{
	const char *sort = plan->options.sort, *fields = plan->options.fields;
	const char *more_fields = fields && *fields == '+' ? take_ptr(fields) + 1 : "";
	if (fields && plan->options.hierarchy)
		return psym_errorf(PSYM_ERROR_USAGE, "--fields does not go with --hierarchy");
	struct psym_error *err;
	if (((sort ? *sort == '+' : !fields) && (err = add_words(plan, defaults, sessions))) ||
	    (sort && (err = add_words(plan, sort + (*sort == '+'), sessions))))
		return err;
	bool has_order = fields || shows(plan, REPORT_SELF) || shows(plan, REPORT_CHILDREN);
	if ((err = add_words(plan, fields ? fields : more_fields, sessions)))
		return err;
	if (has_order)
		choose_order(plan);
	if (!plan->columns.keys.count && !sort && (err = add_words(plan, defaults, sessions)))
		return err;
	if (plan->options.parent || plan->options.exclude_other)
		add_key(plan, PSYM_KEY_PARENT);
	if (!plan->columns.keys.count)
		return psym_errorf(PSYM_ERROR_USAGE, "--sort needs at least one key");
	return arrange_columns(plan, fields, sessions);
}

static struct psym_error *plan_widths(struct report_plan *plan)
{
	enum { WIDEST = 10000 };
	const char *list = plan->options.widths ? plan->options.widths : "";
	struct psym_text word;
	for (unsigned int i = 0; next_word(&list, &word); i++) {
		uint64_t width;
		if (!text_to_decimal(word, &width) || width > WIDEST)
			return bad_word("-w: the width", word, " is not a number up to 10000");
		if (i < plan->shown_count)
			plan->shown[i].width = (size_t)width;
	}
	return NULL;
}

static struct psym_error *plan_parent(struct report_plan *plan)
{
	const char *pattern = plan->options.parent ? plan->options.parent : DEFAULT_PARENT;
	regex_t compiled;
	int code = regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
	if (code)
		return code == REG_ESPACE ? psym_out_of_memory() :
					    bad_word("--parent:", text_of_string(pattern),
						     " is not a regular expression");
	regfree(&compiled);
	plan->columns.parent = pattern;
	plan->columns.outermost_parent = plan->hist.callers_first;
	plan->columns.needs_parent = plan->options.exclude_other;
	return NULL;
}

struct psym_error *psym_report_plan_keys(struct report_plan *plan, const char *defaults,
					 struct psym_sessions sessions)
{
	uint64_t quantum = DEFAULT_TIME_QUANTUM_NS;
	struct psym_error *err;
	if ((plan->options.time_quantum &&
	     (err = parse_quantum(plan->options.time_quantum, &quantum))) ||
	    (err = plan_columns(plan, defaults, sessions)) || (err = plan_widths(plan)))
		return err;
	if (keys_have(&plan->columns.keys, PSYM_KEY_TIME))
		plan->columns.time_quantum = quantum;
	plan->columns.symbol_part = plan->options.symbol_filter;
	return keys_have(&plan->columns.keys, PSYM_KEY_PARENT) ? plan_parent(plan) : NULL;
}
