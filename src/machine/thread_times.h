// Follows each thread on and off the CPU, by a recording's switch records. Not thread-safe.
//
//	               sample   switch sample, out     in   sample   exit
//	running  -------+--------+                     +-----+--------+
//	waiting                  +---------------------+
//
// A sample gets the running time since the one before. The stack of a switch's sample gets the
// wait, once that ends. No sample gets the running time before the exit.
//
// So every moment of a thread's life is counted once: by a sample of the CPU's time, or by a span.
#pragma once

#include "base/buf.h"
#include "base/table.h"
#include "perfdata/format/record.h"

enum psym_thread_state {
	PSYM_RUNNING,
	PSYM_BLOCKED,
	PSYM_PREEMPTED, // it could run, but has no CPU
	PSYM_THREAD_STATE_COUNT,
};

// A wait; or running time that no sample stands for, which ends at `end` but need not be unbroken.
struct psym_thread_span {
	enum psym_thread_state state;
	uint64_t start, end;
};

// Takes a span that is over. `sample` is the one of the switch that began it, or NULL, and lasts
// for the call. False without memory.
struct psym_span_sink {
	bool (*take)(void *context, int32_t pid, int32_t tid, struct psym_thread_span span,
		     const struct psym_record *sample);
	void *context;
};

enum { PSYM_EXITS_REMEMBERED = 1024 };

struct psym_thread_times {
	const struct psym_header *header;
	const struct psym_event *switch_event;
	uint64_t start, now; // the first and the latest time of a record
	uint64_t reported; // when psym_thread_times_report() last ran
	struct psym_table threads; // by tid

	// A thread is switched a few more times after its exit record, which must not revive it.
	int32_t exited[PSYM_EXITS_REMEMBERED];
	size_t exit_count;
};

// The event that samples context switches, if waits can be derived from the recording. Else NULL.
const struct psym_event *psym_switch_event(const struct psym_header *header);

// The recording must have a switch event.
void psym_thread_times_init(struct psym_thread_times *times, const struct psym_header *header);
void psym_thread_times_free(struct psym_thread_times *times);

// Takes in any record, in order. `ret_run_ns` gets the running time that it stands for, which is 0
// unless it is a sample of the CPU's time. False without memory, like the next.
MUST_CHECK bool psym_thread_times_apply(struct psym_thread_times *times,
					const struct psym_record *record,
					const struct psym_span_sink *sink, uint64_t *ret_run_ns);

// Ends the waits that are under way, which then start anew. With `last`, also hands on all running
// time that is left.
MUST_CHECK bool psym_thread_times_report(struct psym_thread_times *times,
					 const struct psym_span_sink *sink, bool last);
