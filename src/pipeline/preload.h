// Guesses, from records that are not yet due, which objects will be sampled.
//
// Loading a large symbol table or inflating a debug file takes as long as a hundred batches. If it
// starts only when a batch needs it, every worker soon waits for the same file. The reader sees
// each record a whole round earlier, which gives one worker the time to load while the others go
// on.
//
// One thread at a time may call it, and none while another uses the machine or takes records.
#pragma once

#include "pipeline/session.h"

// Where the first few samples in one object fell. Between them they need most of what it loads.
struct psym_preload_job {
	struct psym_object *object;
	uint32_t count;
	uint64_t offsets[32];
};

struct psym_preload;

// Looks on at the session's reader until it is destroyed. NULL without memory.
struct psym_preload *psym_preload_create(struct psym_session *session);
void psym_preload_destroy(struct psym_preload *preload);

// Gives an object that it has not given before. False if there is none.
bool psym_preload_next(struct psym_preload *preload, struct psym_preload_job *ret);
