// -D: the fields of a sample, as they were recorded.
#include <inttypes.h>

#include "output/hardware_names.h"
#include "output/records/records.h"
#include "perfdata/format/features.h"

static const char *context_name(uint64_t addr)
{
	switch (addr) {
	case PERF_CONTEXT_HV:
		return " (PERF_CONTEXT_HV)";
	case PERF_CONTEXT_KERNEL:
		return " (PERF_CONTEXT_KERNEL)";
	case PERF_CONTEXT_USER:
		return " (PERF_CONTEXT_USER)";
	case PERF_CONTEXT_USER_DEFERRED:
		return " (PERF_CONTEXT_USER_DEFERRED)";
	case PERF_CONTEXT_GUEST:
		return " (PERF_CONTEXT_GUEST)";
	case PERF_CONTEXT_GUEST_KERNEL:
		return " (PERF_CONTEXT_GUEST_KERNEL)";
	case PERF_CONTEXT_GUEST_USER:
		return " (PERF_CONTEXT_GUEST_USER)";
	default:
		return "";
	}
}

static void print_entry(struct psym_buf *out, size_t index, uint64_t addr, const char *note)
{
	psym_buf_printf(out, "..... %2zu: %016" PRIx64 "%s\n", index, addr, note);
}

static void print_chain(struct psym_buf *out, const struct psym_words *chain)
{
	psym_buf_printf(out, "... FP chain: nr:%u\n", chain->count);
	for (size_t i = 0; i < chain->count; i++)
		print_entry(out, i, word_at(chain, i), context_name(word_at(chain, i)));
}

// The innermost callee and then each caller, numbered from `first`.
static void print_calls(struct psym_buf *out, const struct psym_header *header,
			const struct psym_sample *sample, size_t first)
{
	for (size_t i = 0; i < sample_branch_count(sample); i++) {
		struct psym_branch call = psym_sample_branch(header, sample, i);
		if (!i)
			print_entry(out, first, call.to, "");
		print_entry(out, first + i + 1, call.from, "");
	}
}

// The kernel's part of the chain, continued by the calls that the processor has kept.
static void print_joined_chain(struct psym_buf *out, const struct psym_header *header,
			       const struct psym_sample *sample)
{
	size_t marker = 0;
	while (marker < sample->chain.count && word_at(&sample->chain, marker) != PERF_CONTEXT_USER)
		marker++;
	if (marker == sample->chain.count || !sample_branch_count(sample))
		return;
	psym_buf_printf(out, "... LBR call chain: nr:%zu\n",
			marker + 2 + sample_branch_count(sample));
	for (size_t i = 0; i <= marker; i++)
		print_entry(out, i, word_at(&sample->chain, i), "");
	print_calls(out, header, sample, marker + 1);
}

static void print_branches(struct psym_buf *out, const struct psym_header *header,
			   const struct psym_arch *arch, const struct psym_sample *sample)
{
	psym_buf_printf(out, "... branch stack: nr:%zu\n", sample_branch_count(sample));
	for (size_t i = 0; i < sample_branch_count(sample); i++) {
		struct psym_branch branch = psym_sample_branch(header, sample, i);
		psym_buf_printf(out,
				"..... %2zu: %016" PRIx64 " -> %016" PRIx64
				" %u cycles %c%c%c%c %x %s %s\n",
				i, branch.from, branch.to, branch.cycles,
				branch.mispredicted ? 'M' : ' ', branch.predicted ? 'P' : ' ',
				branch.aborted ? 'A' : ' ', branch.in_transaction ? 'T' : ' ',
				branch.reserved, psym_branch_type_name(&branch, arch),
				psym_branch_speculation_name(&branch) ?: "");
	}
}

// 0 if it was not recorded.
static unsigned long cpu_capability(const struct psym_header *header, const char *name)
{
	enum { MOST_SEARCHED = 64 }; // for each sample
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_CPU_PMU_CAPS);
	for (uint64_t left = min_u64(cursor_u32(&cur), MOST_SEARCHED); left && cursor_left(&cur);
	     left--) {
		const char *key = psym_feature_string(&cur), *value = psym_feature_string(&cur);
		if (strcmp(key, name) == 0)
			return strtoul(value, NULL, 10);
	}
	return 0;
}

// One word for each branch follows the branches.
static void print_branch_counters(struct psym_buf *out, const struct psym_header *header,
				  const struct psym_sample *sample)
{
	size_t count = sample_branch_count(sample);
	psym_buf_printf(
		out, "... branch stack counters: nr:%zu (counter width: %lu max counter nr:%lu)\n",
		count, cpu_capability(header, "branch_counter_width"),
		cpu_capability(header, "branch_counter_nr"));
	for (size_t i = 0; i < count; i++)
		print_entry(out, i, word_at(&sample->branches, sample->branches.count + i), "");
}

static void print_regs(struct psym_buf *out, const struct psym_arch *arch, const char *kind,
		       const struct psym_regs *regs)
{
	if (regs->abi == PERF_REGS_ABI_NONE)
		return;
	psym_buf_printf(out, "... %s regs: mask 0x%" PRIx64 " ABI %s\n", kind, regs->mask,
			regs->abi == PERF_REGS_ABI_32 ? "32-bit" :
			regs->abi == PERF_REGS_ABI_64 ? "64-bit" :
							"unknown");
	size_t index = 0;
	for (uint64_t mask = regs->mask; mask; mask &= mask - 1)
		psym_buf_printf(out, ".... %-5s 0x%016" PRIx64 "\n",
				psym_register_name(arch, (size_t)__builtin_ctzll(mask)),
				word_at(&regs->values, index++));
}

