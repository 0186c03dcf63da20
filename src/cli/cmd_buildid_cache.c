// perfsym buildid-cache: adds, removes and lists entries of the build-id cache.
#include "cli/context.h"
#include "kernel/kcore_copy.h"
#include "output/files/build_ids.h"
#include "store/cache/cache.h"

struct options {
	struct cli_strings add, update, remove, purge;
	const char *kcore, *missing, *buildid_dir, *servers;
	unsigned int target_pid;
	bool list, purge_all, force, verbose;
};

#define AT(member) offsetof(struct options, member)

static const struct cli_flag flags[] = {
	{ 'a', "add", CLI_STRINGS, AT(add), "FILE,...",
	  "copy programs, libraries, modules, vmlinux or debug files into the cache" },
	{ 'u', "update", CLI_STRINGS, AT(update), "FILE,...",
	  "the same, in place of the copies that are there" },
	{ 'k', "kcore", CLI_STRING, AT(kcore), "FILE",
	  "copy the running kernel's code and symbols from /proc/kcore" },
	{ 'r', "remove", CLI_STRINGS, AT(remove), "FILE,...", "remove the builds that these are" },
	{ 'p', "purge", CLI_STRINGS, AT(purge), "FILE,...",
	  "remove every build that was added from these paths" },
	{ 'P', "purge-all", CLI_BOOL, AT(purge_all), NULL, "remove everything" },
	{ 'l', "list", CLI_BOOL, AT(list), NULL, "list what the cache holds" },
	{ 'M', "missing", CLI_STRING, AT(missing), "FILE",
	  "list the build ids of this recording that the cache lacks" },
	{ 0, "debuginfod", CLI_OPTIONAL_STRING, AT(servers), "URLS",
	  "also fetch the debug data of what is added (default: from DEBUGINFOD_URLS)" },
	{ 0, "target-ns", CLI_UNSIGNED, AT(target_pid), "PID",
	  "the files are those of this process's mount namespace" },
	{ 'f', "force", CLI_BOOL, AT(force), NULL, "copy kcore even if the cache has the same" },
	{ 'v', "verbose", CLI_BOOL, AT(verbose), NULL, "name each file that was dealt with" },
	{ 0, "buildid-dir", CLI_STRING, AT(buildid_dir), "DIR", "the cache (default: ~/.debug)" },
	{ 0 },
};

struct job {
	const char *cache;
	struct psym_cache_addition how;
};

static struct psym_error *add(const struct job *job, const char *path)
{
	return psym_cache_add(job->cache, path, &job->how);
}

static struct psym_error *update(const struct job *job, const char *path)
{
	struct psym_cache_addition how = job->how;
	how.replace = true;
	return psym_cache_add(job->cache, path, &how);
}

static struct psym_error *remove_build(const struct job *job, const char *path)
{
	AUTO_FREE char *reached = psym_format("%s%s", job->how.root ?: "", path);
	return reached ? psym_cache_remove(job->cache, reached) : psym_out_of_memory();
}

static struct psym_error *purge(const struct job *job, const char *path)
{
	return psym_cache_purge(job->cache, path);
}

struct change {
	const struct cli_strings *lists;
	struct psym_error *(*apply)(const struct job *job, const char *path);
	const char *done;
};

// A file that fails does not hold up the others. False if any did.
static bool apply_to_each(const struct job *job, const struct change *change, bool verbose)
{
	bool good = true;
	vector_for_each(list, &change->lists->items) {
		for (const char *next = *list; *(next += strspn(next, ","));) {
			AUTO_FREE char *path = strndup(next, strcspn(next, ","));
			CLEANUP(psym_error_free_guard)
			struct psym_error *err = path ? change->apply(job, path) :
							psym_out_of_memory();
			if (err)
				cli_message("%s", err->message);
			else if (verbose)
				cli_message("%s: %s", path, change->done);
			good &= !err;
			next += strcspn(next, ",");
		}
	}
	return good;
}

static struct psym_error *list_missing(struct cli_context *cli, const char *cache,
				       const char *input)
{
	struct psym_session *session;
	struct psym_error *err = cli_open_recording(cli, input, &session);
	struct psym_build_id_options list = { .missing_from = cache };
	return err ? err : psym_view_build_ids(session, &list, &cli->out);
}

static struct psym_error *run(struct cli_context *cli, const void *parsed)
{
	const struct options *options = parsed;
	const struct change changes[] = {
		{ &options->add, add, "added" },
		{ &options->remove, remove_build, "removed" },
		{ &options->purge, purge, "purged" },
		{ &options->update, update, "updated" },
	};
	bool has_work = options->kcore || options->missing || options->purge_all;
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		has_work |= changes[i].lists->items.count > 0;
	if (has_work == options->list)
		return psym_errorf(PSYM_ERROR_USAGE, has_work ?
							     "--list goes with no other action" :
							     "say what to do, such as --add FILE");
	AUTO_FREE char *cache = psym_cache_folder(
		options->buildid_dir ? options->buildid_dir : cli->options.store.buildid_dir);
	if (!cache)
		return psym_out_of_memory();
	if (options->list)
		return psym_view_cache(cache, &cli->out);
	if (options->servers && *options->servers &&
	    setenv("DEBUGINFOD_URLS", options->servers, true))
		return psym_out_of_memory();
	CLEANUP(psym_debuginfod_free) struct psym_debuginfod servers = { cli_download_progress };
	char root[32];
	snprintf(root, sizeof(root), "/proc/%u/root", options->target_pid);
	const struct job job = { cache,
				 { .root = options->target_pid ? root : NULL,
				   .servers = options->servers ? &servers : NULL,
				   .diag = &cli->options.diag } };
	struct psym_error *err = options->purge_all ? psym_cache_purge_all(cache) : NULL;
	for (size_t i = 0; !err && i < ARRAY_SIZE(changes); i++)
		if (!apply_to_each(&job, &changes[i], options->verbose))
			cli->status = EXIT_FAILURE;
	if (!err && options->kcore)
		err = psym_cache_add_kcore(cache, options->kcore, options->force, psym_kcore_copy);
	cli->options.store.force = options->force;
	return err || !options->missing ? err : list_missing(cli, cache, options->missing);
}

const struct cli_command cmd_buildid_cache = {
	.name = "buildid-cache",
	.summary = "manage the build-id cache that is shared with perf",
	.description = "Entries are copies, so a later rebuild cannot change them.",
	.examples = "perfsym buildid-cache --add ./app,./libapp.so\n"
		    "perfsym buildid-cache --missing perf.data\n"
		    "sudo perfsym buildid-cache --kcore /proc/kcore",
	.flags = flags,
	.options_size = sizeof(struct options),
	.run = run,
};
