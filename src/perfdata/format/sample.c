// Decodes the fields of a sample, in the order in which the kernel writes them.
#include "perfdata/format/sample.h"

#include "perfdata/format/extensions.h"

enum {
	// What follows the call chain. Most recordings have none of it.
	LATE_FIELDS = PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER |
		      PERF_SAMPLE_STACK_USER | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT |
		      PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_PHYS_ADDR |
		      PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_CGROUP |
		      PERF_SAMPLE_TRANSACTION,
};

static inline struct psym_words take_words(struct psym_cursor *cur, uint64_t count)
{
	struct psym_span bytes = cursor_array(cur, count, 8);
	return (struct psym_words){ bytes.data, (uint32_t)(bytes.size / 8), cur->swap };
}

static struct psym_words take_counts(struct psym_cursor *cur, uint64_t format)
{
	unsigned int times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
			     !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
	unsigned int each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
	if (!(format & PERF_FORMAT_GROUP))
		return take_words(cur, times + each);
	struct psym_cursor peek = *cur;
	return take_words(cur, 1 + times + min_u64(cursor_u64(&peek), UINT32_MAX) * each);
}

static struct psym_words take_branches(struct psym_cursor *cur, uint64_t branch_sample_type)
{
	uint64_t count = min_u64(cursor_u64(cur), UINT32_MAX);
	if (branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
		cursor_skip(cur, 8);
	struct psym_words branches = take_words(cur, count * 3);
	if (branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS)
		cursor_skip(cur, count * 8);
	return branches;
}

// False for an ABI that we do not know. Its size is then unknown too: the ABI that is proposed for
// vector registers appends to the values.
static bool take_regs(struct psym_cursor *cur, uint64_t mask, unsigned int count,
		      struct psym_regs *ret)
{
	ret->abi = cursor_u64(cur);
	if (ret->abi == PERF_REGS_ABI_32 || ret->abi == PERF_REGS_ABI_64) {
		ret->mask = mask;
		ret->values = take_words(cur, count);
	}
	return !regs_are_of_unknown_abi(ret);
}

static void take_stack(struct psym_cursor *cur, const struct psym_record *record,
		       struct psym_sample *sample)
{
	sample->stack_offset = (uint32_t)(cur->pos - record->data);
	sample->stack_limit = cursor_u64(cur);
	if (!sample->stack_limit)
		return;
	struct psym_span copy = cursor_span(cur, sample->stack_limit);
	uint64_t filled = cursor_u64(cur);
	if (filled > copy.size)
		cursor_fail(cur);
	sample->stack = span_slice(copy, 0, filled);
}

// The kernel's event only carries the message: the payload says how long a thread slept, and where.
static bool unpack_off_cpu(struct psym_sample *sample, bool swap)
{
	struct psym_cursor cur = cursor_of(sample->raw, swap);
	cursor_skip(&cur, 8); // the thread, which the record has already
	sample->period = cursor_u64(&cur);
	sample->chain = take_words(&cur, cursor_u64(&cur));
	if (sample->chain.count > 1)
		sample->ip = word_at(&sample->chain, 1);
	return !cur.failed;
}

static void split_weight(uint64_t weights, struct psym_sample *sample)
{
	sample->weight = (uint32_t)weights;
	sample->ins_lat = (uint16_t)(weights >> 32);
	sample->retire_lat = (uint16_t)(weights >> 48);
}

// An AUX sample comes last, and is not read.
static void take_late_fields(struct psym_cursor *cur, const struct psym_record *record,
			     const struct psym_event *sampler, struct psym_sample *ret)
{
	const struct psym_record_layout *layout = &sampler->layout;
	if (layout->fields & PERF_SAMPLE_RAW)
		ret->raw = cursor_span(cur, cursor_u32(cur));
	if (layout->fields & PERF_SAMPLE_BRANCH_STACK)
		ret->branches = take_branches(cur, sampler->branch_sample_type);
	if ((layout->fields & PERF_SAMPLE_REGS_USER) &&
	    !take_regs(cur, sampler->sample_regs_user, layout->user_reg_count, &ret->user_regs))
		return;
	if (layout->fields & PERF_SAMPLE_STACK_USER)
		take_stack(cur, record, ret);
	if (layout->fields & PERF_SAMPLE_WEIGHT)
		ret->weight = cursor_u64(cur);
	else if (layout->fields & PERF_SAMPLE_WEIGHT_STRUCT)
		split_weight(cursor_u64(cur), ret);
	if (layout->fields & PERF_SAMPLE_DATA_SRC)
		ret->data_src = cursor_u64(cur);
	if (layout->fields & PERF_SAMPLE_TRANSACTION)
		ret->transaction = cursor_u64(cur);
	if ((layout->fields & PERF_SAMPLE_REGS_INTR) &&
	    !take_regs(cur, sampler->sample_regs_intr, layout->interrupt_reg_count,
		       &ret->interrupt_regs))
		return;
	if (layout->fields & PERF_SAMPLE_PHYS_ADDR)
		ret->phys_addr = cursor_u64(cur);
	if (layout->fields & PERF_SAMPLE_CGROUP)
		ret->cgroup = cursor_u64(cur);
	if (layout->fields & PERF_SAMPLE_DATA_PAGE_SIZE)
		ret->data_page_size = cursor_u64(cur);
	if (layout->fields & PERF_SAMPLE_CODE_PAGE_SIZE)
		ret->code_page_size = cursor_u64(cur);
}

static NOINLINE bool decode_late_fields(struct psym_cursor cur, const struct psym_record *record,
					const struct psym_event *sampler, struct psym_sample *ret)
{
	take_late_fields(&cur, record, sampler, ret);
	return !cur.failed && (!sampler->off_cpu || unpack_off_cpu(ret, cur.swap));
}

// Member by member: compilers clear a structure this large with an instruction that is slow to
// start.
static inline void clear_optional_fields(struct psym_sample *sample)
{
	sample->chain = sample->counts = sample->branches = (struct psym_words){ 0 };
	sample->user_regs = sample->interrupt_regs = (struct psym_regs){ 0 };
	sample->stack = sample->raw = (struct psym_span){ 0 };
	sample->stack_limit = sample->weight = 0;
	sample->phys_addr = sample->data_page_size = sample->code_page_size = 0;
	sample->cgroup = sample->transaction = 0;
	sample->ins_lat = sample->retire_lat = 0;
	sample->stack_offset = 0;
	sample->data_src = PERF_DATA_SRC_NONE;
}

bool psym_decode_sample(const struct psym_header *header, const struct psym_record *record,
			struct psym_sample *ret)
{
	const struct psym_event *sampler = record->sampler ? record->sampler : record->event;
	const struct psym_record_layout layout = sampler->layout;
	const uint8_t *data = record->data;
	bool swap = header->swap;
	if (unlikely(record->size < layout.fixed_size))
		return false;

