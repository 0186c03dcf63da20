// A sample in the layout of `perf script`.
#include "base/clock.h"
#include "base/escape.h"
#include "output/hardware_names.h"
#include "output/names.h"
#include "output/records/records.h"
#include "output/script/printer.h"

enum { NUMBER_WIDTH = 16, LONGEST_FRACTION = 11 };

enum {
	FIELDS_BEFORE_FRAME = FIELD_TRACE | FIELD_ADDR | FIELD_DATA_SRC | FIELD_WEIGHT |
			      FIELD_INS_LAT | FIELD_RETIRE_LAT | FIELD_CGROUP,
	FIELDS_AFTER_FRAME = FIELD_IREGS | FIELD_UREGS | FIELD_BRSTACK | FIELD_BRSTACKSYM |
			     FIELD_BRSTACKOFF | FIELD_BPF_OUTPUT | FIELDS_OF_INSTRUCTION |
			     FIELD_PHYS_ADDR | FIELD_DATA_PAGE_SIZE | FIELD_CODE_PAGE_SIZE |
			     FIELD_SRCCODE,
};

static void print_symbol(struct psym_buf *out, uint64_t fields,
			 const struct psym_stack_entry *entry, const struct psym_function *function)
{
	if (!(fields & FIELD_SYM))
		return;
	buf_char(out, ' ');
	psym_print_function(out, function);
	if (fields & FIELD_SYMOFF)
		psym_print_function_offset(out, entry->frame, entry->addr_bias);
}

static struct psym_place_style place_style(const struct psym_frame_style *style)
{
	return (struct psym_place_style){ style->fields & FIELD_DSOFF, style->store };
}

static void print_object(struct psym_buf *out, const struct psym_frame_style *style,
			 const struct psym_stack_entry *entry)
{
	if (style->fields & FIELD_DSO)
		psym_print_place(out, entry->frame, entry->addr_bias, place_style(style));
}

// The first of the frame's levels that --stop-bt names, or their count.
static uint32_t stopping_level(const struct psym_intern *names, const struct psym_frame *frame)
{
	for (uint32_t i = 0; names && i < frame->level_count; i++) {
		const struct psym_function *function = frame->levels[i].function;
		if (function && intern_has_string(names, function->name))
			return i;
	}
	return frame->level_count;
}

