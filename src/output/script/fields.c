// Parses -F, and chooses each event's default fields as perf does.
#include "output/script/fields.h"

#include "base/text.h"
#include "perfdata/format/features.h"

// A field that needs PERF_SAMPLE_`type`, or else one of `others`.
#define NEEDS(type, others) PERF_SAMPLE_##type | (others), #type

static const struct field {
	const char *name;
	enum psym_field field;
	uint64_t needs; // one of these in the event's sample type
	const char *needs_name;
	const char *record_flag; // that records it
} fields[] = {
	{ "comm", FIELD_COMM },
	{ "pid", FIELD_PID, NEEDS(TID, 0) },
	{ "tid", FIELD_TID, NEEDS(TID, 0) },
	{ "cpu", FIELD_CPU, NEEDS(CPU, 0), "--sample-cpu" },
	{ "misc", FIELD_MISC },
	{ "tod", FIELD_TOD, NEEDS(TIME, 0), "-T" },
	{ "time", FIELD_TIME, NEEDS(TIME, 0), "-T" },
	{ "period", FIELD_PERIOD },
	{ "event", FIELD_EVENT },
	{ "trace", FIELD_TRACE },
	{ "addr", FIELD_ADDR, NEEDS(ADDR, 0), "-d" },
	{ "data_src", FIELD_DATA_SRC, NEEDS(DATA_SRC, 0), "-d" },
	{ "weight", FIELD_WEIGHT, NEEDS(WEIGHT, PERF_SAMPLE_WEIGHT_STRUCT), "-W" },
	{ "ins_lat", FIELD_INS_LAT, NEEDS(WEIGHT_STRUCT, 0), "-W" },
	{ "retire_lat", FIELD_RETIRE_LAT, NEEDS(WEIGHT_STRUCT, 0), "-W" },
	{ "cgroup", FIELD_CGROUP, NEEDS(CGROUP, 0), "--all-cgroups" },
	{ "ip", FIELD_IP, NEEDS(IP, PERF_SAMPLE_CALLCHAIN) },
	{ "sym", FIELD_SYM },
	{ "symoff", FIELD_SYMOFF },
	{ "dso", FIELD_DSO },
	{ "dsoff", FIELD_DSOFF },
	{ "srcline", FIELD_SRCLINE },
	{ "srccode", FIELD_SRCCODE },
	{ "iregs", FIELD_IREGS, NEEDS(REGS_INTR, 0), "-I" },
	{ "uregs", FIELD_UREGS, NEEDS(REGS_USER, 0), "--user-regs" },
	{ "brstack", FIELD_BRSTACK },
	{ "brstacksym", FIELD_BRSTACKSYM },
	{ "brstackoff", FIELD_BRSTACKOFF },
	{ "bpf-output", FIELD_BPF_OUTPUT },
	{ "insn", FIELD_INSN },
	{ "insnlen", FIELD_INSNLEN },
	{ "disasm", FIELD_DISASM },
	{ "phys_addr", FIELD_PHYS_ADDR, NEEDS(PHYS_ADDR, 0), "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, NEEDS(DATA_PAGE_SIZE, 0), "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, NEEDS(CODE_PAGE_SIZE, 0), "--code-page-size" },
};

// perf's other fields, which may be removed but not added.
static const char lacking[] = "brcntr brstackdisasm brstackinsn brstackinsnlen callindent flags "
			      "ipc machine_pid metric synth vcpu";

static const char *const class_names[FIELD_CLASSES] = {
	[PERF_TYPE_HARDWARE] = "hw",	  [PERF_TYPE_SOFTWARE] = "sw",
	[PERF_TYPE_TRACEPOINT] = "trace", [PERF_TYPE_RAW] = "raw",
	[PERF_TYPE_BREAKPOINT] = "break",
};

bool psym_fields_are_lacking(const char *text)
{
	for (size_t length; *text; text += length + (text[length] != 0)) {
		text += *text == '+';
		length = strcspn(text, ":,");
		if (text_in_list((struct psym_text){ text, text + length }, lacking))
			return true;
	}
	return false;
}

static struct psym_error *find_field(struct psym_text name, bool removes, uint64_t *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (text_equals(name, fields[i].name)) {
			*ret = fields[i].field;
			return NULL;
		}
	}
	int length = (int)text_length(name);
	if (!text_in_list(name, lacking))
		return psym_errorf(PSYM_ERROR_USAGE, "-F: unknown field '%.*s'", length, name.pos);
	return removes ? NULL :
			 psym_errorf(PSYM_ERROR_USAGE,
				     "-F: '%.*s' is a field of perf that perfsym does not have",
				     length, name.pos);
}

static struct psym_error *parse_list(const char *list, struct psym_field_class *change)
{
	*change = (struct psym_field_class){ .replaced = *list != '+' && *list != '-' };
	while (*list) {
		char sign = *list == '+' || *list == '-' ? *list++ : 0;
		struct psym_text name = { list, strchrnul(list, ',') };
		list = *name.end ? name.end + 1 : name.end;
		if (!sign != change->replaced)
			return psym_errorf(PSYM_ERROR_USAGE,
					   "-F: either all fields have + or -, or none");
		uint64_t field = 0;
		struct psym_error *err = find_field(name, sign == '-', &field);
		if (err)
			return err;
		change->added = sign == '-' ? change->added & ~field : change->added | field;
		change->removed = sign == '-' ? change->removed | field : change->removed & ~field;
	}
	return NULL;
}

