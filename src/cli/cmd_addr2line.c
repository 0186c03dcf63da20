// perfsym addr2line: addresses of one file to source positions, with binutils' flags.
#include <unistd.h>

#include "cli/context.h"
#include "output/lookup/addr2line.h"

struct options {
	const char *file;
	struct psym_addr2line_options view;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'e', "exe", CLI_STRING, AT(file), "FILE", "the program, library or module (a.out)" },
	{ 'a', "addresses", CLI_BOOL, AT(view.addresses), NULL, "show each address" },
	{ 'f', "functions", CLI_BOOL, AT(view.functions), NULL, "show function names" },
	{ 'i', "inlines", CLI_BOOL, AT(view.inlines), NULL, "show the callers of inlined code" },
	{ 'C', "demangle", CLI_BOOL, AT(view.demangle), NULL, "demangle C++ and Rust names" },
	{ 'p', "pretty-print", CLI_BOOL, AT(view.pretty), NULL, "one line for each function" },
	{ 's', "basenames", CLI_BOOL, AT(view.basenames), NULL,
	  "show files without their folders" },
	{ 'j', "section", CLI_STRING, AT(view.section), "NAME",
	  "addresses are offsets in this section" },
	{ 0 },
};

static struct psym_error *run(struct cli_context *cli, const void *values)
{
	const struct options *options = values;
	CLEANUP(psym_store_destroy_guard) struct psym_store *store = NULL;
	CLEANUP(psym_object_destroy_guard) struct psym_object *object = NULL;
	struct psym_error *err = psym_store_create(&cli->options.store, &cli->options.diag, &store);
	if (err || (err = psym_file_object_open(store, options->file, &object)))
		return err;
	return psym_view_addr2line(object, &options->view, cli->operands, cli->operand_count,
				   STDIN_FILENO, &cli->out);
}

const struct cli_command cmd_addr2line = {
	.name = "addr2line",
	.summary = "turn a file's addresses into functions and source lines",
	.operands = "[ADDRESS...]",
	.description =
		"Takes the flags of binutils' addr2line and prints its format, also when run\n"
		"through a link named addr2line. An address is hexadecimal, or SYMBOL+OFFSET.\n"
		"With none, it answers each line of standard input as it arrives.",
	.examples = "perfsym addr2line -e ./server -fiCp 0x4a2f10\n"
		    "perfsym addr2line -e vmlinux -fip vfs_read+0x178\n"
		    "perfsym addr2line -e ext4.ko -j .text -afi <addresses.txt",
	.groups = CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.defaults = &(const struct options){ .file = "a.out" },
	.run = run,
};
