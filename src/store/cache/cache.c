// Adds, checks and removes entries of the build-id cache, in perf's layout.
#include "store/cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "base/path.h"
#include "base/sink.h"
#include "store/cache/contents.h"
#include "store/folder.h"

#define LINK_TO_ROOT "../.."

char *psym_cache_folder(const char *named)
{
	const char *set = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
	if (named || (set && *set))
		return strdup(named ? named : set);
	return home ? psym_format("%s/.debug", home) : strdup(".debug");
}

char *psym_cache_link(const char *cache, const struct psym_build_id *id)
{
	char text[PSYM_BUILD_ID_TEXT] = { 0 };
	psym_build_id_format(id, text);
	return psym_format("%s/.build-id/%.2s/%s", cache, text, text + 2);
}

// The entry that `link` leads to, as "/PATH/ID", for the caller to free. NULL if there is no link,
// or it is not one of perf's: following such a one could lead out of the cache.
static char *linked_entry(const char *link, const struct psym_build_id *id)
{
	char target[PATH_MAX] = { 0 };
	struct psym_build_id named;
	if (readlink(link, target, sizeof(target) - 1) < 0 ||
	    !starts_with(target, LINK_TO_ROOT "/") ||
	    !psym_build_id_parse(base_name(target), &named) || !build_id_equal(&named, id))
		return NULL;
	const char *entry = target + strlen(LINK_TO_ROOT);
	return psym_path_stays_below(entry + strspn(entry, "/")) ? strdup(entry) : NULL;
}

// The file FOLDER/NAME if it has the id, else NULL.
static struct psym_elf *open_checked(const char *folder, const char *name,
				     const struct psym_build_id *id)
{
	AUTO_FREE char *path = psym_format("%s%s", folder, name);
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	if (path)
		psym_error_free(psym_elf_open(path, NULL, &elf));
	return elf && build_id_equal(&elf->build_id, id) && !psym_elf_is_cut_short(elf) ?
		       take_ptr(elf) :
		       NULL;
}

static bool holds(const char *folder, const char *name, const struct psym_build_id *id,
		  enum psym_richness richness)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = open_checked(folder, name, id);
	return elf && psym_elf_richness(elf) >= richness;
}

static struct psym_error *copy_in(const struct psym_elf *elf, const char *folder, const char *name)
{
	AUTO_FREE char *path = psym_format("%s%s", folder, name);
	if (!path)
		return psym_out_of_memory();
	// An entry of the old layout is a file, in the place of the folder.
	unlink(folder);
	AUTO_SINK sink = { .fd = -1 };
	struct psym_error *err = psym_make_parents(path);
	bool is_file = elf->file.bytes.size; // the vdso is not
	mode_t mode = is_file ? elf->file.status.st_mode & 0755 : 0644;
	if (err || (err = psym_sink_create(path, mode, &sink)) ||
	    (err = psym_sink_write(&sink, is_file ? elf->file.bytes : elf->bytes)))
		return err;
	return psym_sink_commit(&sink);
}

// Leaves no file behind that is poorer than `elf`, and no hard link that a later `cp` could reach.
static struct psym_error *fill_entry(const char *folder, const struct psym_elf *elf, bool replace)
{
	const struct psym_build_id *id = &elf->build_id;
	enum psym_richness richness = psym_elf_richness(elf);
	if (!psym_elf_lacks_its_code(elf)) {
		CLEANUP(psym_elf_close_guard)
		struct psym_elf *old = open_checked(folder, "/elf", id);
		if (replace || !old || psym_elf_lacks_its_code(old) ||
		    psym_elf_richness(old) < richness ||
		    (psym_elf_richness(old) == richness && old->file.status.st_nlink > 1))
			return copy_in(elf, folder, "/elf");
		return NULL;
	}
	return !replace && holds(folder, "/debug", id, richness) ? NULL :
								   copy_in(elf, folder, "/debug");
}

static struct psym_error *add_installed_debug_file(const char *folder, const struct psym_elf *elf)
{
	const struct psym_build_id *id = &elf->build_id;
	AUTO_FREE char *whole_id = psym_hex_string(psym_elf_whole_id(elf));
	AUTO_FREE char *installed = whole_id ? psym_format(PSYM_DEBUG_FOLDER "/.build-id/%.2s/%s",
							   whole_id, whole_id + 2) :
					       NULL;
	if (!installed)
		return psym_out_of_memory();
	CLEANUP(psym_elf_close_guard)
	struct psym_elf *debug = open_checked(installed, ".debug", id);
	if (!debug || holds(folder, "/debug", id, psym_elf_richness(debug)))
		return NULL;
	return copy_in(debug, folder, "/debug");
}

