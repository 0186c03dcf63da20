// Parses --sort. A word is one of perf's keys, or else a field of the recordings' tracepoints.
#include "output/report/sort_keys.h"

#include <stdio.h>

#include "output/report/words.h"

enum { DEFAULT_TIME_QUANTUM_NS = 100000000 };

const struct report_key_info psym_report_keys[PSYM_KEY_COUNT] = {
	[PSYM_KEY_PID] = { "pid", "    Pid:Command", true },
	[PSYM_KEY_TGID] = { "tgid", "   Tgid:Command", true },
	[PSYM_KEY_COMM] = { "comm", "Command", true },
	[PSYM_KEY_CPU] = { "cpu", "CPU", true },
	[PSYM_KEY_TIME] = { "time", "Time", true },
	[PSYM_KEY_FIELD... PSYM_KEY_LAST_FIELD] = { "", "Field", true },
	[PSYM_KEY_TRACE] = { "trace", "Trace output", false },
	[PSYM_KEY_DSO] = { "dso", "Shared Object", true },
	[PSYM_KEY_SYMBOL] = { "symbol", "Symbol", false },
	[PSYM_KEY_SRCLINE] = { "srcline", "Source:Line", false },
	[PSYM_KEY_SRCFILE] = { "srcfile", "Source File", false },
	[PSYM_KEY_DSO_FROM] = { "dso_from", "Source Shared Object", true },
	[PSYM_KEY_DSO_TO] = { "dso_to", "Target Shared Object", true },
	[PSYM_KEY_SYMBOL_FROM] = { "symbol_from", "Source Symbol", false },
	[PSYM_KEY_SYMBOL_TO] = { "symbol_to", "Target Symbol", false },
	[PSYM_KEY_MISPREDICT] = { "mispredict", "Branch Mispredicted", true },
	[PSYM_KEY_CYCLES] = { "cycles", "Basic Block Cycles", true },
};

static void add_key(struct report_plan *plan, enum psym_key key)
{
	if (!keys_have(&plan->columns.keys, key))
		plan->columns.keys.items[plan->columns.keys.count++] = key;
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
	for (unsigned int i = 0; i < plan->field_count; i++)
		if (strcmp(plan->fields[i].name, field.name) == 0 &&
		    plan->fields[i].event.pos == event.pos)
			return NULL;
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
	AUTO_TRACEPOINTS tracepoints;
	if (!psym_tracepoints_init(&tracepoints, header))
		return psym_out_of_memory();
	vector_for_each(event, &header->events) {
		const struct psym_trace_fields *fields =
			&tracepoints.by_event.data[(*event)->index];
		const struct psym_trace_field *named =
			psym_tracepoints_find(&tracepoints, *event, name);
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

static enum psym_key find_key(struct psym_text word)
{
	for (enum psym_key key = 0; key < PSYM_KEY_COUNT; key++)
		if (key != PSYM_KEY_TIME && abbreviates(word, psym_report_keys[key].name))
			return key;
	return abbreviates(word, "time") ? PSYM_KEY_TIME : PSYM_KEY_COUNT;
}

static struct psym_error *add_word(struct report_plan *plan, struct psym_text word,
				   struct psym_sessions sessions)
{
	if (text_equals(word, "overhead")) {
		plan->hist.leading_keys = plan->columns.keys.count;
		return NULL;
	}
	enum psym_key key = find_key(word);
	size_t fields = 0;
	for (size_t i = 0; key == PSYM_KEY_COUNT && i < sessions.count; i++) {
		struct psym_error *err = add_fields(plan, word, sessions.data[i]->header, &fields);
		if (err)
			return err;
	}
	if (key == PSYM_KEY_COUNT && !fields)
		return bad_word(
			"--sort: unsupported key", word,
			"; use comm, pid, tgid, cpu, time, dso, symbol, srcline, srcfile, trace "
			"or a tracepoint's field, and for branches dso_from, dso_to, "
			"symbol_from, symbol_to, mispredict or cycles");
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

struct psym_error *psym_report_plan_keys(struct report_plan *plan, const char *defaults,
					 struct psym_sessions sessions)
{
	const char *sort = plan->options.sort ? plan->options.sort : "+";
	uint64_t quantum = DEFAULT_TIME_QUANTUM_NS;
	struct psym_error *err;
	if ((plan->options.time_quantum &&
	     (err = parse_quantum(plan->options.time_quantum, &quantum))) ||
	    (*sort == '+' && (err = add_words(plan, defaults, sessions))) ||
	    (err = add_words(plan, sort + (*sort == '+'), sessions)))
		return err;
	if (keys_have(&plan->columns.keys, PSYM_KEY_TIME))
		plan->columns.time_quantum = quantum;
	return plan->columns.keys.count ?
		       NULL :
		       psym_errorf(PSYM_ERROR_USAGE, "--sort needs at least one key");
}
