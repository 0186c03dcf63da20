// The searches for an object's debug data and sources.
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>

#include "base/cursor.h"
#include "base/path.h"
#include "store/search/header_id.h"
#include "store/search/search.h"

struct debug_link {
	const char *name; // NULL if there is none
	uint32_t crc;
};

static struct debug_link debug_link_of(const struct psym_elf *binary)
{
	if (!binary)
		return (struct debug_link){ 0 };
	struct psym_cursor cur =
		cursor_of(psym_elf_section_data(binary, psym_elf_section(binary, ".gnu_debuglink")),
			  binary->swap);
	const char *name = cursor_string(&cur);
	cursor_skip(&cur, -(strlen(name) + 1) & 3);
	uint32_t crc = cursor_u32(&cur);
	return (struct debug_link){ cur.failed || !*name ? NULL : name, crc };
}

static struct psym_judgement judge_debug_file(struct psym_search *search,
					      const struct psym_elf *elf)
{
	const struct psym_elf *binary = search->owner;
	if (!search->id.size &&
	    libdeflate_crc32(0, elf->bytes.data, elf->bytes.size) != debug_link_of(binary).crc)
		return (struct psym_judgement){ PSYM_CONTRADICTED,
						"its checksum is not that of the debug link" };
	if (binary && binary->type != ET_REL && !psym_elf_same_text(binary, elf))
		return (struct psym_judgement){ PSYM_CONTRADICTED,
						"it has the build id, but describes other code" };
	enum psym_richness richness = psym_elf_richness(elf);
	if (richness == PSYM_HAS_DWARF)
		return (struct psym_judgement){ PSYM_VERIFIED };
	if (richness == PSYM_HAS_SYMBOLS &&
	    !(binary && psym_elf_section_of_type(binary, SHT_SYMTAB)))
		return (struct psym_judgement){ PSYM_VERIFIED, "it has symbols but no DWARF",
						true };
	return (struct psym_judgement){ PSYM_ABSENT, "it has no debug data" };
}

// Under each root, and then in the process's own.
static bool search_everywhere(struct psym_search *search, const char *prefix, const char *folder,
			      const char *name)
{
	const char *path = psym_search_format(search, "%s%s%s", prefix, folder, name);
	return psym_search_roots(search, path, "") || psym_search_process_root(search, path, "");
}

// With its final slash; "" if `path` has none.
static const char *folder_of(struct psym_search *search, const char *path)
{
	return psym_search_format(search, "%.*s", (int)(base_name(path) - path), path);
}

// NULL if there is no such file.
static const char *real_path(struct psym_search *search, const char *path)
{
	char real[PATH_MAX];
	if (realpath(path, real))
		return psym_search_format(search, "%s", real);
	if (errno == ENOMEM)
		psym_note_out_of_memory(search->store->diag);
	return NULL;
}

static bool search_beside(struct psym_search *search, const struct psym_elf *elf, const char *name)
{
	return psym_search_try(search, "%.*s%s", (int)(base_name(elf->path) - elf->path), elf->path,
			       name);
}

// The places where gdb looks.
static bool search_debug_link(struct psym_search *search, const char *path)
{
	const char *name = debug_link_of(search->owner).name;
	if (!name)
		return false;
	const char *folder = folder_of(search, path);
	const char *hidden = psym_search_format(search, ".debug/%s", name);
	// A link may have the program's own name, and then means a file in another folder.
	return (*folder && strcmp(name, base_name(path)) != 0 &&
		search_everywhere(search, "", folder, name)) ||
	       (*folder && search_everywhere(search, "", folder, hidden)) ||
	       (*folder == '/' && search_everywhere(search, PSYM_DEBUG_FOLDER, folder, name)) ||
	       (!*folder && (search_beside(search, search->owner, name) ||
			     search_beside(search, search->owner, hidden)));
}

// Another copy of the binary may not have been stripped.
static bool search_other_copies(struct psym_search *search, const char *path)
{
	const char *mirrored = psym_search_format(search, PSYM_DEBUG_FOLDER "%s", path);
	if (psym_search_caches(search, "elf"))
		return true;
	if (*path == '/' &&
	    (psym_search_roots(search, mirrored, ".debug") ||
	     psym_search_roots(search, mirrored, "") || psym_search_roots(search, path, ".debug") ||
	     psym_search_roots(search, path, "")))
		return true;
	return search->identity->pid == -1 && psym_search_modules(search);
}

