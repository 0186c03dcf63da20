// Splices a sample's record: its fields are copied as bytes, but for the chain and the stack.
#include "record/rewrite.h"

#include "perfdata/format/extensions.h"
#include "perfdata/write/encode.h"
#include "unwind/rule.h"
#include "unwind/unwind.h"

enum { WORD = sizeof(uint64_t) };

// Those that can follow the copy in what we capture. Each is one word, but for the registers'
// values.
#define LAST_FIELDS                                                              \
	(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC | \
	 PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |  \
	 PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE | PERF_SAMPLE_REGS_INTR)

// The size of the copy stays, since advice on cut stacks depends on it.
void psym_rewrite_attr(struct perf_event_attr *attr, bool keeps_registers)
{
	if (!(attr->sample_type & PERF_SAMPLE_STACK_USER))
		return;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_STACK_USER;
	if (keeps_registers)
		return;
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = 0;
}

// The index of the user's marker, or the chain's length.
static size_t chain_user_start(const struct psym_words *chain)
{
	size_t index = 0;
	while (index < chain->count && word_at(chain, index) != PERF_CONTEXT_USER)
		index++;
	return index;
}

void psym_unwind_user_frames(const struct psym_resolved *resolved, const struct psym_header *header,
			     struct psym_stack *stack)
{
	struct psym_sample user = resolved->sample;
	size_t skipped = chain_user_start(&user.chain);
	if (skipped) {
		user.chain.data += skipped * WORD;
		user.chain.count -= (uint32_t)skipped;
	}
	stack->count = 0;
	stack->end = PSYM_STACK_WHOLE;
	if (user.cpumode != PERF_CPUMODE_USER && user.chain.count < 2 && !user.stack.size)
		return;
	psym_unwind_sample(resolved->resolver, header, &user, stack);
	if (stack->entries[0].in_kernel) {
		stack->count = 0;
	} else if ((user.event->sample_type & PERF_SAMPLE_STACK_USER) && !user.stack_limit) {
		// The copy was dropped under load, and frame pointers alone may skip callers.
		stack->count = 1;
		stack->end = PSYM_STACK_NOT_COPIED;
	}
}

// The parts of a record that are kept.
struct parts {
	struct psym_span before_chain, kernel_chain, after_chain, after_stack;
};

static struct psym_span span_between(const uint8_t *start, const uint8_t *end)
{
	return (struct psym_span){ start, (size_t)(end - start) };
}

static struct parts split(const struct psym_record *record, const struct psym_sample *sample,
			  bool keeps_registers)
{
	const uint8_t *chain = sample->chain.data, *end = record->data + record->size;
	size_t last_words = (size_t)__builtin_popcountll(sample->event->sample_type & LAST_FIELDS) +
			    sample->interrupt_regs.values.count;
	const uint8_t *stack_end = end - WORD * last_words;
	size_t registers_size =
		keeps_registers ? 0 : WORD + WORD * (size_t)sample->user_regs.values.count;
	size_t stack_size = WORD + (sample->stack_limit ? sample->stack_limit + WORD : 0);
	return (struct parts){
		span_between(record->data, chain - WORD),
		{ chain, WORD * chain_user_start(&sample->chain) },
		span_between(chain + WORD * (size_t)sample->chain.count,
			     stack_end - stack_size - registers_size),
		span_between(stack_end, end),
	};
}

static bool is_signal_frame(const struct psym_stack_entry *entry)
{
	return frame_rule((struct psym_frame *)entry->frame).is_signal_frame;
}

// A reader takes the address after a marker as it is, and any other for a return address. So the
// marker is repeated around a signal's frame, where no call was made. False if not all fit.
static bool write_user_frames(const struct psym_stack_entry *entries, size_t count, size_t room,
			      struct psym_buf *out)
{
	bool follows_signal = false;
	for (size_t i = 0; i < count; i++) {
		bool is_signal = is_signal_frame(&entries[i]);
		bool exact = !i || is_signal || follows_signal;
		size_t size = exact ? 2 * WORD : WORD;
		if (size > room)
			return false;
		room -= size;
		if (exact)
			encode_u64(out, PERF_CONTEXT_USER);
		encode_u64(out, entries[i].addr - entries[i].addr_bias + !exact);
		follows_signal = is_signal;
	}
	return true;
}

static void append(struct psym_buf *out, struct psym_span bytes)
{
	buf_bytes(out, bytes.data, bytes.size);
}

void psym_rewrite_sample(const struct psym_resolved *resolved, const struct psym_stack *stack,
			 bool keeps_registers, struct psym_buf *out)
{
	const struct psym_record *record = resolved->record;
	const struct psym_sample *sample = &resolved->sample;
	if (!(sample->event->sample_type & PERF_SAMPLE_STACK_USER)) {
		buf_bytes(out, record->data, record->size);
		return;
	}
	enum psym_stack_end end = stack->end;
	struct parts parts = split(record, sample, keeps_registers);
	size_t start = out->size;
	append(out, parts.before_chain);
	encode_u64(out, 0);
	size_t chain_start = out->size;
	append(out, parts.kernel_chain);
	size_t taken = out->size - start + parts.after_chain.size + parts.after_stack.size;
	if (!write_user_frames(stack->entries, stack->count, UINT16_MAX - taken, out))
		end = PSYM_STACK_COPY_EXHAUSTED;
	uint64_t chain_length = (out->size - chain_start) / WORD;
	append(out, parts.after_chain);
	append(out, parts.after_stack);
	if (out->failed)
		return;
	struct perf_event_header header = {
		PERF_RECORD_SAMPLE,
		stack->count ? misc_with_stack_end(record->misc, end) : record->misc,
		(uint16_t)(out->size - start),
	};
	memcpy(out->data + start, &header, sizeof(header));
	memcpy(out->data + chain_start - WORD, &chain_length, WORD);
}
