// Samples this machine, and gives the records as a recording in perf's pipe format.
//
//	kernel -> rings -> the drain thread -> a queue -> psym_capture_source() -> a reader
//	                     |       ^
//	                     observers, which may add records
//
// The drain thread only copies, and never waits for the reader, so slow work downstream costs
// memory and not samples. When much is queued it shortens the copies of stacks, and only after that
// does it leave samples in the rings, where the kernel counts what it has to drop.
#pragma once

#include "capture/options.h"
#include "perfdata/read/reader.h"

struct psym_capture;

// Sees records at once, for what cannot wait until they have been sorted. The hooks are called one
// at a time, `start` by psym_capture_start() and the others mostly on the drain thread, so they
// must be quick. Each may be NULL. An error ends the capture, and the reader gets it.
struct psym_capture_observer {
	void *context;

	// The side band is running, and the running tasks are about to be described.
	struct psym_error *(*start)(void *context, struct psym_capture *capture);

	// Each record that is no sample, before it is queued. Those from observers are not shown.
	struct psym_error *(*record)(void *context, struct psym_capture *capture,
				     struct psym_span record);

	// The same records, after that. What it writes to `amended` is queued in their place.
	struct psym_error *(*amend)(void *context, struct psym_capture *capture,
				    struct psym_span record, struct psym_buf *amended);

	// The kernel's copy of a stack ended at `addr` although it had room: the stack ends there,
	// or the page was never touched. Repeats are mostly left out.
	void (*stack_stopped)(void *context, int32_t pid, uint64_t addr);

	// All rings have been drained, at least every 50 ms, and the round is about to end.
	struct psym_error *(*round)(void *context, struct psym_capture *capture);

	// After the last round's hook.
	struct psym_error *(*stop)(void *context, struct psym_capture *capture);
};

struct psym_capture_stats {
	uint64_t samples, wakeups; // of the drain thread
	uint64_t shortened_copies, dropped_copies; // of stacks, because the reader was behind
	uint64_t lost_samples, lost_side_band; // for want of room in a ring
};

// Opens the events, still disabled. An error names the cause and the command that mends it.
// `options` is copied.
struct psym_error *psym_capture_open(const struct psym_capture_options *options,
				     struct psym_capture **ret);

// Describes what is already running, and starts to sample; a child's sampling starts at its exec.
struct psym_error *psym_capture_start(struct psym_capture *capture);

// Asks for the end: the rings are drained once more, and then the source ends. It also ends by
// itself when there is no child and all attached threads have gone. Any thread or signal handler
// may call it, at any time.
void psym_capture_stop(struct psym_capture *capture);

// Stops it, and waits for that. Nothing may be reading the source any more.
void psym_capture_close(struct psym_capture *capture);
DEFINE_GUARD(struct psym_capture, psym_capture_close)

// It lasts as long as the capture. The header can be read before the start.
const struct psym_byte_source *psym_capture_source(const struct psym_capture *capture);

// Thread-safe. The losses are complete once the source has ended.
struct psym_capture_stats psym_capture_stats(struct psym_capture *capture);

// The time by the samples' clock. Thread-safe.
uint64_t psym_capture_now(const struct psym_capture *capture);

// The time of a record that an observer is shown.
uint64_t psym_capture_record_time(const struct psym_capture *capture, struct psym_span record);

// False if no sample can have a frame in the kernel.
bool psym_capture_samples_kernel(const struct psym_capture *capture);

// Whether the options' child is what is sampled, and not just what says how long.
bool psym_capture_follows_child(const struct psym_capture *capture);

// For observers' hooks: queues a record. `body` is padded, and the sample-id fields follow it. A
// time of 0 puts it before all that the kernel wrote.
struct psym_error *psym_capture_inject(struct psym_capture *capture, uint32_t type, uint16_t misc,
				       struct psym_span body, int32_t pid, int32_t tid,
				       uint64_t time);
