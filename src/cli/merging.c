// Loads several recordings into one profile, and finishes the one file that is made of it.
#include "cli/merging.h"

#include <strings.h>
#include <unistd.h>

#include "cli/message.h"
#include "model/events.h"

struct psym_error *cli_take_inputs(struct cli_context *cli)
{
	for (size_t i = 0; i < cli->operand_count; i++)
		if (!vector_push(&cli->inputs.items, cli->operands[i]))
			return psym_out_of_memory();
	cli->operand_count = 0;
	return NULL;
}

static struct psym_error *add_inputs(struct cli_context *cli, const char *output, bool keep_open,
				     struct psym_profile *profile)
{
	size_t count = cli->inputs.items.count;
	for (size_t i = 0; i < max_u64(count, 1); i++) {
		struct psym_session *session;
		struct psym_error *err =
			cli_open_recording(cli, count ? cli->inputs.items.data[i] : NULL, &session);
		if (!err)
			err = psym_profile_add(profile, session, NULL);
		if (err || (err = cli_check_output(cli, output)))
			return err;
		// The last one's notes come after the result.
		if (i + 1 < count && !keep_open)
			cli_close_recording(cli, session);
	}
	return psym_profile_check_event(profile);
}

static struct psym_error *load(struct cli_context *cli, const struct psym_profile_options *options,
			       const char *output, bool keep_open, struct psym_profile **ret)
{
	cli->options.frames.lines = options->grain != PSYM_GRAIN_FUNCTION;
	struct psym_profile_options kept = *options;
	kept.thread_times = true;
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err;
	if ((err = psym_profile_create(&kept, &profile)) ||
	    (err = add_inputs(cli, output, keep_open, profile)))
		return err;
	if (!psym_profile_has_samples(profile))
		cli_message("there are no samples, or none that pass the filters");
	*ret = take_ptr(profile);
	return NULL;
}

struct psym_error *cli_load_profile(struct cli_context *cli,
				    const struct psym_profile_options *options, const char *output,
				    struct psym_profile **ret)
{
	return load(cli, options, output, false, ret);
}

struct psym_error *cli_load_open_profile(struct cli_context *cli,
					 const struct psym_profile_options *options,
					 const char *output, struct psym_profile **ret)
{
	return load(cli, options, output, true, ret);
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