static void print_counts(struct psym_buf *out, const struct psym_words *counts, uint64_t format)
{
	struct psym_cursor cur = cursor_of(
		(struct psym_span){ counts->data, (size_t)counts->count * 8 }, counts->swap);
	bool is_group = format & PERF_FORMAT_GROUP;
	uint64_t first = cursor_u64(&cur); // how many, or else the only value
	buf_string(out, "... sample_read:\n");
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
		psym_buf_printf(out, "...... time enabled %016" PRIx64 "\n", cursor_u64(&cur));
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
		psym_buf_printf(out, "...... time running %016" PRIx64 "\n", cursor_u64(&cur));
	if (is_group)
		psym_buf_printf(out, ".... group nr %" PRIu64 "\n", first);
	for (uint64_t left = is_group ? first : 1; left && !cur.failed; left--) {
		uint64_t value = is_group ? cursor_u64(&cur) : first;
		psym_buf_printf(out, "..... id %016" PRIx64 ", value %016" PRIx64,
				format & PERF_FORMAT_ID ? cursor_u64(&cur) : 0, value);
		if (format & PERF_FORMAT_LOST)
			psym_buf_printf(out, ", lost %" PRIu64, cursor_u64(&cur));
		buf_char(out, '\n');
	}
}

static void print_stacks(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_arch *arch, const struct psym_sample *sample)
{
	const struct psym_event *event = sample->event;
	bool has_branches = event->sample_type & PERF_SAMPLE_BRANCH_STACK;
	bool has_calls = event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
	const struct psym_words *chain = &sample->chain;
	if (event->sample_type & PERF_SAMPLE_CALLCHAIN) {
		if (has_calls)
			print_joined_chain(out, header, sample);
		print_chain(out, chain);
	}
	if (event->defer_callchain && chain->count >= 2 &&
	    word_at(chain, chain->count - 2) == PERF_CONTEXT_USER_DEFERRED)
		buf_string(out, "...... (deferred)\n");
	if (has_branches && has_calls) {
		psym_buf_printf(out, "... branch callstack: nr:%zu\n",
				sample_branch_count(sample) + 1);
		print_calls(out, header, sample, 0);
	} else if (has_branches) {
		print_branches(out, header, arch, sample);
	}
	if (has_branches && event->branch_sample_type & PERF_SAMPLE_BRANCH_COUNTERS)
		print_branch_counters(out, header, sample);
}

static void print_page_size(struct psym_buf *out, const char *kind, uint64_t size)
{
	psym_buf_printf(out, " .. %s page size: ", kind);
	psym_print_page_size(out, size);
	buf_char(out, '\n');
}

static void print_memory_access(struct psym_buf *out, const struct psym_sample *sample)
{
	uint64_t fields = sample->event->sample_type;
	if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
		psym_buf_printf(out, "... weight: %" PRIu64 ",0x%x,0x%x\n", sample->weight,
				sample->ins_lat, sample->retire_lat);
	else if (fields & PERF_SAMPLE_WEIGHT)
		psym_buf_printf(out, "... weight: %" PRIu64 "\n", sample->weight);
	if (fields & PERF_SAMPLE_DATA_SRC)
		psym_buf_printf(out, " . data_src: 0x%" PRIx64 "\n", sample->data_src);
	if (fields & PERF_SAMPLE_PHYS_ADDR)
		psym_buf_printf(out, " .. phys_addr: 0x%" PRIx64 "\n", sample->phys_addr);
	if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
		print_page_size(out, "data", sample->data_page_size);
	if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
		print_page_size(out, "code", sample->code_page_size);
	if (fields & PERF_SAMPLE_TRANSACTION)
		psym_buf_printf(out, "... transaction: %" PRIx64 "\n", sample->transaction);
}

void psym_dump_sample(struct psym_buf *out, const struct psym_header *header,
		      const struct psym_arch *arch, const struct psym_record *record)
{
	struct psym_sample sample;
	if (!psym_decode_sample(header, record, &sample)) {
		buf_string(out, ": damaged\n");
		return;
	}
	psym_buf_printf(out,
			"(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64 " addr: %#" PRIx64 "\n",
			record->misc, sample.pid, sample.tid, sample.ip, sample.period,
			sample.addr);
	print_stacks(out, header, arch, &sample);
	print_regs(out, arch, "user", &sample.user_regs);
	print_regs(out, arch, "intr", &sample.interrupt_regs);
	if (sample.stack_offset)
		psym_buf_printf(out, "... ustack: size %zu, offset 0x%x\n", sample.stack.size,
				sample.stack_offset);
	print_memory_access(out, &sample);
	if (sample.event->sample_type & PERF_SAMPLE_READ)
		print_counts(out, &sample.counts, sample.event->read_format);
}

void psym_dump_deferred(struct psym_buf *out, const struct psym_header *header,
			const struct psym_record *record)
{
	struct psym_cursor cur = record_body(header, record);
	psym_buf_printf(out, "(IP, 0x%x): %d/%d: %#" PRIx64 "\n", record->misc, record->pid,
			record->tid, cursor_u64(&cur));
	struct psym_span frames = cursor_array(&cur, cursor_u64(&cur), 8);
	print_chain(out,
		    &(struct psym_words){ frames.data, (uint32_t)(frames.size / 8), cur.swap });
}