static NOINLINE uint32_t count_to_stop(const struct psym_intern *names,
				       const struct psym_stack *stack)
{
	for (uint32_t i = 0; i < stack->count; i++)
		if (stopping_level(names, stack->entries[i].frame) <
		    stack->entries[i].frame->level_count)
			return i + 1;
	return stack->count;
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
	for (uint32_t i = 0, last = stopping_level(style->stop_at, frame); i < count && i <= last;
	     i++) {
		bool inlined = i + 1 < count;
		buf_string(out, style->in_stack ? "\t" : " ");
		psym_frame_texts_stamp(texts);
		print_symbol(out, style->fields, entry,
			     inlined ? frame->levels[i].function : frame->function);
		if (!inlined)
			print_object(out, style, entry);
		print_source(out, style, entry, &frame->levels[i]);
		if (inlined)
			buf_string(out, " (inlined)");
		if (style->in_stack)
			buf_char(out, '\n');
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
	psym_script_print_thread(&printer->before_time, style, key);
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

static NOINLINE bool print_plain_start(struct psym_script_printer *printer,
				       const struct psym_event_style *style,
				       const struct psym_resolved *resolved, struct psym_buf *out)
{
	const struct psym_sample *sample = &resolved->sample;
	const struct psym_line_key key = { NULL, resolved->comm, sample->pid, sample->tid,
					   sample->cpu };
	psym_script_print_line_start(out, printer->script, style, &key, resolved->record);
	printer->key = key;
	renew_after_time(printer, style, sample->period);
	buf_bytes(out, printer->after_time.data, printer->after_time.size);
	return !printer->after_time.failed;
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

static void print_data_address(struct psym_buf *out, const struct psym_frame_style *style,
			       const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	psym_buf_hex(out, sample->addr, NUMBER_WIDTH);
	if (!is_page_fault(sample->event) || !(style->fields & (FIELD_SYM | FIELD_DSO)))
		return;
	struct psym_stack_entry entry = {
		sample->addr, psym_resolve_any(resolved->resolver, sample->cpumode, sample->addr)
	};
	print_symbol(out, style->fields, &entry, entry.frame->function);
	print_object(out, style, &entry);
}

static NOINLINE void print_before_frame(struct psym_buf *out, const struct psym_script *script,
					const struct psym_event_style *style,
					const struct psym_resolved *resolved)
{
	uint64_t fields = style->fields;
	const struct psym_sample *sample = &resolved->sample;
	if (fields & FIELD_TRACE && sample->raw.size)
		psym_print_trace(out, script->trace, resolved);
	if (fields & FIELD_ADDR)
		print_data_address(out, &script->frame_styles.data[style->frame_style], resolved);
	if (fields & FIELD_DATA_SRC)
		psym_print_data_src(out, sample->data_src);
	if (fields & FIELD_WEIGHT)
		psym_buf_unsigned(out, sample->weight, NUMBER_WIDTH);
	if (fields & FIELD_INS_LAT)
		psym_buf_unsigned(out, sample->ins_lat, NUMBER_WIDTH);
	if (fields & FIELD_RETIRE_LAT)
		psym_buf_unsigned(out, sample->retire_lat, NUMBER_WIDTH);
	if (fields & FIELD_CGROUP) {
		buf_char(out, ' ');
		psym_escape_text(
			out,
			psym_machine_cgroup(script->session->machine, sample->cgroup, sample->time) ?:
				"unknown");
	}
}

static void print_page_size(struct psym_buf *out, uint64_t size)
{
	buf_char(out, ' ');
	psym_print_page_size(out, size);
}

// Up to and with the end of the line.
static NOINLINE bool print_after_frame(struct psym_buf *out, struct psym_script *script,
				       const struct psym_event_style *style,
				       const struct psym_resolved *resolved)
{
	const struct psym_sample *sample = &resolved->sample;
	uint64_t fields = style->fields;
	if (fields & FIELD_IREGS)
		psym_print_regs(out, resolved->resolver->arch, &sample->interrupt_regs);
	if (fields & FIELD_UREGS)
		psym_print_regs(out, resolved->resolver->arch, &sample->user_regs);
	if (fields & (FIELD_BRSTACK | FIELD_BRSTACKSYM | FIELD_BRSTACKOFF)) {
		struct psym_branch_style branches = {
			fields & FIELD_BRSTACK	  ? BRANCH_ADDRESSES :
			fields & FIELD_BRSTACKSYM ? BRANCH_SYMBOLS :
						    BRANCH_OFFSETS,
			fields & FIELD_DSO,
			place_style(&script->frame_styles.data[style->frame_style]),
		};
		psym_print_branches(out, script->session->header, resolved, branches);
	}
	if (fields & FIELD_BPF_OUTPUT)
		psym_print_bpf_output(out, sample->raw);
	if (fields & FIELDS_OF_INSTRUCTION &&
	    (script->err = psym_code_text_instruction(&script->code, out, resolved, fields)))
		return false;
	if (fields & FIELD_PHYS_ADDR)
		psym_buf_hex(out, sample->phys_addr, NUMBER_WIDTH);
	if (fields & FIELD_DATA_PAGE_SIZE)
		print_page_size(out, sample->data_page_size);
	if (fields & FIELD_CODE_PAGE_SIZE)
		print_page_size(out, sample->code_page_size);
	buf_char(out, '\n');
	return !(fields & FIELD_SRCCODE) || psym_code_text_source(&script->code, out, resolved);
}

bool psym_script_text_sample(void *worker, const struct psym_resolved *resolved,
			     struct psym_buf *out)
{
	struct psym_script_printer *printer = worker;
	const struct psym_event_style *style =
		&printer->script->events[resolved->sample.event->index];
	if (!style->fields)
		return true;
	if (!(unlikely(style->plain_start) ?
		      print_plain_start(printer, style, resolved, out) :
		      print_start(printer, style, &resolved->sample, resolved->comm, out)))
		return false;
	if (unlikely(style->fields & FIELDS_BEFORE_FRAME))
		print_before_frame(out, printer->script, style, resolved);
	struct psym_frame_texts *texts = &printer->texts[style->frame_style];
	if (style->stacks) {
		const struct psym_stack *stack = &resolved->stack;
		const struct psym_intern *stop_at = texts->style->stop_at;
		buf_char(out, '\n');
		psym_frame_texts_print(
			texts, stack->entries,
			unlikely(stop_at) ? count_to_stop(stop_at, stack) : stack->count, out);
	} else if (style->fields & FIELD_IP) {
		psym_frame_texts_print(texts, &resolved->own, 1, out);
	}
	if (unlikely(style->fields & FIELDS_AFTER_FRAME))
		return print_after_frame(out, printer->script, style, resolved);
	buf_char(out, '\n');
	return true;
}

static void print_stored(struct psym_buf *out, const struct psym_script *script,
			 struct psym_placed_record placed)
{
	const struct psym_script_options *options = script->options;
	if (options->dump)
		psym_dump_record(out, script->session->header, &placed);
	placed.record = &stored_record_of(placed.record)->record;
	if ((options->show_rounds && placed.record->type == PERF_RECORD_FINISHED_ROUND) ||
	    (options->show_bpf && placed.record->type == PERF_RECORD_BPF_METADATA))
		psym_print_record(out, script->session->header, &placed);
}

bool psym_script_text_record(void *worker, const struct psym_placed_record *placed,
			     struct psym_buf *out)
{
	struct psym_script *script = ((struct psym_script_printer *)worker)->script;
	const struct psym_header *header = script->session->header;
	const struct psym_record *record = placed->record;
	if (record->type == PSYM_RECORD_STORED) {
		print_stored(out, script, *placed);
		return true;
	}
	struct psym_line_key key = { NULL, placed->comm, record->pid, record->tid,
				     psym_record_cpu(header, record) };
	psym_script_print_line_start(out, script,
				     &script->events[record->event ? record->event->index : 0],
				     &key, record);
	psym_print_record(out, header, placed);
	return true;
}
