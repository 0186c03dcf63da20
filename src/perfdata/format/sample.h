// The fields of a sample. Spans point into its record, and keep the recording's byte order.
#pragma once

#include "perfdata/format/record.h"

// An array of 64-bit words.
struct psym_words {
	const uint8_t *data;
	uint32_t count;
	bool swap;
};

static inline uint64_t word_at(const struct psym_words *words, size_t index)
{
	return load_u64(words->data + index * 8, words->swap);
}

struct psym_regs {
	uint64_t abi; // PERF_REGS_ABI_*
	uint64_t mask; // by perf's register number; 0 if there are no values
	struct psym_words values;
};

// The sample's later fields are then not decoded.
static inline bool regs_are_of_unknown_abi(const struct psym_regs *regs)
{
	return regs->abi > PERF_REGS_ABI_64;
}

static inline bool regs_get(const struct psym_regs *regs, unsigned int number, uint64_t *ret)
{
	if (number >= 64 || !(regs->mask >> number & 1))
		return false;
	*ret = word_at(&regs->values,
		       (size_t)__builtin_popcountll(regs->mask & ((1ULL << number) - 1)));
	return true;
}

struct psym_branch {
	uint64_t from, to;
	bool mispredicted, predicted, in_transaction, aborted, not_taken;
	uint16_t cycles;
	uint8_t type, new_type, speculation, privilege;
	uint32_t reserved;
};

// A field that the event does not record is zero, or -1 for pid, tid and cpu, or
// PERF_DATA_SRC_NONE.
struct psym_sample {
	const struct psym_event *event;
	enum psym_cpumode cpumode;
	int32_t pid, tid, cpu;
	uint64_t ip, time;
	uint64_t period; // the event's fixed one if it is not recorded
	struct psym_words chain; // with its context markers
	struct psym_regs user_regs;
	struct psym_span stack; // the part of the copy that the kernel filled
	uint64_t stack_limit; // the size of the whole copy

	// Our recorder has unwound the user's part of the chain, which ends for this reason: one
	// more than an enum psym_stack_end. Else 0.
	uint8_t recorded_end;

	uint64_t addr, weight, data_src;
	uint64_t phys_addr, data_page_size, code_page_size;
	uint64_t cgroup, transaction;
	uint16_t ins_lat, retire_lat; // the other parts of PERF_SAMPLE_WEIGHT_STRUCT
	uint32_t stack_offset; // where the copy's size lies in the record
	struct psym_span raw;
	struct psym_words counts; // PERF_SAMPLE_READ, in the sampler's read_format
	struct psym_words branches; // three words each
	struct psym_regs interrupt_regs;
};

// The sample's own address, or 0, without decoding the rest.
static inline uint64_t record_ip(const struct psym_header *header, const struct psym_record *record)
{
	if (record->type != PERF_RECORD_SAMPLE || record->sampler || !record->event->layout.ip ||
	    record->size < record->event->layout.fixed_size)
		return 0;
	return load_u64(record->data + record->event->layout.ip, header->swap);
}

// False if the record is too short for its fields. Thread-safe.
bool psym_decode_sample(const struct psym_header *header, const struct psym_record *record,
			struct psym_sample *ret);

static inline size_t sample_branch_count(const struct psym_sample *sample)
{
	return sample->branches.count / 3;
}

struct psym_branch psym_sample_branch(const struct psym_header *header,
				      const struct psym_sample *sample, size_t index);