static struct psym_error *point_link(const char *link, const char *entry)
{
	AUTO_FREE char *target = psym_format(LINK_TO_ROOT "%s", entry);
	AUTO_FREE char *temporary =
		psym_format("%.*s.perfsym-%d", (int)(base_name(link) - link), link, gettid());
	if (!target || !temporary)
		return psym_out_of_memory();
	unlink(temporary);
	if (symlink(target, temporary) == 0 && rename(temporary, link) == 0)
		return NULL;
	struct psym_error *err = psym_error_system(errno, "%s", link);
	unlink(temporary);
	return err;
}

static struct psym_error *no_build_id(const char *path)
{
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: it has no build id", path);
}

// Writers take turns, lest each remove the entry that the other is about to link to. The lock is
// the descriptor's. Without one, as where there is no cache yet to remove from, it is -1.
static int lock_cache(const char *cache)
{
	int fd = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	flock(fd, LOCK_EX);
	return fd;
}

static struct psym_error *remove_entry(const char *cache, const char *entry)
{
	AUTO_FREE char *folder = psym_format("%s%s", cache, entry);
	if (!folder)
		return psym_out_of_memory();
	return psym_remove_tree(folder) ? NULL : psym_error_system(errno, "%s", folder);
}

// `real` is absolute, and free of links.
static struct psym_error *add_elf(const char *cache, const struct psym_elf *elf, const char *real,
				  bool replace)
{
	char id[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *link = psym_cache_link(cache, &elf->build_id);
	if (!link)
		return psym_out_of_memory();
	struct psym_error *err;
	if ((err = psym_make_parents(link)))
		return err;
	__attribute__((unused)) AUTO_CLOSE int lock = lock_cache(cache);
	AUTO_FREE char *own = psym_format("%s/%s", real, psym_build_id_format(&elf->build_id, id));
	AUTO_FREE char *old = linked_entry(link, &elf->build_id);
	// An id has one link, so a second file of the same build joins the first one's entry.
	bool joins = old && access(link, F_OK) == 0 && (!replace || psym_elf_lacks_its_code(elf));
	const char *entry = joins ? old : own;
	AUTO_FREE char *folder = entry ? psym_format("%s%s", cache, entry) : NULL;
	if (!folder)
		return psym_out_of_memory();
	if ((err = fill_entry(folder, elf, replace)) ||
	    (err = add_installed_debug_file(folder, elf)) || (err = point_link(link, entry)))
		return err;
	return old && strcmp(old, entry) != 0 ? remove_entry(cache, old) : NULL;
}

// A server's word is not proof, so what it gives must have the id.
static struct psym_error *add_download(const char *cache, const struct psym_elf *elf,
				       const char *real, const struct psym_cache_addition *how)
{
	const struct psym_build_id *id = &elf->build_id;
	AUTO_FREE char *link = psym_cache_link(cache, id);
	if (!link)
		return psym_out_of_memory();
	if (holds(link, "/elf", id, PSYM_HAS_DWARF) || holds(link, "/debug", id, PSYM_HAS_DWARF))
		return NULL;
	const struct psym_download_request request = { PSYM_DOWNLOAD_DEBUG, psym_elf_whole_id(elf),
						       real };
	AUTO_FREE char *path = NULL;
	struct psym_error *err = psym_debuginfod_find(how->servers, how->diag, &request, &path);
	if (err && err->code == PSYM_ERROR_MEMORY)
		return err;
	psym_error_free(err);
	CLEANUP(psym_elf_close_guard)
	struct psym_elf *debug = path ? open_checked(path, "", id) : NULL;
	if (debug)
		return add_elf(cache, debug, real, false);
	psym_warn(how->diag, "%s: no debuginfod server gave its debug data", real);
	return NULL;
}

struct psym_error *psym_cache_add(const char *cache, const char *path,
				  const struct psym_cache_addition *how)
{
	if (how->root && (*path != '/' || !psym_path_stays_below(path + strspn(path, "/"))))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "%s: in another namespace a path must be absolute, without '..'",
				   path);
	AUTO_FREE char *reached = psym_format("%s%s", how->root ?: "", path);
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	if (!reached)
		return psym_out_of_memory();
	struct psym_error *err = psym_elf_open(reached, NULL, &elf);
	if (err || (how->root && (err = psym_path_check_links(reached, &elf->file.status))))
		return err;
	if (elf->build_id.size < PSYM_CACHE_SHORTEST_ID)
		return no_build_id(path);
	AUTO_FREE char *real = how->root ? strdup(path) : realpath(path, NULL);
	if (!real)
		return psym_error_system(errno, "%s", path);
	err = add_elf(cache, elf, real, how->replace);
	return err || !how->servers ? err : add_download(cache, elf, real, how);
}