static bool search_debug_file(struct psym_search *search)
{
	const char *path = psym_search_undeleted(search, search->identity->path);
	if (psym_search_caches(search, "debug") || psym_search_id_links(search, ".debug") ||
	    search_debug_link(search, path))
		return true;
	const char *link = debug_link_of(search->owner).name;
	search->speculative = true;
	bool over = search->id.size ?
			    search_other_copies(search, path) ||
				    psym_search_trees(search, link ? link : base_name(path)) :
			    link && psym_search_trees(search, link);
	search->speculative = false;
	return over || psym_search_servers(search, PSYM_DOWNLOAD_DEBUG, NULL);
}

// Whether the search for the binary has shown that the recorded id is of another file.
static bool was_replaced(struct psym_search_log *search_log, const struct psym_identity *identity)
{
	const char *detail =
		psym_search_log_find(search_log, PSYM_ROLE_BINARY, identity->path).detail;
	return detail && strcmp(detail, PSYM_REPLACED_WHILE_RECORDING) == 0;
}

const struct psym_elf *psym_store_debug_file(struct psym_store *store,
					     struct psym_search_log *search_log,
					     const struct psym_identity *identity,
					     const struct psym_elf *binary)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_DEBUG);
	search.identity = identity;
	search.owner = binary;
	search.id = binary ? binary->build_id : identity->build_id;
	search.judge = judge_debug_file;
	if (binary)
		search.whole_id = psym_elf_whole_id(binary);
	else if (was_replaced(search_log, identity))
		return NULL;
	if (psym_search_begin_object(&search))
		search_debug_file(&search);
	return psym_search_end(&search)->elf;
}

static bool search_dwo(struct psym_search *search, const char *comp_dir, const char *name)
{
	const char *path = *name == '/' || !*comp_dir ?
				   name :
				   psym_search_format(search, "%s/%s", comp_dir, name);
	const char *folder = folder_of(search, search->identity->path);
	if (search_everywhere(search, "", "", path))
		return true;
	// The build may have moved, or have been made with relative paths.
	return (*name != '/' && search_everywhere(search, "", folder, name)) ||
	       search_everywhere(search, "", folder, base_name(name)) ||
	       search_beside(search, search->owner, base_name(name)) ||
	       psym_search_trees(search, base_name(name));
}

const struct psym_elf *psym_store_dwo(struct psym_store *store, struct psym_search_log *search_log,
				      const struct psym_identity *identity,
				      const struct psym_elf *debug, const char *comp_dir,
				      const char *name)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_DWO);
	search.identity = identity;
	search.owner = debug;
	comp_dir = comp_dir ? comp_dir : "";
	if (psym_search_begin(&search, psym_search_format(&search, "%s %s %s", identity->path,
							  comp_dir, name)))
		search_dwo(&search, comp_dir, name);
	return psym_search_end(&search)->elf;
}

static bool search_dwp(struct psym_search *search)
{
	const char *path = psym_search_undeleted(search, search->identity->path);
	const char *name = psym_search_format(search, "%s.dwp", base_name(path));
	return search_everywhere(search, "", path, ".dwp") ||
	       psym_search_try(search, "%s.dwp", search->owner->path) ||
	       search_beside(search, search->owner, name) ||
	       (*path == '/' && search_everywhere(search, PSYM_DEBUG_FOLDER, path, ".dwp")) ||
	       psym_search_trees(search, name);
}

const struct psym_elf *psym_store_dwp(struct psym_store *store, struct psym_search_log *search_log,
				      const struct psym_identity *identity,
				      const struct psym_elf *debug)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_DWP);
	search.identity = identity;
	search.owner = debug;
	if (psym_search_begin_object(&search))
		search_dwp(&search);
	return psym_search_end(&search)->elf;
}

// A relative path starts from where the file that holds it really is, not from a link to that.
static bool search_relative_to(struct psym_search *search, const char *file, const char *path)
{
	const char *real = real_path(search, file);
	return real && psym_search_try(search, "%s%s", folder_of(search, real), path);
}

