#include "cli/merging.h"

#include <strings.h>
#include <unistd.h>

#include "cli/message.h"
#include "output/merged/events.h"

struct psym_error *cli_take_inputs(struct cli_context *cli)
{
	for (size_t i = 0; i < cli->operand_count; i++)
		if (!vector_push(&cli->inputs.items, cli->operands[i]))
			return psym_out_of_memory();
	cli->operand_count = 0;
	return NULL;
}

struct psym_error *cli_merge_inputs(struct cli_context *cli, const char *output,
				    struct psym_merged *merged)
{
	cli->options.frames.lines = merged->options.grain != PSYM_GRAIN_FUNCTION;
	size_t count = cli->inputs.items.count;
	for (size_t i = 0; i < max_u64(count, 1); i++) {
		struct psym_session *session;
		struct psym_error *err =
			cli_open_recording(cli, count ? cli->inputs.items.data[i] : NULL, &session);
		if (!err)
			err = psym_merged_add(merged, session);
		if (err || (err = cli_check_output(cli, output)))
			return err;
		// The last one's notes come after the result.
		if (i + 1 < count)
			cli_close_recording(cli, session);
	}
	struct psym_error *err = psym_merged_check_event(merged);
	if (!err && !merged->rows.count)
		cli_message("there are no samples, or none that pass the filters");
	return err;
}

struct psym_error *cli_commit_output(struct psym_sink *out)
{
	struct psym_error *err = psym_sink_commit(out);
	if (!err && out->target && isatty(STDERR_FILENO))
		cli_message("wrote %s", out->name);
	return err;
}

bool cli_has_extension(const char *path, const char *extension)
{
	size_t length = path ? strlen(path) : 0, tail = strlen(extension);
	return path && length >= tail && strcasecmp(path + length - tail, extension) == 0;
}
