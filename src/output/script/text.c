// A sample in the layout of `perf script`.
#include "base/clock.h"
#include "base/escape.h"
#include "output/names.h"
#include "output/script/printer.h"

enum { COMM_WIDTH = 16, NUMBER_WIDTH = 16, LONGEST_FRACTION = 11 };

enum {
	FIELDS_BEFORE_FRAME = FIELD_TRACE | FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT |
			      FIELD_INS_LAT | FIELD_RETIRE_LAT,
	FIELDS_AFTER_FRAME = FIELD_IREGS | FIELD_UREGS | FIELD_BRSTACK | FIELD_BRSTACKSYM |
			     FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE,
};

static void print_symbol(struct psym_buf *out, uint32_t fields,
			 const struct psym_stack_entry *entry, const struct psym_function *function)
{
	if (!(fields & FIELD_SYM))
		return;
	buf_char(out, ' ');
	psym_print_function(out, function);
	if (fields & FIELD_SYMOFF)
		psym_print_function_offset(out, entry->frame, entry->addr_bias);
}

static void print_object(struct psym_buf *out, uint32_t fields,
			 const struct psym_stack_entry *entry)
{
	if (fields & FIELD_DSO)
		psym_print_place(out, entry->frame, entry->addr_bias, fields & FIELD_DSOFF);
}

// The address that addr2line would want. For generated code it is where that was put.
static uint64_t listed_addr(const struct psym_stack_entry *entry)
{
	const struct psym_place *place = &entry->frame->place;
	struct psym_object *object = place->object;
	struct psym_code code;
	if (!object_is_in_kernel(object) && object->ops->code &&
	    object->ops->code(object, place->offset, 1, &code))
		return code.listed_addr + entry->addr_bias;
	return object->kind == PSYM_OBJECT_JIT ? entry->addr : place->offset + entry->addr_bias;
}

static void print_source(struct psym_buf *out, const struct psym_frame_style *style,
			 const struct psym_stack_entry *entry, const struct psym_level *level)
{
	const struct psym_place *place = &entry->frame->place;
	if (!(style->fields & FIELD_SRCLINE) || !place->object)
		return;
	buf_string(out, "\n  ");
	if (level->file) {
		psym_escape_text(out, shown_source_path(style, level->file));
		buf_char(out, ':');
		psym_buf_unsigned(out, level->line, 0);
	} else {
		psym_escape_text(out, place->object->short_name);
		buf_char(out, '[');
		psym_buf_hex(out, listed_addr(entry), 0);
		buf_char(out, ']');
	}
}

void psym_script_text_frame(struct psym_frame_texts *texts, const struct psym_stack_entry *entry)
{
	const struct psym_frame_style *style = texts->style;
	const struct psym_frame *frame = entry->frame;
	struct psym_buf *out = &texts->scratch;
	// A sample without a stack is one line: the real function, at the innermost position.
	uint32_t count = style->in_stack ? frame->level_count : 1;
	for (uint32_t i = 0; i < count; i++) {
		bool inlined = i + 1 < count;
		buf_string(out, style->in_stack ? "\t" : " ");
		psym_frame_texts_stamp(texts);
		print_symbol(out, style->fields, entry,
			     inlined ? frame->levels[i].function : frame->function);
		if (!inlined)
			print_object(out, style->fields, entry);
		print_source(out, style, entry, &frame->levels[i]);
		if (inlined)
			buf_string(out, " (inlined)");
		if (style->in_stack)
			buf_char(out, '\n');
	}
}

static void print_thread(struct psym_buf *out, const struct psym_event_style *style,
			 const struct psym_line_key *key)
{
	size_t start = out->size;
	if (style->fields & FIELD_COMM) {
		psym_escape_text(out, key->comm);
		psym_buf_align_right(out, start, style->stacks ? 0 : COMM_WIDTH);
		buf_char(out, ' ');
	}
	if (style->fields & (FIELD_PID | FIELD_TID)) {
		psym_buf_signed(out, style->fields & FIELD_PID ? key->pid : key->tid, 7);
		if (style->fields & FIELD_PID && style->fields & FIELD_TID) {
			buf_char(out, '/');
			start = out->size;
			psym_buf_signed(out, key->tid, 0);
			psym_buf_align_left(out, start, 7);
		}
		buf_char(out, ' ');
	}
	if (style->fields & FIELD_CPU) {
		uint64_t cpu = (uint64_t)llabs(key->cpu);
		buf_string(out, key->cpu < 0 ? "[-" : cpu < 100 ? "[0" : "[");
		psym_buf_fill(out, '0', cpu < 10);
		psym_buf_unsigned(out, cpu, 0);
		buf_string(out, "] ");
	}
}

