// Guesses, from records that are not yet due, which objects will be sampled.
//
// Loading a large symbol table or inflating a debug file takes as long as a hundred batches. If it
// starts only when a batch needs it, every worker soon waits for the same file. The reader sees
// each record a whole round earlier, which gives one worker the time to load while the others go
// on.
//
// One thread at a time may call it, and none while another uses the machine or takes records.
#pragma once

#include "profile/session.h"

struct psym_foresight;

// Looks on at the session's reader until it is destroyed. NULL without memory.
struct psym_foresight *psym_foresight_create(struct psym_session *session);
void psym_foresight_destroy(struct psym_foresight *foresight);

// A sampled place in an object that it has not given before. The object is NULL if there is none.
struct psym_place psym_foresight_next(struct psym_foresight *foresight);
