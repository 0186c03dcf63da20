// The start of a line of `perf script`: its thread, CPU, mode and time.
#include <inttypes.h>

#include "base/clock.h"
#include "base/escape.h"
#include "output/script/printer.h"

enum { COMM_WIDTH = 16, MISC_WIDTH = 6 };

void psym_script_print_thread(struct psym_buf *out, const struct psym_event_style *style,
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

// One bit means different things in different records.
static const char *misc_letters(const struct psym_record *record)
{
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return record->misc & PERF_MISC_MMAP_DATA ? "M" : "";
	case PERF_RECORD_COMM:
		return record->misc & PERF_MISC_COMM_EXEC ? "E" : "";
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		if (!(record->misc & PERF_MISC_SWITCH_OUT))
			return "";
		return record->misc & PERF_MISC_SWITCH_PREEMPT ? "Sp" : "S";
	default:
		return "";
	}
}

// perf takes the mode's number for a set of bits, which gives most modes more than their letter.
static void print_misc(struct psym_buf *out, const struct psym_record *record)
{
	static const char *const modes[] = { "", "K", "U", "KUH", "G", "KGg", "UG", "KUHGg" };
	size_t start = out->size;
	buf_string(out, modes[record_cpumode(record)]);
	buf_string(out, misc_letters(record));
	buf_char(out, ' ');
	psym_buf_align_left(out, start, MISC_WIDTH);
}

static void print_fraction(struct psym_buf *out, const struct psym_script *script, uint64_t time)
{
	bool exact = script->options->nanoseconds;
	psym_buf_printf(out, ".%0*" PRIu64, exact ? 9 : 6,
			time % NS_PER_SECOND / (exact ? 1 : 1000));
}

static void print_time_of_day(struct psym_buf *out, const struct psym_script *script, uint64_t time)
{
	time += (uint64_t)script->session->header->clock_to_epoch_ns;
	time_t seconds = (time_t)(time / NS_PER_SECOND);
	struct tm local;
	char text[64];
	if (localtime_r(&seconds, &local))
		buf_bytes(out, text, strftime(text, sizeof(text), "%F %T", &local));
	print_fraction(out, script, time);
	buf_char(out, ' ');
}

void psym_script_print_line_start(struct psym_buf *out, struct psym_script *script,
				  const struct psym_event_style *style,
				  const struct psym_line_key *key, const struct psym_record *record)
{
	psym_script_print_thread(out, style, key);
	if (style->fields & FIELD_MISC)
		print_misc(out, record);
	if (style->fields & FIELD_TOD)
		print_time_of_day(out, script, record->time);
	if (style->fields & FIELD_TIME) {
		uint64_t time = script_time(script, record->time);
		psym_buf_unsigned(out, time / NS_PER_SECOND, 5);
		print_fraction(out, script, time);
		buf_string(out, ": ");
	}
}
