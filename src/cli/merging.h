// What the commands share that read several recordings and write one result.
#pragma once

#include "cli/output.h"
#include "model/profile.h"

// Moves the operands into `cli->inputs`, after every -i.
struct psym_error *cli_take_inputs(struct cli_context *cli);

// Reads all inputs, or else the default one, into a new profile. Only the last one's session stays
// open. None may be the file `output`.
struct psym_error *cli_load_profile(struct cli_context *cli,
				    const struct psym_profile_options *options, const char *output,
				    struct psym_profile **ret);

// The same, but all sessions stay open, for a command that goes on to ask for their files.
struct psym_error *cli_load_open_profile(struct cli_context *cli,
					 const struct psym_profile_options *options,
					 const char *output, struct psym_profile **ret);

// Commits an output, and tells someone at a terminal which file that made.
struct psym_error *cli_commit_output(struct psym_sink *out);

// Whether `path` ends in `extension`, in either case. It may be NULL.
bool cli_has_extension(const char *path, const char *extension);