// For a file that has no debug file, and is whole if it is there at all.
static struct psym_error *add_plain(const char *cache, const struct psym_elf *elf, const char *home,
				    const struct psym_build_id *id, const char *name)
{
	char text[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *entry = psym_format("%s/%s", home, psym_build_id_format(id, text));
	AUTO_FREE char *link = psym_cache_link(cache, id);
	AUTO_FREE char *folder = entry ? psym_format("%s%s", cache, entry) : NULL;
	AUTO_FREE char *known = link ? psym_format("%s%s", link, name) : NULL;
	if (!folder || !known)
		return psym_out_of_memory();
	if (access(known, R_OK) == 0)
		return NULL;
	struct psym_error *err = psym_make_parents(link);
	return err || (err = copy_in(elf, folder, name)) ? err : point_link(link, entry);
}

struct psym_error *psym_cache_add_as(const char *cache, const struct psym_elf *elf,
				     const char *path, const struct psym_build_id *id)
{
	if (strcmp(path, PSYM_CACHE_VDSO) == 0)
		return add_plain(cache, elf, "/" PSYM_CACHE_VDSO, id, "/vdso");
	if (*path != '/' || !psym_path_stays_below(path + strspn(path, "/")) ||
	    id->size < PSYM_CACHE_SHORTEST_ID)
		return NULL;
	return elf->build_id.size ? add_elf(cache, elf, path, false) :
				    add_plain(cache, elf, path, id, "/elf");
}

char *psym_cache_jit_name(const char *recording_id, int32_t pid, uint64_t start_time,
			  const char *dump_path)
{
	return psym_format(PSYM_CACHE_JIT "/%s/%" PRId32 "-%" PRIu64 "-%.200s", recording_id, pid,
			   start_time, dump_path ? base_name(dump_path) : "perf.map");
}

static char *entry_file(const char *cache, const char *name, const struct psym_build_id *id,
			const char *file)
{
	char text[PSYM_BUILD_ID_TEXT];
	return psym_format("%s/%s/%s/%s", cache, name, psym_build_id_format(id, text), file);
}

bool psym_cache_has_kallsyms(const char *cache, const char *name, const struct psym_build_id *id)
{
	AUTO_FREE char *path = entry_file(cache, name, id, "kallsyms");
	return path && access(path, R_OK) == 0;
}

static struct psym_error *write_private(const char *cache, const char *name,
					const struct psym_build_id *id, const char *file,
					struct psym_span bytes)
{
	AUTO_FREE char *path = entry_file(cache, name, id, file);
	AUTO_SINK sink = { .fd = -1 };
	struct psym_error *err = path ? psym_make_parents(path) : psym_out_of_memory();
	if (err || (err = psym_sink_create(path, 0600, &sink)) ||
	    (err = psym_sink_write(&sink, bytes)))
		return err;
	return psym_sink_commit(&sink);
}

struct psym_error *psym_cache_add_kallsyms(const char *cache, const struct psym_build_id *id,
					   struct psym_span kallsyms)
{
	char text[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *link = psym_cache_link(cache, id);
	AUTO_FREE char *entry =
		psym_format("/" PSYM_CACHE_KALLSYMS "/%s", psym_build_id_format(id, text));
	if (!link || !entry)
		return psym_out_of_memory();
	struct psym_error *err = psym_make_parents(link);
	if (err || (err = write_private(cache, PSYM_CACHE_KALLSYMS, id, "kallsyms", kallsyms)))
		return err;
	// The link may be that of a vmlinux already.
	return access(link, F_OK) == 0 ? NULL : point_link(link, entry);
}

struct psym_error *psym_cache_add_module_symbols(const char *cache, const struct psym_build_id *id,
						 struct psym_span kallsyms,
						 struct psym_span module_line)
{
	// The two files must be of one load, so a second recorder must not replace one of them.
	struct psym_error *err = NULL;
	AUTO_FREE char *path = entry_file(cache, PSYM_CACHE_MODULE, id, "kallsyms");
	if (!path || (err = psym_make_parents(path)))
		return err ? err : psym_out_of_memory();
	__attribute__((unused)) AUTO_CLOSE int lock = lock_cache(cache);
	if (access(path, F_OK) == 0)
		return NULL;
	err = write_private(cache, PSYM_CACHE_MODULE, id, "modules", module_line);
	return err ? err : write_private(cache, PSYM_CACHE_MODULE, id, "kallsyms", kallsyms);
}

// PROC/kcore goes with PROC/../sys/kernel/notes.
static struct psym_error *id_of_kcore(const char *kcore, struct psym_build_id *ret)
{
	AUTO_FREE char *path =
		psym_format("%.*s../sys/kernel/notes", (int)(base_name(kcore) - kcore), kcore);
	AUTO_FILE notes = { 0 };
	struct psym_error *err = path ? psym_file_load(path, &notes) : psym_out_of_memory();
	if (err)
		return psym_error_prefix(err, "%s: cannot tell its kernel's build id", kcore);
	*ret = psym_build_id_from_notes(notes.bytes, false);
	return ret->size ? NULL : no_build_id(path);
}

static bool has_same_symbols(const char *copies, const char *folder)
{
	AUTO_FREE char *path = psym_format("%s/kallsyms", folder);
	AUTO_FILE own = { 0 };
	if (path)
		psym_error_free(psym_file_load(path, &own));
	AUTO_GLOB others = { 0 };
	psym_glob_below(copies, "*/kallsyms", &others);
	for (size_t i = 0; own.bytes.size && i < others.gl_pathc; i++) {
		AUTO_FILE other = { 0 };
		psym_error_free(psym_file_load(others.gl_pathv[i], &other));
		if (other.bytes.size == own.bytes.size &&
		    memcmp(other.bytes.data, own.bytes.data, own.bytes.size) == 0)
			return true;
	}
	return false;
}

// A copy is named by the local time, to a hundredth of a second.
static struct psym_error *publish_kcore(const char *copies, const char *folder)
{
	struct timespec now = { 0 };
	struct tm local = { 0 };
	char date[32] = "";
	clock_gettime(CLOCK_REALTIME, &now);
	strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&now.tv_sec, &local));
	AUTO_FREE char *target = psym_format("%s/%s%02ld", copies, date, now.tv_nsec / 10000000);
	if (!target)
		return psym_out_of_memory();
	// If the name is taken, another writer has just copied the same kernel.
	if (rename(folder, target) && errno != ENOTEMPTY && errno != EEXIST)
		return psym_error_system(errno, "%s", target);
	return NULL;
}

