// What to capture, in the terms of `perf record`'s flags, and the parsers of their values.
#pragma once

#include <limits.h>
#include <sys/types.h>
#include <time.h>

#include "base/error.h"

enum psym_call_graph {
	PSYM_CALL_GRAPH_NONE,
	PSYM_CALL_GRAPH_FP,
	PSYM_CALL_GRAPH_DWARF, // the kernel's chain, the user's registers and a copy of the stack
	PSYM_CALL_GRAPH_LBR,
};

enum { PSYM_DEFAULT_FREQUENCY = 999, PSYM_LARGEST_STACK_COPY = 65528 };

struct psym_stack_options {
	enum psym_call_graph mode;
	uint32_t copy_size; // for DWARF; 0 is the largest that the rings have room for
	uint16_t max_depth; // of the kernel's chain; 0 is the system's limit
};

#define PSYM_DELAY_UNTIL_ENABLED UINT_MAX

// What is recorded beside the usual, or left out of it. All zeros changes nothing.
struct psym_record_contents {
	bool raw, weight, data_source, transaction, physical_addresses;
	bool data_page_size, code_page_size;
	bool cgroups; // each sample's, and their names
	bool data_maps;
	bool running_time; // in the counts of the modifier S
	bool thread_counts; // a READ record when a thread ends
	bool only_kernel_chain, only_user_chain;
	bool no_samples, no_bpf_events;
	uint64_t user_registers, interrupt_registers; // masks of perf's numbers
	unsigned int unsynthesized; // a set of psym_synthesis
};

// What is described that was there before the capture.
enum psym_synthesis {
	PSYM_SYNTHESIZE_TASKS = 1 << 0,
	PSYM_SYNTHESIZE_MAPS = 1 << 1,
	PSYM_SYNTHESIZE_CGROUPS = 1 << 2,
};

// One -e, with the --filter that follows it.
struct psym_event_request {
	const char *text;
	const char *filter; // or NULL
};

// Each list is as its flag takes it, or NULL.
struct psym_target_options {
	const char *pids, *tids, *cpus, *cgroups;
	const char *user; // a name or a number
	bool system_wide;
	bool no_inherit;
	// A process that waits to call exec, or 0. It is the target if nothing above names one.
	pid_t child;
};

struct psym_capture_observer;

// All zeros samples the default event without stacks. Everything is borrowed for the capture's
// life.
struct psym_capture_options {
	const struct psym_event_request *events; // none means cycles, or else cpu-clock
	size_t event_count;
	uint64_t frequency, period; // at most one; UINT64_MAX is the highest frequency allowed
	uint64_t usual_frequency; // with neither; 0 is PSYM_DEFAULT_FREQUENCY
	bool strict_frequency; // one that is not allowed is an error, and is not lowered
	struct psym_stack_options stacks;
	struct psym_record_contents contents;
	// The copies of stacks will be stored, for perf to unwind too. That needs the maps of data,
	// and would show a chain's user frames twice, so those are left out.
	bool keeps_copies;
	uint64_t branch_filter; // PERF_SAMPLE_BRANCH_*; 0 samples no branches
	bool data_addresses, switch_events, sample_cpu;
	bool off_cpu; // also what machine/thread_times.h needs
	bool all_user, all_kernel; // as if every event had the modifier u or k
	bool has_clock; // else it is CLOCK_MONOTONIC
	clockid_t clock;
	size_t ring_size; // of each CPU's ring of samples, in bytes; 0 to choose
	unsigned int delay_ms; // before the first sample, or PSYM_DELAY_UNTIL_ENABLED
	const char *control; // as for psym_control_open(), or NULL
	void (*toggled)(bool enabled); // is told when `control` starts or pauses all. May be NULL
	pid_t excluded_pid; // a process whose tracepoints are left out, or 0
	bool unbuffered; // the rings are drained at each sample
	unsigned int realtime_priority; // of the thread that does so, if it is not 0
	struct psym_target_options target;

	const char *const *command_line; // for the header; ends with NULL. May be NULL
	const char *version; // of the recorder, for the header. May be NULL
	const struct psym_capture_observer *observers;
	size_t observer_count;
	const struct psym_diag *diag; // may be NULL
};

// Each error is PSYM_ERROR_USAGE, and names the flag.

// --call-graph: "fp[,DEPTH]", "dwarf[,SIZE]", "lbr" or "no".
struct psym_error *psym_parse_call_graph(const char *text, struct psym_stack_options *ret);

// -k: a name such as "mono" or "CLOCK_BOOTTIME", or a number.
struct psym_error *psym_parse_clock(const char *text, clockid_t *ret);

// -m: a number of pages, or a size that ends in B, K, M or G. It is rounded up to a power of two.
struct psym_error *psym_parse_ring_size(const char *text, size_t *ret);

// -j: words such as "any_call,u".
struct psym_error *psym_parse_branch_filter(const char *text, uint64_t *ret);

// -I and --user-regs: this machine's names such as "ax,sp", or "" for all.
struct psym_error *psym_parse_registers(const char *flag, const char *text, uint64_t *ret);

// --synth: "no", "all", or some of "task,mmap,cgroup". It gives the set that is left out.
struct psym_error *psym_parse_synthesis(const char *text, unsigned int *ret);
