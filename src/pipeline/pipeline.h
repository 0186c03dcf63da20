// Runs a recording through a view, on several threads.
//
// Workers take turns at the reader and the machine to fill a batch. Each then decodes, unwinds and
// names its batch's samples and hands them to the view, while the next worker reads on. What a view
// writes comes out in the order of the samples, so it is the same bytes for any number of workers.
#pragma once

#include "base/sink.h"
#include "machine/resolver.h"
#include "machine/thread_times.h"
#include "perfdata/format/sample.h"
#include "pipeline/session.h"

// PSYM_OTHER_CODE says that only the sample's own address was rejected, by --dsos or --symbols.
enum psym_filter_result { PSYM_SELECTED, PSYM_OTHER_CODE, PSYM_OTHER_SAMPLE };

// Valid during the call to the view. `comm` and frames last as long as the session, or until the
// view's `forget_frames` is called.
struct psym_resolved {
	const struct psym_record *record;
	struct psym_sample sample;
	const char *comm; // equal names are equal pointers
	struct psym_stack_entry own; // the sample's own address
	struct psym_stack stack; // only `own` if the view wants no stacks
	enum psym_filter_result filter_result; // see psym_view.wants_filtered
	uint64_t first_sample_time; // the recording's

	// See psym_view.wants_thread_times.
	uint64_t run_ns; // the running time that a sample stands for
	const struct psym_thread_span
		*span; // if set, this is no sample, and its stack may be empty

	struct psym_resolver *resolver; // for further addresses at the sample's moment
};

// A record that is not a sample. Valid like the above.
struct psym_placed_record {
	const struct psym_record *record;
	const char *comm; // of the thread that it is about
	uint64_t first_sample_time; // 0 if there has been none
	struct psym_resolver *resolver; // the kernel can be asked about from the first sample on
};

struct psym_view {
	void *context;
	bool wants_stacks;
	bool wants_filtered; // also the samples that filters of threads, code and stacks reject

	// If the recording has a psym_switch_event(), `sample` is also called for each wait, with
	// the stack of the switch that began it. --time is left for the view to apply to those.
	bool wants_thread_times;

	bool leaves_kernel_unnamed; // `own` is then nowhere, and no kernel symbols are loaded for
				    // it
	uint32_t record_types; // bit N asks for records of type N

	// Makes one worker's state, or NULL without memory. Called one at a time.
	void *(*start_worker)(void *context);

	// Called in the workers. `out` goes to the sink. False means no memory, and ends the run.
	bool (*sample)(void *worker, const struct psym_resolved *resolved, struct psym_buf *out);
	bool (*record)(void *worker, const struct psym_placed_record *placed, struct psym_buf *out);

	// May fetch what `sample` will need of these frames, some of which are NULL. May be NULL.
	void (*prefetch)(void *worker, const struct psym_frame *const *frames, size_t count);

	// In a live session, a worker calls it after each batch, so that no count waits for more
	// input. May be NULL. False means no memory.
	bool (*hand_over)(void *worker);

	// Merges and frees a worker's state. Called one at a time after all have stopped, also on
	// failure. False means no memory.
	bool (*finish_worker)(void *context, void *worker);

	// A view that keeps nothing of past samples sets this, and its memory then follows what is
	// alive. Now and then all workers finish, this is called, all frames, names and unmapped
	// objects are freed, and new workers start. Frame ids begin at 0 again.
	void (*forget_frames)(void *context);

	// If set, a single worker runs until it returns true.
	bool (*ready_for_workers)(void *context);

	const struct psym_sink *sink; // NULL if the view writes nothing

	// In place of the sink: takes each batch's output, in order and one call at a time.
	struct psym_error *(*write)(void *context, struct psym_span bytes);
};

// Runs until the input ends or psym_session_stop() is called. A session can be run once.
struct psym_error *psym_session_run(struct psym_session *session, const struct psym_view *view);
