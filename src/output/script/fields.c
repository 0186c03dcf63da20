// Parses -F, and chooses each event's default fields as perf does.
#include "output/script/fields.h"

#include "base/text.h"
#include "perfdata/format/abi.h"

static const struct field {
	const char *name;
	enum psym_field field;
	uint64_t needs; // one of these in the event's sample type
	const char *record_flag; // that records it
} fields[] = {
	{ "comm", FIELD_COMM },
	{ "pid", FIELD_PID, PERF_SAMPLE_TID },
	{ "tid", FIELD_TID, PERF_SAMPLE_TID },
	{ "cpu", FIELD_CPU, PERF_SAMPLE_CPU, "--sample-cpu" },
	{ "time", FIELD_TIME, PERF_SAMPLE_TIME, "-T" },
	{ "period", FIELD_PERIOD },
	{ "event", FIELD_EVENT },
	{ "trace", FIELD_TRACE },
	{ "addr", FIELD_ADDR, PERF_SAMPLE_ADDR, "-d" },
	{ "data_src", FIELD_DATA_SRC, PERF_SAMPLE_DATA_SRC, "-d" },
	{ "weight", FIELD_WEIGHT, PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ins_lat", FIELD_INS_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "retire_lat", FIELD_RETIRE_LAT, PERF_SAMPLE_WEIGHT_STRUCT, "-W" },
	{ "ip", FIELD_IP, PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN },
	{ "sym", FIELD_SYM },
	{ "symoff", FIELD_SYMOFF },
	{ "dso", FIELD_DSO },
	{ "dsoff", FIELD_DSOFF },
	{ "srcline", FIELD_SRCLINE },
	{ "iregs", FIELD_IREGS, PERF_SAMPLE_REGS_INTR, "-I" },
	{ "uregs", FIELD_UREGS, PERF_SAMPLE_REGS_USER, "--user-regs" },
	{ "brstack", FIELD_BRSTACK },
	{ "brstacksym", FIELD_BRSTACKSYM },
	{ "phys_addr", FIELD_PHYS_ADDR, PERF_SAMPLE_PHYS_ADDR, "--phys-data" },
	{ "data_page_size", FIELD_DATA_PAGE_SIZE, PERF_SAMPLE_DATA_PAGE_SIZE, "--data-page-size" },
	{ "code_page_size", FIELD_CODE_PAGE_SIZE, PERF_SAMPLE_CODE_PAGE_SIZE, "--code-page-size" },
};

// perf's other fields.
static const char lacking[] =
	"bpf-output brcntr brstackdisasm brstackinsn brstackinsnlen brstackoff callindent cgroup "
	"disasm flags insn insnlen ipc machine_pid metric misc srccode synth tod vcpu";

static const char *const class_names[FIELD_CLASSES] = {
	[PERF_TYPE_HARDWARE] = "hw",	  [PERF_TYPE_SOFTWARE] = "sw",
	[PERF_TYPE_TRACEPOINT] = "trace", [PERF_TYPE_RAW] = "raw",
	[PERF_TYPE_BREAKPOINT] = "break",
};

static struct psym_error *find_field(struct psym_text name, uint32_t *ret)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (text_equals(name, fields[i].name)) {
			*ret = fields[i].field;
			return NULL;
		}
	}
	AUTO_FREE char *string = strndup(name.pos, text_length(name));
	if (!string)
		return psym_out_of_memory();
	for (struct psym_text list = text_of_string(lacking); text_length(list);)
		if (text_equals(text_field(&list), string))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "-F: '%s' is a field of perf that perfsym does not have",
					   string);
	return psym_errorf(PSYM_ERROR_USAGE, "-F: unknown field '%s'", string);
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
		uint32_t field = 0;
		struct psym_error *err = find_field(name, &field);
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

static uint32_t default_fields(const struct psym_field_class *class, const struct psym_event *event,
			       bool stacks)
{
	uint32_t common = FIELD_COMM | FIELD_TID | FIELD_CPU | FIELD_TIME | FIELD_EVENT;
	uint32_t frame = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO;
	if (class->replaced)
		return 0;
	if (event->type == PERF_TYPE_TRACEPOINT) {
		// As in perf, any -F takes a tracepoint's stack away; asking for lines brings it
		// back.
		bool shows_stack = (stacks && !class->chosen) || class->added & FIELD_SRCLINE;
		return common | FIELD_TRACE | (shows_stack ? frame : 0);
	}
	uint32_t memory = FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT | FIELD_INS_LAT |
			  FIELD_RETIRE_LAT | FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE |
			  FIELD_CODE_PAGE_SIZE;
	return common | FIELD_PERIOD | frame | (event->type == PERF_TYPE_RAW ? memory : 0);
}

uint32_t psym_fields_of(const struct psym_field_choice *choice, const struct psym_event *event,
			bool stacks)
{
	const struct psym_field_class *class = class_of(choice, event);
	uint32_t set = (default_fields(class, event, stacks) | class->added) & ~class->removed;
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].needs && !(event->sample_type & fields[i].needs))
			set &= ~(uint32_t)fields[i].field;
	if (event->type != PERF_TYPE_TRACEPOINT)
		set &= ~(uint32_t)FIELD_TRACE;
	return set & FIELD_DSOFF ? set | FIELD_DSO : set;
}

static struct psym_error *check_recorded(const struct psym_field_choice *choice,
					 const struct psym_header *header,
					 const struct field *field)
{
	bool asked = false;
	vector_for_each(event, &header->events) {
		if (!(class_of(choice, *event)->added & field->field))
			continue;
		if (!field->needs || (*event)->sample_type & field->needs)
			return NULL;
		asked = true;
	}
	if (!asked)
		return NULL;
	return psym_errorf(PSYM_ERROR_UNSUPPORTED, "%s: its samples do not hold the field '%s'%s%s",
			   header->path, field->name, field->record_flag ? "; record with " : "",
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
		uint32_t set = psym_fields_of(choice, *event, true),
			 added = class_of(choice, *event)->added;
		if (added & FIELD_SYMOFF && !(set & FIELD_SYM))
			return psym_errorf(PSYM_ERROR_USAGE, "-F: symoff needs sym");
		if (added & FIELD_SRCLINE && !(set & FIELD_IP))
			return psym_errorf(PSYM_ERROR_USAGE, "-F: srcline needs ip");
	}
	return NULL;
}