struct psym_error *psym_cache_add_kcore(const char *cache, const char *kcore, bool force,
					struct psym_error *(*copy)(const char *kcore,
								   const char *folder))
{
	struct psym_build_id id = { 0 };
	struct psym_error *err = id_of_kcore(kcore, &id);
	if (err)
		return err;
	char text[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *copies =
		psym_format("%s/" PSYM_CACHE_KCORE "/%s", cache, psym_build_id_format(&id, text));
	AUTO_FREE char *folder = copies ? psym_format("%s/.perfsym-XXXXXX", copies) : NULL;
	if (!folder)
		return psym_out_of_memory();
	if ((err = psym_make_parents(folder)))
		return err;
	if (!mkdtemp(folder))
		return psym_error_system(errno, "%s", copies);
	err = copy(kcore, folder);
	if (!err && (force || !has_same_symbols(copies, folder)))
		err = publish_kcore(copies, folder);
	psym_remove_tree(folder);
	return err;
}

static struct psym_error *remove_id(const char *cache, const struct psym_build_id *id)
{
	AUTO_FREE char *link = psym_cache_link(cache, id);
	if (!link)
		return psym_out_of_memory();
	__attribute__((unused)) AUTO_CLOSE int lock = lock_cache(cache);
	AUTO_FREE char *entry = linked_entry(link, id);
	if (!psym_remove_tree(link))
		return psym_error_system(errno, "%s", link);
	return entry ? remove_entry(cache, entry) : NULL;
}

struct psym_error *psym_cache_remove(const char *cache, const char *path)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	struct psym_error *err = psym_elf_open(path, NULL, &elf);
	if (err)
		return err;
	return elf->build_id.size < PSYM_CACHE_SHORTEST_ID ? no_build_id(path) :
							     remove_id(cache, &elf->build_id);
}

