#include "cli/output.h"

#include "cli/signals.h"

struct psym_error *cli_open_output(const struct cli_context *cli, const char *output, mode_t mode,
				   struct psym_sink *ret)
{
	if (cli_is_stdout(output)) {
		*ret = cli->out;
		return NULL;
	}
	struct psym_error *err = psym_sink_open(output, mode, ret);
	if (!err && ret->temporary)
		cli_remove_on_signal(ret->temporary);
	return err;
}
