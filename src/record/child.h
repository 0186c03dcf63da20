// The command that is recorded. It is forked first and held before its exec, so that the events can
// be opened on it.
#pragma once

#include <sys/types.h>

#include "base/error.h"

struct psym_child_options {
	char *const *arguments; // ends with NULL
	char *const *environment; // the same; NULL is the caller's
	enum psym_child_streams {
		PSYM_CHILD_SHARES_STREAMS,
		PSYM_CHILD_PRINTS_TO_STDERR, // since the recording goes to standard output
		PSYM_CHILD_HAS_NO_STREAMS, // all three are /dev/null
	} streams;
};

// All zeros is no child.
struct psym_child {
	pid_t pid;
	int channel; // a byte on it lets the child go on, and errno comes back if its exec fails
	const char *name;
	bool held, reaped;
	int ending; // as wait() gives it, once it is reaped
};

struct psym_error *psym_child_fork(const struct psym_child_options *options,
				   struct psym_child *ret);

// Lets it call exec, and waits to hear how that went.
struct psym_error *psym_child_release(struct psym_child *child);

// Waits until it has ended, but leaves its pid taken. Any thread may call it.
void psym_child_await(const struct psym_child *child);

// Asks it to end if it has not, waits for that, and sets its ending.
void psym_child_end(struct psym_child *child);

// The environment that makes runtimes name their generated code and keep their frames: the caller's
// own, with what it lacks for that. Free it with free(). NULL without memory.
char **psym_jit_environment(void);
