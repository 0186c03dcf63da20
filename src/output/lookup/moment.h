// The moment that `maps` and `resolve` look at.
#pragma once

#include "machine/resolver.h"
#include "pipeline/session.h"

// As the user wrote them. Each may be NULL.
struct psym_moment_options {
	const char *pid; // NULL for the kernel alone
	const char *time; // in seconds; NULL for the recording's end
};

// Brings a new session to that moment, be it of a recording or of the running system. The spaces
// are borrowed from its machine.
struct psym_error *psym_moment_reach(struct psym_session *session,
				     const struct psym_moment_options *options,
				     struct psym_moment *ret);
