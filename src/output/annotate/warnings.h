// A profile opens the files of every sampled object, but who asks for one function wants to hear
// only of its own. So warnings wait until it is known where that function lies.
#pragma once

#include "model/profile.h"

// All zeros holds nothing. It must not move while it holds.
struct psym_held_warnings {
	struct psym_sessions sessions;
	const char *symbol;
	struct psym_diag diag; // where they were going
	pthread_mutex_t lock;
	struct psym_intern messages;
};

// Before the sessions run. Does nothing if `symbol` is NULL.
void psym_hold_warnings(struct psym_held_warnings *held, struct psym_sessions sessions,
			const char *symbol);

// Passes on all but those about other objects. If the function has no samples, any may say why, so
// all are passed on; the same if `profile` is NULL.
void psym_release_warnings(struct psym_held_warnings *held, const struct psym_profile *profile);