// Removes the entries that match `pattern` in `folder`, with their links.
static struct psym_error *purge_entries(const char *cache, const char *folder, const char *pattern)
{
	AUTO_GLOB entries = { 0 };
	psym_glob_below(folder, pattern, &entries);
	for (size_t i = 0; i < entries.gl_pathc; i++) {
		const char *entry = entries.gl_pathv[i];
		struct psym_build_id id;
		if (!psym_build_id_parse(base_name(entry), &id) || id.size < PSYM_CACHE_SHORTEST_ID)
			continue;
		struct psym_error *err = remove_id(cache, &id);
		if (err)
			return err;
		if (!psym_remove_tree(entry))
			return psym_error_system(errno, "%s", entry);
	}
	return NULL;
}

// As realpath(), but the file itself may be gone.
static char *real_path_of_gone(const char *path)
{
	char *real = realpath(path, NULL);
	if (real)
		return real;
	AUTO_FREE char *folder = psym_format("%.*s.", (int)(base_name(path) - path), path);
	AUTO_FREE char *real_folder = folder && *path != '[' ? realpath(folder, NULL) : NULL;
	return real_folder ? psym_format("%s/%s", real_folder, base_name(path)) : strdup(path);
}

struct psym_error *psym_cache_purge(const char *cache, const char *path)
{
	AUTO_FREE char *real = real_path_of_gone(path);
	AUTO_FREE char *folder = real ? psym_format("%s/%s", cache, real) : NULL;
	if (!folder)
		return psym_out_of_memory();
	return psym_path_stays_below(real + strspn(real, "/")) ? purge_entries(cache, folder, "*") :
								 NULL;
}

bool psym_cache_has(const char *cache, const struct psym_build_id *id)
{
	static const char *const names[] = { "/elf", "/vdso", "/debug", "" };
	AUTO_FREE char *link = psym_cache_link(cache, id);
	if (!link)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (holds(link, names[i], id, PSYM_STRIPPED))
			return true;
	AUTO_FREE char *entry = linked_entry(link, id);
	AUTO_FREE char *kallsyms = psym_format("%s/kallsyms", link);
	struct stat status;
	return (kallsyms && access(kallsyms, R_OK) == 0) ||
	       (entry && starts_with(entry, "/" PSYM_CACHE_KALLSYMS) && !stat(link, &status) &&
		S_ISREG(status.st_mode));
}

void psym_cache_each(const char *cache,
		     void (*visit)(void *context, const struct psym_build_id *id, const char *path),
		     void *context)
{
	AUTO_GLOB links = { 0 };
	psym_glob_below(cache, ".build-id/[0-9a-f][0-9a-f]/*", &links);
	for (size_t i = 0; i < links.gl_pathc; i++) {
		const char *link = links.gl_pathv[i], *rest = base_name(link);
		AUTO_FREE char *text = psym_format("%.2s%s", rest - strlen("xx/"), rest);
		struct psym_build_id id;
		AUTO_FREE char *entry =
			text && psym_build_id_parse(text, &id) ? linked_entry(link, &id) : NULL;
		if (!entry)
			continue;
		*strrchr(entry, '/') = '\0';
		visit(context, &id, entry + starts_with(entry, "/["));
	}
}

struct purge {
	const char *cache;
	struct psym_error *err;
};

static void purge_one(void *context, const struct psym_build_id *id, const char *path)
{
	struct purge *purge = context;
	(void)path;
	if (!purge->err)
		purge->err = remove_id(purge->cache, id);
}

struct psym_error *psym_cache_purge_all(const char *cache)
{
	struct purge purge = { cache };
	psym_cache_each(cache, purge_one, &purge);
	struct psym_error *err = purge.err ? purge.err : psym_cache_purge(cache, PSYM_CACHE_JIT);
	return err ? err : psym_cache_purge(cache, PSYM_CACHE_KCORE);
}
