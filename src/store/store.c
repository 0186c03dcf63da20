// Sets up the places that the user named, and opens an archive in place of a recording.
#include "store/store.h"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "store/archive/unpack.h"
#include "store/cache/cache.h"
#include "store/search/search.h"

// Consumes `text`, and gives a copy that lasts as long as the store, or NULL without memory.
static char *keep(struct psym_store *store, char *text)
{
	AUTO_FREE char *own = text;
	return own ? psym_arena_string(&store->strings, own) : NULL;
}

// Without a final slash, so that an absolute path can follow.
static char *keep_folder(struct psym_store *store, const char *folder)
{
	size_t length = strlen(folder);
	while (length && folder[length - 1] == '/')
		length--;
	return psym_arena_copy(&store->strings, folder, length);
}

static bool add_cache(struct psym_store *store, char *folder)
{
	const char *kept = keep(store, folder);
	return kept && vector_push(&store->caches, kept);
}

static struct psym_error *check_folder(const char *flag, const char *folder)
{
	struct stat status;
	if (stat(folder, &status) || !S_ISDIR(status.st_mode))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s %s: no such folder", flag, folder);
	return NULL;
}

// As in perf, the folder may be followed by its layout.
static bool set_root(struct psym_store *store, const char *symfs)
{
	const char *layout = strrchr(symfs, ',');
	store->flat_root = layout && strcmp(layout, ",flat") == 0;
	bool has_layout = store->flat_root || (layout && strcmp(layout, ",hierarchy") == 0);
	AUTO_FREE char *folder = has_layout ? strndup(symfs, (size_t)(layout - symfs)) :
					      strdup(symfs);
	if (!folder)
		return false;
	psym_warn_error(store->diag, check_folder("--symfs", folder));
	store->root = keep_folder(store, folder);
	return store->root && add_cache(store, psym_format("%s/.debug", store->root));
}

static bool add_folders(struct psym_store *store)
{
	const struct psym_store_options *options = &store->options;
	store->root = "";
	if (!add_cache(store, psym_cache_folder(options->buildid_dir)) ||
	    (options->symfs && !set_root(store, options->symfs)))
		return false;
	for (size_t i = 0; i < options->debug_dir_count; i++) {
		const char *folder = options->debug_dirs[i];
		psym_warn_error(store->diag, check_folder("--debug-dir", folder));
		struct psym_tree tree = tree_at(keep_folder(store, folder), store->diag);
		if (!tree.root || !vector_push(&store->trees, tree))
			return false;
	}
	return true;
}

static struct psym_error *add_perf_archive(struct psym_store *store)
{
	const char *path = store->options.perf_archive;
	AUTO_CLOSE int fd = -1;
	struct stat status;
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	if (err || (err = psym_unpacked_archive_open(&store->perf_archive, fd, path,
						     &store->options, store->diag)))
		return err;
	if (!store->perf_archive.unpacked.is_tar && store->perf_archive.unpacked.names.count)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a tar archive", path);
	return add_cache(store, strdup(store->perf_archive.folder)) ? NULL : psym_out_of_memory();
}

// An archive is called by its own name, not by the folder that it was unpacked in.
static char *with_archive_names(const struct psym_store *store, const char *text)
{
	AUTO_FREE char *half = psym_unpacked_archive_rename(&store->input, text);
	char *whole = half ? psym_unpacked_archive_rename(&store->perf_archive, half) : NULL;
	if (!whole)
		psym_note_out_of_memory(store->diag);
	return whole;
}

static void warn_with_archive_names(void *context, const char *message)
{
	const struct psym_store *store = context;
	AUTO_FREE char *renamed = with_archive_names(store, message);
	if (renamed)
		psym_warn(store->outer_diag, "%s", renamed);
}

struct psym_error *psym_store_create(const struct psym_store_options *options,
				     const struct psym_diag *diag, struct psym_store **ret)
{
	CLEANUP(psym_store_destroy_guard) struct psym_store *store = calloc(1, sizeof(*store));
	if (!store)
		return psym_out_of_memory();
	store->options = *options;
	store->outer_diag = diag;
	store->renaming = (struct psym_diag){ warn_with_archive_names, store,
					      diag ? diag->out_of_memory : NULL };
	store->diag = &store->renaming;
	store->debuginfod.progress = options->download_progress;
	if (!add_folders(store))
		return psym_out_of_memory();
	struct psym_error *err = options->perf_archive ? add_perf_archive(store) : NULL;
	if (err)
		return err;
	*ret = take_ptr(store);
	return NULL;
}

