// The probes of `record --probe`, which last only as long as the command does.
#pragma once

#include <sys/types.h>

#include "cli/context.h"
#include "probe/change.h"

// All zeros is none. It must not move.
struct cli_temporary_probes {
	struct psym_probe_options options;
	struct psym_probe_strings strings;
	struct psym_probe_set set;
	pid_t remover; // or 0
	int remover_fd;
};

// Adds all of them or none, and puts each one's GROUP:EVENT among `events`. Call it before any
// thread is started. They are removed however this process ends.
struct psym_error *cli_add_temporary_probes(struct cli_temporary_probes *probes,
					    struct cli_context *cli,
					    const struct cli_strings *descriptions,
					    struct cli_strings *events);

// Removes them now. Their events must have been closed.
void cli_remove_temporary_probes(struct cli_temporary_probes *probes);
