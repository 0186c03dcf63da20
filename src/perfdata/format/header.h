// What a recording says about itself: its events and its machine.
//
// The reader owns all of it. It does not change once the reader is open, so threads may share it.
#pragma once

#include "arch/arch.h"
#include "base/build_id.h"
#include "base/vector.h"
#include "perfdata/format/abi.h"
#include "perfdata/format/bpf.h"

// Where the fields of an event's records lie, worked out once. Zero means that one is absent.
struct psym_record_layout {
	uint32_t fields; // PERF_SAMPLE_*, as stored
	uint8_t ip, tid, time, addr, id, cpu, period; // in a sample, from its start
	uint8_t fixed_size; // of a sample, up to its first field of varying size
	uint8_t trailer_tid, trailer_time, trailer_id, trailer_cpu; // in others, back from the end
	uint8_t trailer_size;
	uint8_t user_reg_count, interrupt_reg_count;
};

// What `record --off-cpu` calls the event that samples the switches.
#define PSYM_SWITCH_EVENT_NAME "offcpu-switch"

// One perf_event_attr, in the host's byte order.
struct psym_event {
	uint32_t index; // in psym_header.events
	const char *name; // as perf prints it; never NULL
	uint32_t type;
	uint64_t config;
	uint64_t sample_period; // or the frequency
	uint64_t sample_type, read_format, branch_sample_type;
	uint64_t sample_regs_user, sample_regs_intr;
	uint32_t sample_stack_user;
	uint16_t sample_max_stack; // 0 if the kernel's own limit applied
	int32_t clockid; // if use_clockid
	bool freq, sample_id_all, use_clockid, exclude_kernel, exclude_user, exclude_callchain_user;

	uint32_t leader; // the index of its group's leader; its own if it has none
	const char *group_name; // of a leader, or NULL

	bool inherit, defer_callchain;
	bool context_switch; // it writes switch records
	bool off_cpu; // its thread, period and chain are stored in the raw payload
	struct psym_record_layout layout;
	struct psym_span attr, ids; // as stored
};

// An entry of the table of build ids.
struct psym_listed_id {
	const char *path;
	struct psym_build_id id;
	uint16_t cpumode;
	int32_t pid;
};

// How a hardware counter's value, as in a jitdump, becomes a sample's time.
struct psym_time_conversion {
	bool known, wraps;
	uint64_t shift, multiplier, zero, cycles, mask;
};

enum { PSYM_RECORDING_ID_TEXT = 17 };

struct psym_header {
	const char *path; // for messages; "standard input" for a pipe there
	const char *kcore_dir; // or NULL
	bool big_endian, swap;
	bool streamed; // perf's pipe format
	bool interrupted; // the recorder was killed, and wrote no features
	int64_t modified_ns; // the file's modification time since the epoch, or 0 for a stream

	char recording_id[PSYM_RECORDING_ID_TEXT]; // empty unless it is ours; see extensions.h

	// Each is NULL if it was not recorded.
	const char *hostname, *os_release, *machine;
	const struct psym_arch *arch;

	VECTOR(struct psym_event *) events;
	uint64_t any_sample_type; // the union of theirs
	VECTOR(struct psym_listed_id) build_ids;
	VECTOR(struct psym_bpf_image) bpf_images;
	VECTOR(const char *) command_line;
	struct psym_span tracing_data;
	struct psym_time_conversion time_conversion;
	uint64_t first_sample_time, last_sample_time; // 0 if not recorded
	int64_t clock_to_epoch_ns; // added to a sample's time; 0 if not recorded

	unsigned int version; // of the container: 0 or 1
	uint64_t data_offset, data_size; // as the file states them
	uint64_t feature_mask; // bit N is set if feature N was recorded
	struct psym_span features[PERF_FEATURE_COUNT]; // as stored
};
