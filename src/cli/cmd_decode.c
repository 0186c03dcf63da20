// perfsym decode: a kernel's log, with source lines for its stack dumps.
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/context.h"
#include "output/decode/decode.h"

#define AT(member) offsetof(struct psym_decode_options, member)

static const struct cli_flag flags[] = {
	{ 0, "inline", CLI_BOOL, AT(inlines), NULL,
	  "show inlined calls (the default; --no-inline gives only the innermost line)" },
	{ 0, "code", CLI_BOOL, AT(code), NULL,
	  "disassemble the lines with Code: (the default; --no-code does not)" },
	{ 'P', "full-paths", CLI_BOOL, AT(full_paths), NULL, "show whole paths of source files" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	struct psym_decode_options options = *(const struct psym_decode_options *)values;
	options.store = &cli->options.store;
	options.diag = &cli->options.diag;
	if (cli->operand_count > 1)
		return psym_errorf(PSYM_ERROR_USAGE, "decode takes one log; name vmlinux with -k");
	if (!cli->operand_count || !strcmp(cli->operands[0], "-"))
		return psym_view_decode(&options, STDIN_FILENO, "standard input", &cli->out);
	AUTO_CLOSE int fd = open(cli->operands[0], O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return psym_error_system(errno, "%s", cli->operands[0]);
	return psym_view_decode(&options, fd, cli->operands[0], &cli->out);
}

const struct cli_command cmd_decode = {
	.name = "decode",
	.summary = "add source lines to the stack dumps in a kernel's log",
	.operands = "[FILE]",
	.description =
		"Copies the log, and gives each FUNCTION+OFFSET/SIZE its source line and inlined\n"
		"calls. It finds vmlinux and modules by the log's release and build ids, and says\n"
		"so where a file is of another build. Each line is written as it arrives.",
	.examples = "dmesg -w | perfsym decode\n"
		    "perfsym decode -k ~/linux/vmlinux oops.txt\n"
		    "journalctl -k -b -1 | perfsym decode --no-code",
	.groups = CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct psym_decode_options),
	.defaults = &(const struct psym_decode_options){ .inlines = true, .code = true },
	.run = run,
};