#define TEN(first)                                                                              \
	first "0", first "1", first "2", first "3", first "4", first "5", first "6", first "7", \
		first "8", first "9"
#define HUNDRED(first)                                                                  \
	TEN(first "0"), TEN(first "1"), TEN(first "2"), TEN(first "3"), TEN(first "4"), \
		TEN(first "5"), TEN(first "6"), TEN(first "7"), TEN(first "8"), TEN(first "9")

// Three digits and a fourth byte, which the next write covers.
static inline char *put_thousandths(char *to, uint32_t value)
{
	static const char digits[1000][4] = { HUNDRED("0"), HUNDRED("1"), HUNDRED("2"),
					      HUNDRED("3"), HUNDRED("4"), HUNDRED("5"),
					      HUNDRED("6"), HUNDRED("7"), HUNDRED("8"),
					      HUNDRED("9") };
	memcpy(to, digits[value], sizeof(digits[value]));
	return to + 3;
}

static void print_seconds(struct psym_buf *out, uint64_t time)
{
	psym_buf_unsigned(out, time / NS_PER_SECOND, 5);
	buf_char(out, '.');
}

static inline char *put_fraction(char *to, uint32_t fraction, bool nanoseconds)
{
	to = put_thousandths(put_thousandths(to, fraction / 1000000), fraction / 1000 % 1000);
	if (nanoseconds)
		to = put_thousandths(to, fraction % 1000);
	return mempcpy(to, ": ", 2);
}

static NOINLINE void renew_before_time(struct psym_script_printer *printer,
				       const struct psym_event_style *style,
				       const struct psym_line_key *key, uint64_t time)
{
	printer->key = *key;
	printer->second = time - time % NS_PER_SECOND;
	printer->before_time.size = 0;
	print_thread(&printer->before_time, style, key);
	if (style->fields & FIELD_TIME)
		print_seconds(&printer->before_time, time);
	buf_reserve(&printer->before_time, COPY_STEP);
}

static NOINLINE void renew_after_time(struct psym_script_printer *printer,
				      const struct psym_event_style *style, uint64_t period)
{
	printer->period = period;
	printer->after_time.size = 0;
	if (style->fields & FIELD_PERIOD) {
		psym_buf_unsigned(&printer->after_time, period, 10);
		buf_char(&printer->after_time, ' ');
	}
	if (style->fields & FIELD_EVENT)
		buf_bytes(&printer->after_time, style->label.data, style->label.size);
	buf_reserve(&printer->after_time, COPY_STEP);
}

// Everything up to the event's name. False without memory.
static bool print_start(struct psym_script_printer *printer, const struct psym_event_style *style,
			const struct psym_sample *sample, const char *comm, struct psym_buf *out)
{
	const struct psym_line_key key = { sample->event, comm, sample->pid, sample->tid,
					   sample->cpu };
	uint64_t time = style->fields & FIELD_TIME ? script_time(printer->script, sample->time) : 0;
	if (key.event != printer->key.event || sample->period != printer->period)
		renew_after_time(printer, style, sample->period);
	if (!same_line_key(&key, &printer->key) || time - printer->second >= NS_PER_SECOND)
		renew_before_time(printer, style, &key, time);

	const struct psym_buf *before = &printer->before_time, *after = &printer->after_time;
	char *to = buf_reserve(out, before->size + LONGEST_FRACTION + after->size + COPY_STEP);
	if (unlikely(!to || before->failed || after->failed))
		return false;
	to = copy_in_steps(to, before->data, before->size);
	if (style->fields & FIELD_TIME)
		to = put_fraction(to, (uint32_t)(time - printer->second),
				  printer->script->options->nanoseconds);
	buf_commit(out, copy_in_steps(to, after->data, after->size));
	return true;
}

// Only a page fault's address is known to be one that a symbol may cover.
static bool is_page_fault(const struct psym_event *event)
{
	enum { PAGE_FAULTS = 2, MINOR_FAULTS = 5, MAJOR_FAULTS = 6 };
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PAGE_FAULTS || event->config == MINOR_FAULTS ||
		event->config == MAJOR_FAULTS);
}

