// The flags that say what to sample and how, which `record` and `top` share as CLI_CAPTURE.
#pragma once

#include "base/config.h"
#include "capture/options.h"
#include "cli/command.h"

struct cli_capture_flags {
	struct cli_strings events, filters;
	const char *frequency, *period, *call_graph, *branch_filter, *clock, *ring_size, *delay;
	bool stacks, no_stacks, any_branches, jit;

	// Flags that need no parsing are set here. cli_capture_options() fills in the rest.
	struct psym_capture_options options;
	VECTOR(struct psym_event_request) requests;
};

// Their values lie in a cli_context. It ends with a NULL name.
extern const struct cli_flag cli_capture_flag_table[];

// Completes cli->capture.options, whose stacks are by default unwound from copies.
struct psym_error *cli_capture_options(struct cli_context *cli);

void cli_capture_flags_free(struct cli_capture_flags *flags);

static inline bool capture_has_target(const struct psym_capture_options *options)
{
	const struct psym_target_options *target = &options->target;
	return target->pids || target->tids || target->cpus || target->cgroups || target->user ||
	       target->system_wide;
}
