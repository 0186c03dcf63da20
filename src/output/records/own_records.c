// The text of the records that perf itself writes, which mostly describe the recording.
#include <inttypes.h>

#include "base/escape.h"
#include "output/header/header.h"
#include "output/records/records.h"

static void print_id_index(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { ENTRY_SIZE = 32, GUEST_SIZE = 16 };
	uint64_t count = cursor_u64(cur);
	psym_buf_printf(out, " nr: %" PRIu64 "\n", count);
	struct psym_cursor entries = cursor_of(cursor_array(cur, count, ENTRY_SIZE), cur->swap);
	bool has_guests = cursor_left(cur) / GUEST_SIZE >= count;
	while (cursor_left(&entries)) {
		psym_buf_printf(out, " ... id: %" PRIu64, cursor_u64(&entries));
		psym_buf_printf(out, "  idx: %" PRIu64, cursor_u64(&entries));
		psym_buf_printf(out, "  cpu: %" PRId64, (int64_t)cursor_u64(&entries));
		psym_buf_printf(out, "  tid: %" PRId64, (int64_t)cursor_u64(&entries));
		if (has_guests) {
			psym_buf_printf(out, "  machine_pid: %" PRId64, (int64_t)cursor_u64(cur));
			psym_buf_printf(out, "  vcpu: %" PRIu64, cursor_u64(cur));
		}
		buf_char(out, '\n');
	}
}

static void print_thread_map(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { COMM_SIZE = 16 };
	uint64_t count = cursor_u64(cur);
	psym_buf_printf(out, " nr: %" PRIu64 " thread%s: ", count, count > 1 ? "s" : "");
	for (uint64_t i = 0; i < count && cursor_left(cur); i++) {
		psym_buf_printf(out, "%s%d", i ? ", " : "", (int32_t)cursor_u64(cur));
		cursor_skip(cur, COMM_SIZE);
	}
	buf_char(out, '\n');
}

// Joins rising numbers into ranges: "0-3,8".
struct range_list {
	struct psym_buf *out;
	int first, last;
	size_t count; // of ranges, with the open one
};

static void end_range(const struct range_list *list)
{
	if (list->count)
		psym_buf_printf(list->out, "%s%d", list->count > 1 ? "," : "", list->first);
	if (list->last != list->first)
		psym_buf_printf(list->out, "-%d", list->last);
}

static void add_range(struct range_list *list, int first, int last)
{
	if (!list->count || first != list->last + 1) {
		end_range(list);
		list->first = first;
		list->count++;
	}
	list->last = last;
}

static void add_cpus_of_mask(struct range_list *list, struct psym_cursor *cur)
{
	unsigned int count = cursor_u16(cur), size = cursor_u16(cur) == 4 ? 4 : 8;
	cursor_skip(cur, size - 4);
	for (unsigned int i = 0; i < count && cursor_left(cur); i++) {
		for (uint64_t word = cursor_uint(cur, size); word; word &= word - 1) {
			int cpu = (int)(i * size * 8) + __builtin_ctzll(word);
			add_range(list, cpu, cpu);
		}
	}
}

static void print_cpu_map(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { LIST, MASK, RANGE };
	struct range_list list = { out };
	uint16_t kind = cursor_u16(cur);
	if (kind == LIST) {
		for (unsigned int left = cursor_u16(cur); left && cursor_left(cur); left--) {
			int cpu = (int16_t)cursor_u16(cur);
			add_range(&list, cpu, cpu);
		}
	} else if (kind == MASK) {
		add_cpus_of_mask(&list, cur);
	} else if (kind == RANGE) {
		if (cursor_u8(cur)) // any CPU
			add_range(&list, -1, -1);
		cursor_skip(cur, 1);
		int first = (int16_t)cursor_u16(cur), last = (int16_t)cursor_u16(cur);
		if (first >= 0)
			add_range(&list, first, last);
	}
	end_range(&list);
	buf_char(out, '\n');
}

static void print_event_update(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { UNIT, SCALE, NAME, CPUS };
	uint64_t kind = cursor_u64(cur);
	psym_buf_printf(out, "\n... id:    %" PRIu64 "\n... ", cursor_u64(cur));
	if (kind == UNIT || kind == NAME) {
		buf_string(out, kind == UNIT ? "unit:  " : "name:  ");
		psym_escape_text(out, cursor_string(cur));
		buf_char(out, '\n');
	} else if (kind == SCALE) {
		uint64_t bits = cursor_u64(cur);
		double scale;
		memcpy(&scale, &bits, sizeof(scale));
		psym_buf_printf(out, "scale: %f\n", scale);
	} else if (kind == CPUS) {
		print_cpu_map(out, cur);
	} else {
		buf_string(out, "unknown type\n");
	}
}

