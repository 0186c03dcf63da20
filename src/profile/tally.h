// Counts a recording by distinct stack, so that a view expands each stack once.
#pragma once

#include "profile/pipeline.h"

// When two frames count as one. A stack then holds one frame of each class, and a view may use
// only what all frames of that class share.
enum psym_grain {
	PSYM_GRAIN_ADDRESS,
	PSYM_GRAIN_LINE, // the same functions, files and lines at all levels
	PSYM_GRAIN_FUNCTION, // the same functions at all levels
};

struct psym_tally_options {
	enum psym_grain grain; // frames without a name always stay apart by place
	bool stacks; // else only each sample's own address
	bool by_thread, by_cpu; // else those fields of a row are -1 and NULL
};

struct psym_tally_row {
	const struct psym_event *event;
	const char *comm;
	int32_t pid, tid, cpu;
	enum psym_stack_end end;
	const uint32_t *frames; // ids for psym_frames_by_id(), callee first
	uint32_t frame_count; // at least 1
	uint64_t samples, period;
};

// The order of the rows depends on the threads: a view sorts what it shows.
struct psym_tally {
	VECTOR(struct psym_tally_row) rows;
};

// Runs the session, which must outlive the tally.
struct psym_error *psym_tally_create(struct psym_session *session,
				     const struct psym_tally_options *options,
				     struct psym_tally **ret);
void psym_tally_destroy(struct psym_tally *tally);
DEFINE_GUARD(struct psym_tally, psym_tally_destroy)
