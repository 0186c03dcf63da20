// Finds the copy of the stack in a sample, and writes the sample without the room that is unused.
#include "capture/stack_copy.h"

#include "base/cursor.h"
#include "capture/configure.h"
#include "perfdata/write/encode.h"

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static void skip_counts(struct psym_cursor *cur, uint64_t format)
{
	uint64_t events = format & PERF_FORMAT_GROUP ? cursor_u64(cur) : 1;
	cursor_array(cur,
		     count_bits(format &
				(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)),
		     8);
	cursor_array(cur, events, 8 + 8 * count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
}

static void skip_branches(struct psym_cursor *cur, uint64_t type)
{
	uint64_t count = cursor_u64(cur);
	cursor_skip(cur, type & PERF_SAMPLE_BRANCH_HW_INDEX ? 8 : 0);
	cursor_array(cur, count,
		     sizeof(struct perf_branch_entry) +
			     (type & PERF_SAMPLE_BRANCH_COUNTERS ? 8 : 0));
}

struct psym_stack_copy psym_stack_copy_find(const struct perf_event_attr *attr,
					    struct psym_span record)
{
	static const uint64_t single_words = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
					     PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
					     PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
					     PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
	uint64_t fields = attr->sample_type;
	struct psym_stack_copy copy = { 0 };
	if (!(fields & PERF_SAMPLE_STACK_USER))
		return copy;
	struct psym_cursor cur = cursor_at(
		record, PERF_RECORD_HEADER_SIZE + 8 * count_bits(fields & single_words), false);
	if (fields & PERF_SAMPLE_READ)
		skip_counts(&cur, attr->read_format);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		cursor_array(&cur, cursor_u64(&cur), 8);
	if (fields & PERF_SAMPLE_RAW)
		cursor_skip(&cur, cursor_u32(&cur));
	if (fields & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&cur, attr->branch_sample_type);
	if (fields & PERF_SAMPLE_REGS_USER && cursor_u64(&cur) != PERF_REGS_ABI_NONE) {
		uint64_t mask = attr->sample_regs_user,
			 below = (1ULL << psym_host_stack_pointer) - 1;
		struct psym_cursor registers = cursor_sub(&cur, 8 * count_bits(mask));
		cursor_skip(&registers, 8 * count_bits(mask & below));
		copy.stack_pointer = cursor_u64(&registers);
	}
	copy.at = record.size - cursor_left(&cur);
	copy.size = cursor_u64(&cur);
	cursor_skip(&cur, copy.size);
	copy.filled = copy.size ? cursor_u64(&cur) : 0;
	return cur.failed || !copy.size || copy.size % 8 || copy.filled > copy.size ?
		       (struct psym_stack_copy){ 0 } :
		       copy;
}

void psym_stack_copy_shrink(struct psym_span record, const struct psym_stack_copy *copy,
			    uint64_t limit, struct psym_buf *out)
{
	uint64_t filled = min_u64(copy->filled, limit);
	uint64_t size = filled < copy->filled ? filled : min_u64((filled + 8) & ~7ULL, copy->size);
	size_t start = out->size, stack = copy->at + 8, rest = stack + copy->size + 8;
	buf_bytes(out, record.data, copy->at);
	encode_u64(out, size);
	buf_bytes(out, record.data + stack, filled);
	psym_buf_fill(out, '\0', size - filled);
	if (size)
		encode_u64(out, filled);
	buf_bytes(out, record.data + rest, record.size - rest);
	psym_encode_record_end(out, start);
}