static void print_time_conversion(struct psym_buf *out, struct psym_cursor *cur)
{
	psym_buf_printf(out, "\n... Time Shift      %" PRIu64 "\n", cursor_u64(cur));
	psym_buf_printf(out, "... Time Multiplier %" PRIu64 "\n", cursor_u64(cur));
	psym_buf_printf(out, "... Time Zero       %" PRIu64 "\n", cursor_u64(cur));
	if (!cursor_left(cur)) // before Linux 5.10
		return;
	psym_buf_printf(out, "... Time Cycles     %" PRIu64 "\n", cursor_u64(cur));
	psym_buf_printf(out, "... Time Mask       %#" PRIx64 "\n", cursor_u64(cur));
	psym_buf_printf(out, "... Cap Time Zero   %u\n", cursor_u8(cur));
	psym_buf_printf(out, "... Cap Time Short  %u\n", cursor_u8(cur));
}

static void print_fixed_string(struct psym_buf *out, struct psym_cursor *cur, size_t size)
{
	struct psym_span bytes = cursor_span(cur, size);
	if (bytes.size)
		psym_escape_bytes(out, bytes.data, strnlen((const char *)bytes.data, bytes.size));
}

static void print_bpf_metadata(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { NAME_SIZE = 512, KEY_SIZE = 64, VALUE_SIZE = 256, KEY_WIDTH = 20 };
	buf_string(out, " prog ");
	print_fixed_string(out, cur, NAME_SIZE);
	buf_char(out, '\n');
	uint64_t count = cursor_u64(cur);
	for (uint64_t i = 0; i < count && cursor_left(cur) >= KEY_SIZE + VALUE_SIZE; i++) {
		psym_buf_printf(out, "  entry %" PRIu64 ": ", i);
		size_t start = out->size;
		print_fixed_string(out, cur, KEY_SIZE);
		psym_buf_align_right(out, start, KEY_WIDTH);
		buf_string(out, " = ");
		print_fixed_string(out, cur, VALUE_SIZE);
		buf_char(out, '\n');
	}
}

static void print_attr(struct psym_buf *out, const struct psym_header *header,
		       struct psym_cursor *cur)
{
	struct psym_cursor size_at = *cur;
	cursor_skip(&size_at, PERF_ATTR_SIZE);
	uint64_t size = cursor_u32(&size_at) ?: PERF_ATTR_FIRST_SIZE;
	psym_print_attr(out, header, &(struct psym_tracing){ 0 },
			cursor_span(cur, min_u64(size, cursor_left(cur))), " = ");
}

static void print_feature(struct psym_buf *out, const struct psym_header *header,
			  struct psym_cursor *cur)
{
	uint64_t feature = cursor_u64(cur);
	// An empty one with the next number marks the end, so which that is depends on the
	// recorder.
	if (feature >= PERF_FEATURE_COUNT || (feature > PERF_FEATURE_STAT && !cursor_left(cur)))
		return;
	buf_string(out, ", ");
	psym_print_feature(out, header, (enum psym_feature)feature,
			   cursor_span(cur, cursor_left(cur)));
}

bool psym_print_own_record_details(struct psym_buf *out, const struct psym_header *header,
				   const struct psym_record *record)
{
	struct psym_cursor cur = record_body(header, record);
	switch (record->type) {
	case PERF_RECORD_ATTR:
		print_attr(out, header, &cur);
		return true;
	case PERF_RECORD_TRACING_DATA:
	case PERF_RECORD_BUILD_ID:
		return true;
	case PERF_RECORD_FINISHED_ROUND:
		buf_char(out, '\n');
		return true;
	case PERF_RECORD_ID_INDEX:
		print_id_index(out, &cur);
		return true;
	case PERF_RECORD_THREAD_MAP:
		print_thread_map(out, &cur);
		return true;
	case PERF_RECORD_CPU_MAP:
		buf_string(out, ": ");
		print_cpu_map(out, &cur);
		return true;
	case PERF_RECORD_EVENT_UPDATE:
		print_event_update(out, &cur);
		return true;
	case PERF_RECORD_TIME_CONV:
		print_time_conversion(out, &cur);
		return true;
	case PERF_RECORD_FEATURE:
		print_feature(out, header, &cur);
		return true;
	case PERF_RECORD_BPF_METADATA:
		print_bpf_metadata(out, &cur);
		return true;
	default:
		return false;
	}
}