static void print_data_address(struct psym_buf *out, uint32_t fields,
			       const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	psym_buf_hex(out, sample->addr, NUMBER_WIDTH);
	if (!is_page_fault(sample->event) || !(fields & (FIELD_SYM | FIELD_DSO)))
		return;
	struct psym_stack_entry entry = {
		sample->addr, psym_resolve_any(resolved->resolver, sample->cpumode, sample->addr)
	};
	print_symbol(out, fields, &entry, entry.frame->function);
	print_object(out, fields, &entry);
}

static NOINLINE void print_before_frame(struct psym_buf *out, const struct psym_script *script,
					uint32_t fields, const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	if (fields & FIELD_TRACE && sample->raw.size)
		psym_print_trace(out, script->trace, resolved);
	if (fields & FIELD_ADDR)
		print_data_address(out, fields, resolved);
	if (fields & FIELD_DATA_SRC)
		psym_print_data_src(out, sample->data_src);
	if (fields & FIELD_WEIGHT)
		psym_buf_unsigned(out, sample->weight, NUMBER_WIDTH);
	if (fields & FIELD_INS_LAT)
		psym_buf_unsigned(out, sample->ins_lat, NUMBER_WIDTH);
	if (fields & FIELD_RETIRE_LAT)
		psym_buf_unsigned(out, sample->retire_lat, NUMBER_WIDTH);
}

static void print_page_size(struct psym_buf *out, uint64_t size)
{
	const char *unit = "BKMG";
	buf_char(out, ' ');
	if (!size) {
		buf_string(out, "N/A");
		return;
	}
	for (; size >= 1024 && unit[1]; unit++)
		size /= 1024;
	psym_buf_unsigned(out, size, 0);
	buf_char(out, *unit);
}

static NOINLINE void print_after_frame(struct psym_buf *out, const struct psym_script *script,
				       uint32_t fields, const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	if (fields & FIELD_IREGS)
		psym_print_regs(out, resolved->resolver->arch, &sample->interrupt_regs);
	if (fields & FIELD_UREGS)
		psym_print_regs(out, resolved->resolver->arch, &sample->user_regs);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM)) {
		struct psym_branch_style style = { .symbols = !(fields & FIELD_BRSTACK),
						   .dso = fields & FIELD_DSO,
						   .dso_offset = fields & FIELD_DSOFF };
		psym_print_branches(out, script->session->header, resolved, style);
	}
	if (fields & FIELD_PHYS_ADDR)
		psym_buf_hex(out, sample->phys_addr, NUMBER_WIDTH);
	if (fields & FIELD_DATA_PAGE_SIZE)
		print_page_size(out, sample->data_page_size);
	if (fields & FIELD_CODE_PAGE_SIZE)
		print_page_size(out, sample->code_page_size);
}

bool psym_script_text_sample(void *worker, const struct psym_resolved *resolved,
			     struct psym_buf *out)
{
	struct psym_script_printer *printer = worker;
	const struct psym_event_style *style =
		&printer->script->events[resolved->sample.event->index];
	if (!style->fields)
		return true;
	if (!print_start(printer, style, &resolved->sample, resolved->comm, out))
		return false;
	if (unlikely(style->fields & FIELDS_BEFORE_FRAME))
		print_before_frame(out, printer->script, style->fields, resolved);
	struct psym_frame_texts *texts = &printer->texts[style->frame_style];
	if (style->stacks) {
		buf_char(out, '\n');
		psym_frame_texts_print(texts, resolved->stack.entries, resolved->stack.count, out);
	} else if (style->fields & FIELD_IP) {
		psym_frame_texts_print(texts, &resolved->own, 1, out);
	}
	if (unlikely(style->fields & FIELDS_AFTER_FRAME))
		print_after_frame(out, printer->script, style->fields, resolved);
	buf_char(out, '\n');
	return true;
}

bool psym_script_text_record(void *worker, const struct psym_record *record, const char *comm,
			     struct psym_buf *out)
{
	struct psym_script *script = ((struct psym_script_printer *)worker)->script;
	const struct psym_header *header = script->session->header;
	if (header->events.count) {
		const struct psym_event_style *style =
			&script->events[record->event ? record->event->index : 0];
		struct psym_line_key key = { NULL, comm, record->pid, record->tid,
					     psym_record_cpu(header, record) };
		print_thread(out, style, &key);
		if (style->fields & FIELD_TIME) {
			uint64_t time = script_time(script, record->time);
			print_seconds(out, time);
			char fraction[LONGEST_FRACTION];
			char *end = put_fraction(fraction, (uint32_t)(time % NS_PER_SECOND),
						 script->options->nanoseconds);
			buf_bytes(out, fraction, (size_t)(end - fraction));
		}
	}
	psym_print_record(out, header, record);
	return true;
}