// A copy in the cache is far from its neighbours, but the entry's path, PATH/ID/elf, tells them.
static bool search_from_cached_path(struct psym_search *search, const char *path)
{
	const char *real = real_path(search, search->owner->path);
	vector_for_each(cache, &search->store->caches) {
		const char *root = real_path(search, *cache);
		if (!real || !root || !starts_with(real, root))
			continue;
		const char *original = real + strlen(root), *end = original + strlen(original);
		for (int i = 0; i < 3 && end; i++)
			end = memrchr(original, '/', (size_t)(end - original));
		int length = end ? (int)(end - original) : 0;
		return search_everywhere(
			search, psym_search_format(search, "%.*s", length, original), "/", path);
	}
	return false;
}

static bool search_supplement(struct psym_search *search, const char *path)
{
	if (*path == '/' ? psym_search_roots(search, path, "") :
			   search_relative_to(search, search->owner->path, path) ||
				   search_from_cached_path(search, path))
		return true;
	return psym_search_id_links(search, ".debug") || psym_search_caches(search, "debug") ||
	       psym_search_caches(search, "elf") || psym_search_trees(search, base_name(path)) ||
	       psym_search_servers(search, PSYM_DOWNLOAD_DEBUG, NULL);
}

const struct psym_elf *psym_store_supplement(struct psym_store *store,
					     struct psym_search_log *search_log,
					     const struct psym_elf *debug, const char *path,
					     const struct psym_build_id *id)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_SUPPLEMENT);
	search.owner = debug;
	if (id)
		search.id = *id;
	char text[PSYM_BUILD_ID_TEXT];
	if (psym_search_begin(&search,
			      psym_search_format(&search, "%s %s",
						 psym_build_id_format(&search.id, text), path)))
		search_supplement(&search, path);
	return psym_search_end(&search)->elf;
}

// Such debug data is another's word, and must not lead to the files of this machine.
static bool came_in_perf_archive(const struct psym_search *search)
{
	const char *folder = search->store->perf_archive.folder;
	const char *path = psym_search_log_used_path(search->search_log, PSYM_ROLE_DEBUG);
	if (!path)
		path = psym_search_log_used_path(search->search_log, PSYM_ROLE_BINARY);
	return folder && path && psym_path_lies_in(path, folder);
}

static bool search_source(struct psym_search *search, const char *path, const char *source_dir)
{
	// A system header is not in the project, though a file of the same name may be.
	if (starts_with(path, "/usr/include/") || starts_with(path, "/usr/lib/"))
		source_dir = NULL;
	// The folder may stand for any of those that the file was in; the longest match is best.
	for (const char *tail = path; source_dir && tail; tail = strchr(tail, '/')) {
		tail += strspn(tail, "/");
		if (psym_search_below(search, source_dir, tail, ""))
			return true;
	}
	bool confined = came_in_perf_archive(search);
	if (((!confined || search->store->options.symfs) && psym_search_roots(search, path, "")) ||
	    (!confined && psym_search_try(search, "%s", path)))
		return true;
	const struct psym_elf *elf = psym_search_log_object_file(search->search_log);
	if (elf)
		search->whole_id = psym_elf_whole_id(elf);
	search->any_name = true; // a download is none of this machine's files
	return *path == '/' && psym_search_servers(search, PSYM_DOWNLOAD_SOURCE, path);
}

const struct psym_file *psym_store_source(struct psym_store *store,
					  struct psym_search_log *search_log, const char *path,
					  const char *source_dir)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_SOURCE);
	search.named = source_dir;
	search.any_name = store->options.force;
	if (psym_search_begin(&search, path))
		search_source(&search, path, source_dir);
	return psym_search_end(&search)->file;
}

const struct psym_file *psym_store_source_at(struct psym_store *store,
					     struct psym_search_log *search_log, const char *path,
					     const char *folder)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_SOURCE);
	search.named = folder;
	search.any_name = store->options.force;
	if (psym_search_begin(&search, path) && psym_path_lies_in(path, folder))
		psym_search_try_path(&search, path);
	return psym_search_end(&search)->file;
}