static void apply_change(struct psym_field_class *class, const struct psym_field_class *change)
{
	if (change->replaced)
		*class = *change;
	class->chosen = true;
	class->added = (class->added & ~change->removed) | change->added;
	class->removed = (class->removed & ~change->added) | change->removed;
}

struct psym_error *psym_fields_parse(struct psym_field_choice *choice, const char *text)
{
	const char *colon = strchr(text, ':');
	if (!*text)
		return psym_errorf(PSYM_ERROR_USAGE, "-F: no fields");
	struct psym_field_class change;
	struct psym_error *err = parse_list(colon ? colon + 1 : text, &change);
	if (err)
		return err;
	bool applied = false;
	for (size_t i = 0; i < FIELD_CLASSES; i++) {
		if (!colon || (class_names[i] &&
			       text_equals((struct psym_text){ text, colon }, class_names[i]))) {
			apply_change(&choice->classes[i], &change);
			applied = true;
		}
	}
	if (!applied)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-F: the event type in '%s' is not hw, sw, trace, raw or break",
				   text);
	return NULL;
}

static const struct psym_field_class *class_of(const struct psym_field_choice *choice,
					       const struct psym_event *event)
{
	return &choice->classes[min_u64(event->type, FIELD_CLASSES - 1)];
}

static uint64_t default_fields(const struct psym_field_class *class, const struct psym_event *event,
			       bool stacks)
{
	uint64_t common = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
	uint64_t frame = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
	if (class->replaced)
		return 0;
	if (event->type == PERF_TYPE_TRACEPOINT) {
		// As in perf, any -F takes a tracepoint's stack away; asking for lines brings it
		// back.
		bool shows_stack = (stacks && !class->chosen) ||
				   class->added & (FIELD_SRCLINE | FIELD_SRCCODE);
		return common | FIELD_TRACE | (shows_stack ? frame : 0);
	}
	uint64_t memory = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
			  FIELD_RETIRE_LAT | FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE |
			  FIELD_CODE_PAGE_SIZE;
	return common | FIELD_PERIOD | frame | FIELD_BPF_OUTPUT |
	       (event->type == PERF_TYPE_RAW ? memory : 0);
}

uint64_t psym_fields_of(const struct psym_field_choice *choice, const struct psym_event *event,
			bool stacks)
{
	const struct psym_field_class *class = class_of(choice, event);
	uint64_t set = (default_fields(class, event, stacks) | class->added) & ~class->removed;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].needs && !(event->sample_type & fields[i].needs))
			set &= ~(uint64_t)fields[i].field;
	if (event->type != PERF_TYPE_TRACEPOINT)
		set &= ~(uint64_t)FIELD_TRACE;
	if (event->type != PERF_TYPE_SOFTWARE || event->config != PERF_SOFTWARE_BPF_OUTPUT ||
	    event->off_cpu)
		set &= ~(uint64_t)FIELD_BPF_OUTPUT;
	return set & FIELD_DSOFF ? set | FIELD_DSO : set;
}

static struct psym_error *check_recorded(const struct psym_field_choice *choice,
					 const struct psym_header *header,
					 const struct field *field)
{
	const struct psym_event *asked = NULL;
	vector_for_each(event, &header->events) {
		if (!(class_of(choice, *event)->added & field->field))
			continue;
		if (!field->needs || (*event)->sample_type & field->needs)
			return NULL;
		asked = asked ?: *event;
	}
	if (!asked)
		return NULL;
	// perf2bolt looks for perf's very words.
	return psym_errorf(
		PSYM_ERROR_UNSUPPORTED,
		"%s: Samples for '%s' event do not have %s attribute set. Cannot print '%s' field.%s%s",
		header->path, asked->name, field->needs_name, field->name,
		field->record_flag ? " Record with " : "",
		field->record_flag ? field->record_flag : "");
}

struct psym_error *psym_fields_check(const struct psym_field_choice *choice,
				     const struct psym_header *header)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct psym_error *err = check_recorded(choice, header, &fields[i]);
		if (err)
			return err;
	}
	vector_for_each(event, &header->events) {
		uint64_t set = psym_fields_of(choice, *event, true),
			 added = class_of(choice, *event)->added;
		if (added & FIELD_SYMOFF && !(set & FIELD_SYM))
			return psym_errorf(PSYM_ERROR_USAGE, "-F: symoff needs sym");
		if (added & FIELD_SRCLINE && !(set & FIELD_IP))
			return psym_errorf(PSYM_ERROR_USAGE, "-F: srcline needs ip");
		if (added & FIELD_SRCCODE && !(set & FIELD_IP))
			return psym_errorf(PSYM_ERROR_USAGE, "-F: srccode needs ip");
		if (set & FIELD_TOD && !has_feature(header, PERF_FEATURE_CLOCK_DATA))
			return psym_errorf(
				PSYM_ERROR_UNSUPPORTED,
				"%s: it does not tie its clock to the time of day, which the field 'tod' needs; record with -k monotonic",
				header->path);
	}
	return NULL;
}
