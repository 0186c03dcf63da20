// perfsym buildid-list: the build ids of a recording, a file or the kernel.
#include "cli/context.h"
#include "output/files/build_ids.h"
#include "store/archive/unpack.h"
#include "store/cache/cache.h"
#include "store/search/host.h"

struct options {
	struct psym_build_id_options list;
	bool kernel, kernel_maps, verbose;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'H', "with-hits", CLI_BOOL, AT(list.with_hits), NULL,
	  "only objects that samples or their callers are in" },
	{ 'k', "kernel", CLI_BOOL, AT(kernel), NULL, "the build id of the running kernel" },
	{ 'm', "kernel-maps", CLI_BOOL, AT(kernel_maps), NULL,
	  "the running kernel and its modules, with their addresses" },
	{ 'v', "verbose", CLI_BOOL, AT(verbose), NULL,
	  "say on standard error which of a recording's files the cache lacks" },
	{ 0 },
};

static struct psym_error *print_id(const struct cli_context *cli, struct psym_build_id id,
				   const char *owner)
{
	if (!id.size)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no build id", owner);
	char text[PSYM_BUILD_ID_TEXT];
	AUTO_BUF out = { 0 };
	psym_buf_printf(&out, "%s\n", psym_build_id_format(&id, text));
	return psym_sink_flush(&cli->out, &out);
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	struct psym_session *session;
	struct psym_error *err;
	if (options->kernel)
		return print_id(cli, psym_host_kernel_id(), "the running kernel");
	if (options->kernel_maps)
		return (err = cli_open_running(cli, &session)) ?
			       err :
			       psym_view_kernel_build_ids(session, &cli->out);
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	const char *input = cli->options.input;
	// Modules are the only ELF files that come compressed.
	if (input && (strstr(base_name(input), ".ko.") || !psym_looks_like_archive(input)))
		psym_error_free(psym_elf_open(input, NULL, &elf));
	if (elf)
		return print_id(cli, elf->build_id, elf->path);
	cli->options.frames = (struct psym_frame_options){ .no_names = true };
	cli->no_notes = true;
	if ((err = cli_open_recording(cli, NULL, &session)))
		return err;
	AUTO_FREE char *cache = psym_cache_folder(cli->options.store.buildid_dir);
	if (!cache)
		return psym_out_of_memory();
	struct psym_build_id_options list = options->list;
	list.checked_cache = options->verbose ? cache : NULL;
	return psym_view_build_ids(session, &list, &cli->out);
}

const struct cli_command cmd_buildid_list = {
	.name = "buildid-list",
	.summary = "list the build ids in a recording, an ELF file or the running kernel",
	.description = "Ids that only map records hold are listed too.",
	.examples = "perfsym buildid-list --with-hits\n"
		    "perfsym buildid-list -i ./app\n"
		    "perfsym buildid-list --kernel-maps",
	.groups = CLI_INPUT | CLI_SEARCH,
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
