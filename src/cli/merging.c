#include "cli/merging.h"

#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/message.h"
#include "views/merged/events.h"

struct psym_error *cli_take_inputs(struct cli_context *cli)
{
	for (size_t i = 0; i < cli->operand_count; i++)
		if (!vector_push(&cli->inputs.items, cli->operands[i]))
			return psym_out_of_memory();
	cli->operand_count = 0;
	return NULL;
}

struct psym_error *cli_merge_inputs(struct cli_context *cli, struct psym_merged *merged)
{
	cli->options.frames.lines = merged->options.grain != PSYM_GRAIN_FUNCTION;
	size_t count = cli->inputs.items.count;
	for (size_t i = 0; i < max_u64(count, 1); i++) {
		struct psym_session *session;
		struct psym_error *err =
			cli_open_recording(cli, count ? cli->inputs.items.data[i] : NULL, &session);
		if (!err)
			err = psym_merged_add(merged, session);
		if (err)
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

static bool is_same_file(const char *a, const char *b)
{
	struct stat x, y;
	return stat(a, &x) == 0 && stat(b, &y) == 0 && S_ISREG(x.st_mode) && x.st_dev == y.st_dev &&
	       x.st_ino == y.st_ino;
}

struct psym_error *cli_create_output(struct cli_context *cli, const struct psym_merged *merged,
				     const char *output, struct psym_sink *ret)
{
	vector_for_each(input, &merged->inputs)
		if (!cli_is_stdout(output) && is_same_file(*input, output))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "%s: the output would replace an input", output);
	return cli_open_output(cli, output, 0666, ret);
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