	ret->event = record->event;
	ret->cpumode = record_cpumode(record);
	ret->recorded_end = header_has_extensions(header) ?
				    record->misc >> PSYM_MISC_END_SHIFT & PSYM_MISC_END_MASK :
				    0;
	ret->pid = record->pid;
	ret->tid = record->tid;
	ret->time = record->time;
	ret->ip = layout.ip ? load_u64(data + layout.ip, swap) : 0;
	ret->addr = layout.addr ? load_u64(data + layout.addr, swap) : 0;
	ret->cpu = layout.cpu ? (int32_t)load_u32(data + layout.cpu, swap) : -1;
	ret->period = layout.period ? load_u64(data + layout.period, swap) : sampler->sample_period;
	clear_optional_fields(ret);

	struct psym_cursor cur = { data + layout.fixed_size, data + record->size, swap, false };
	if (unlikely(layout.fields & PERF_SAMPLE_READ)) {
		ret->counts = take_counts(&cur, sampler->read_format);
		if (record->read_period)
			ret->period = record->read_period;
	}
	if (layout.fields & PERF_SAMPLE_CALLCHAIN)
		ret->chain = take_words(&cur, cursor_u64(&cur));
	return layout.fields & LATE_FIELDS ? decode_late_fields(cur, record, sampler, ret) :
					     !cur.failed;
}

struct psym_branch psym_sample_branch(const struct psym_header *header,
				      const struct psym_sample *sample, size_t index)
{
	uint64_t flags = word_at(&sample->branches, index * 3 + 2);
	bool big = header->big_endian;
	return (struct psym_branch){
		.from = word_at(&sample->branches, index * 3),
		.to = word_at(&sample->branches, index * 3 + 1),
		.mispredicted = bitfield(flags, big, 0, 1),
		.predicted = bitfield(flags, big, 1, 1),
		.in_transaction = bitfield(flags, big, 2, 1),
		.aborted = bitfield(flags, big, 3, 1),
		.cycles = (uint16_t)bitfield(flags, big, 4, 16),
		.type = (uint8_t)bitfield(flags, big, 20, 4),
		.speculation = (uint8_t)bitfield(flags, big, 24, 2),
		.new_type = (uint8_t)bitfield(flags, big, 26, 4),
		.privilege = (uint8_t)bitfield(flags, big, 30, 3),
		.not_taken = bitfield(flags, big, 33, 1),
		.reserved = (uint32_t)bitfield(flags, big, 34, 30),
	};
}
