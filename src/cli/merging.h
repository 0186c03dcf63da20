// What the commands share that read several recordings and write one result.
#pragma once

#include "cli/output.h"
#include "output/merged/merged.h"

// Moves the operands into `cli->inputs`, after every -i.
struct psym_error *cli_take_inputs(struct cli_context *cli);

// Reads all inputs, or else the default one, into `merged`. None may be the file `output`.
struct psym_error *cli_merge_inputs(struct cli_context *cli, const char *output,
				    struct psym_merged *merged);

// Commits an output, and tells someone at a terminal which file that made.
struct psym_error *cli_commit_output(struct psym_sink *out);

// Whether `path` ends in `extension`, in either case. It may be NULL.
bool cli_has_extension(const char *path, const char *extension);