void psym_store_destroy(struct psym_store *store)
{
	if (!store)
		return;
	vector_for_each(tree, &store->trees)
		psym_tree_free(tree);
	vector_for_each(tree, &store->module_trees)
		psym_tree_free(tree);
	vector_free(&store->trees);
	vector_free(&store->module_trees);
	vector_free(&store->caches);
	psym_debuginfod_free(&store->debuginfod);
	psym_intern_free(&store->shown.paths);
	psym_unpacked_archive_close(&store->input);
	psym_unpacked_archive_close(&store->perf_archive);
	psym_arena_free(&store->strings);
	free(store);
}

// A vmlinux that was named ranks above kallsyms, so it has to be named again.
static char *packed_vmlinux(struct psym_store *store)
{
	const struct psym_search_result *result = psym_search_log_recall(
		&store->input.manifest.searches, PSYM_ROLE_BINARY, PSYM_KERNEL_QUERY);
	for (size_t i = 0; result && i < result->steps.count; i++) {
		const struct psym_step *step = &result->steps.data[i];
		if (step->offered && step->source == PSYM_SOURCE_NAMED &&
		    verdict_is_usable(step->verdict))
			return keep(store, psym_unpacked_archive_locate(&store->input, step->path));
	}
	return NULL;
}

// Standard input, a FIFO or a regular file; else -1, and the reader will say what is wrong.
static int open_input(const char *input)
{
	if (strcmp(input, "-") == 0)
		return fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	struct stat status;
	bool readable = !stat(input, &status) &&
			(S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode));
	return readable ? open(input, O_RDONLY | O_CLOEXEC) : -1;
}

// The archive takes the machine's place.
static void seal(struct psym_store *store)
{
	if (!store->options.vmlinux)
		store->options.vmlinux = packed_vmlinux(store);
	// The first cache is the user's, which counts only if it was named.
	if (!store->options.buildid_dir)
		memmove(store->caches.data, store->caches.data + 1,
			--store->caches.count * sizeof(*store->caches.data));
}

struct psym_error *psym_store_open_input(struct psym_store *store, const char *input,
					 struct psym_stored_recording *ret)
{
	const char *name = strcmp(input, "-") == 0 ? "standard input" : input;
	int fd = open_input(input);
	if (fd < 0 || !psym_starts_as_archive(fd)) {
		store->recording = input;
		*ret = (struct psym_stored_recording){ input, name, fd };
		return NULL;
	}
	struct psym_error *err =
		psym_unpacked_archive_open(&store->input, fd, name, &store->options, store->diag);
	close(fd);
	if (err || (err = psym_unpacked_archive_load(&store->input)))
		return err;
	if (store->input.has_manifest)
		seal(store);
	store->recording = store->input.recording;
	*ret = (struct psym_stored_recording){ store->recording, name, -1 };
	return NULL;
}

static void add_module_trees(struct psym_store *store, const char *release)
{
	static const char *const parents[] = { "", PSYM_DEBUG_FOLDER, PSYM_DEBUG_FOLDER "/usr" };
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++) {
		struct psym_tree tree =
			tree_at(keep(store, psym_format("%s%s/lib/modules/%s", store->root,
							parents[i], release)),
				store->diag);
		if (!tree.root || !vector_push(&store->module_trees, tree))
			return;
	}
}

void psym_store_set_origin(struct psym_store *store, const struct psym_origin *origin)
{
	store->origin = *origin;
	store->origin.archived = store->input.has_manifest;
	struct utsname own;
	if (origin->live && !origin->os_release && !uname(&own))
		store->origin.os_release = psym_arena_string(&store->strings, own.release);
	// It becomes part of paths, and of a folder that is walked.
	const char *release = store->origin.os_release;
	if (release && (!*release || *release == '.' || strchr(release, '/')))
		store->origin.os_release = NULL;
	if (store->origin.os_release && (!store_is_sealed(store) || store->options.symfs))
		add_module_trees(store, release);
}

const char *psym_store_shown_path(const struct psym_store *store, const char *path)
{
	const char *shown = psym_unpacked_archive_original(&store->input, path);
	if (shown || (shown = psym_unpacked_archive_member_name(&store->input, path)) ||
	    (shown = psym_unpacked_archive_member_name(&store->perf_archive, path)))
		return shown;
	if (!store->input.folder && !store->perf_archive.folder)
		return path;
	AUTO_FREE char *renamed = with_archive_names(store, path);
	struct psym_shown_paths *kept = (struct psym_shown_paths *)&store->shown; // only a cache
	pthread_mutex_lock(&kept->lock);
	shown = renamed ? psym_intern_string(&kept->paths, renamed) : NULL;
	pthread_mutex_unlock(&kept->lock);
	if (!shown)
		psym_note_out_of_memory(store->diag);
	return shown ? shown : path;
}

const struct psym_store_options *psym_store_options(const struct psym_store *store)
{
	return &store->options;
}

const struct psym_origin *psym_store_origin(const struct psym_store *store)
{
	return &store->origin;
}

const struct psym_diag *psym_store_diag(const struct psym_store *store)
{
	return store->diag;
}
