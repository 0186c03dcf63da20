// The search for the file that was mapped.
#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"
#include "elf/zip.h"
#include "perfdata/format/extensions.h"
#include "store/folder.h"
#include "store/search/header_id.h"
#include "store/search/identity.h"
#include "store/search/search.h"

// The first cache is the user's own, unless --buildid-dir has named it or an archive dropped it.
static bool is_named_cache(const struct psym_store *store, size_t index)
{
	return index || store->options.buildid_dir || store->input.recording;
}

// Whether the user has said to look where `path` is.
static bool is_in_named_place(const struct psym_store *store, const char *path)
{
	if (store->options.symfs && (!*store->root || psym_path_lies_in(path, store->root)))
		return true;
	vector_for_each(tree, &store->trees)
		if (!*tree->root || psym_path_lies_in(path, tree->root))
			return true;
	for (size_t i = 0; i < store->caches.count; i++)
		if (is_named_cache(store, i) && psym_path_lies_in(path, store->caches.data[i]))
			return true;
	return false;
}

// Why a file that no build id vouches for is not used, or NULL.
static const char *conflict_without_id(const struct psym_search *search, const struct psym_elf *elf,
				       bool same_inode)
{
	const struct psym_origin *origin = &search->store->origin;
	const struct psym_identity *identity = search->identity;
	if (!same_inode && build_id_equal(&identity->build_id, &elf->build_id))
		return PSYM_REPLACED_WHILE_RECORDING;
	const char *conflict = search->location != PSYM_LOCATION_ELSEWHERE ?
				       psym_inode_conflict(origin, identity, elf) :
				       NULL;
	if (conflict)
		return conflict;
	if (search->location == PSYM_LOCATION_PROCESS && !same_inode)
		return "it may belong to a later process with the same pid";
	if (!(same_inode && psym_host_of(origin) == PSYM_HOST_OWN) &&
	    (conflict = psym_contents_conflict(origin, identity, elf)))
		return conflict;
	if (psym_recorded_elsewhere(origin, identity, elf) &&
	    !is_in_named_place(search->store, elf->path))
		return search->location == PSYM_LOCATION_RECORDED || identity->pid == -1 ?
			       "the recording is from another host, and has no build id for it (--symfs / uses it anyway)" :
			       "the recording is from another host, and has no build id for it (--buildid-dir with this cache uses it anyway)";
	return NULL;
}

static struct psym_judgement judge_without_id(const struct psym_search *search,
					      const struct psym_elf *elf)
{
	bool same_inode = search->location != PSYM_LOCATION_ELSEWHERE &&
			  psym_match_inode(&search->store->origin, search->identity, elf) ==
				  PSYM_INODE_SAME;
	const char *conflict = conflict_without_id(search, elf, same_inode);
	if (conflict)
		return (struct psym_judgement){ PSYM_CONTRADICTED, conflict };
	return (struct psym_judgement){ PSYM_UNVERIFIED,
					same_inode ? "no build id was recorded; the inode matches" :
						     "no build id was recorded" };
}

static struct psym_judgement judge_by_contents(const struct psym_search *search,
					       const struct psym_elf *elf)
{
	struct psym_build_id id = psym_content_id(elf->file.bytes);
	psym_file_release(&elf->file, elf->file.bytes);
	if (build_id_equal(&id, &search->identity->content_id))
		return (struct psym_judgement){ PSYM_VERIFIED, "by its size and checksums" };
	return (struct psym_judgement){ PSYM_CONTRADICTED,
					"its contents are not those that were recorded" };
}

static struct psym_judgement judge_binary(struct psym_search *search, const struct psym_elf *elf)
{
	if (psym_elf_lacks_its_code(elf))
		return (struct psym_judgement){ PSYM_ABSENT, "it holds only debug data" };
	if (search->identity->content_id.size)
		return judge_by_contents(search, elf);
	if (!search->id.size)
		return judge_without_id(search, elf);
	const char *conflict = psym_layout_conflict(search->identity, elf);
	if (conflict)
		return (struct psym_judgement){ PSYM_CONTRADICTED, conflict };
	if (psym_elf_is_cut_short(elf))
		return (struct psym_judgement){ PSYM_VERIFIED, "it is incomplete", true };
	// Files of one id can differ. One that was cached earlier is likelier to be what ran.
	if (search->location == PSYM_LOCATION_RECORDED &&
	    (psym_recorded_elsewhere(&search->store->origin, search->identity, elf) ||
	     psym_inode_conflict(&search->store->origin, search->identity, elf)))
		return (struct psym_judgement){ PSYM_VERIFIED, NULL, true };
	return (struct psym_judgement){ PSYM_VERIFIED };
}

// A running process keeps its files, even those that have been removed.
static bool search_open_files(struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	if (identity->pid <= 0 || search->store->options.symfs)
		return false;
	search->speculative = true;
	search->location = PSYM_LOCATION_PROCESS;
	bool over = psym_search_try(search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
				    identity->pid, identity->map_start,
				    identity->map_start + identity->map_size) ||
		    psym_search_try(search, "/proc/%d/exe", identity->pid);
	search->location = PSYM_LOCATION_ELSEWHERE;
	search->speculative = false;
	return over;
}

static bool search_by_id(struct psym_search *search, const char *name)
{
	if (!search->id.size)
		return false;
	search->speculative = true;
	bool over = psym_search_id_links(search, "") || psym_search_trees(search, name);
	search->speculative = false;
	return over || psym_search_servers(search, PSYM_DOWNLOAD_BINARY, NULL);
}

// On its own host a cached file must be a link to the inode that ran: a copy may be of any older
// build.
static bool may_have_run(const struct psym_search *search, const struct psym_elf *elf,
			 const char *entry)
{
	const struct psym_origin *origin = &search->store->origin;
	char id[PSYM_BUILD_ID_TEXT];
	return elf->build_id.size && strstr(entry, psym_build_id_format(&elf->build_id, id)) &&
	       !psym_elf_lacks_its_code(elf) &&
	       (psym_host_of(origin) == PSYM_HOST_OTHER ||
		(psym_match_inode(origin, search->identity, elf) == PSYM_INODE_SAME &&
		 !psym_inode_conflict(origin, search->identity, elf))) &&
	       !psym_contents_conflict(origin, search->identity, elf);
}

// Takes the one build of `path` in the cache that can have given the recorded map.
static bool search_cached_builds(struct psym_search *search, const char *cache, const char *path)
{
	const char *folder = psym_search_format(search, "%s%s", cache, path);
	AUTO_GLOB entries = { 0 };
	psym_search_glob(search, folder, "*/elf", &entries);
	const char *match = NULL;
	for (size_t i = 0; i < entries.gl_pathc; i++) {
		const char *entry = entries.gl_pathv[i];
		CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
		psym_ignore_error(search->store->diag, psym_elf_open(entry, NULL, &elf));
		if (!elf || !may_have_run(search, elf, entry))
			continue;
		if (match) {
			psym_search_note(search, folder, PSYM_ABSENT,
					 "several builds fit, and no build id was recorded");
			return false;
		}
		match = entry;
	}
	return match && psym_search_try(search, "%s", match);
}

static bool search_cache_by_path(struct psym_search *search, const char *cache, const char *path)
{
	if (!search->id.size)
		return search_cached_builds(search, cache, path);
	char id[PSYM_BUILD_ID_TEXT], entry[sizeof(id) + sizeof("//elf")];
	snprintf(entry, sizeof(entry), "/%s/elf", psym_build_id_format(&search->id, id));
	search->speculative = true;
	bool over = psym_search_below(search, cache, path, entry);
	search->speculative = false;
	return over;
}

static bool search_caches_by_path(struct psym_search *search, const char *path)
{
	vector_for_each(cache, &search->store->caches)
		if (*path == '/' && search_cache_by_path(search, *cache, path))
			return true;
	return false;
}

// On its own host, a file of the recorded name may as well be a later build.
static bool search_by_name_alone(struct psym_search *search, const char *path)
{
	if (search->id.size || psym_host_of(&search->store->origin) == PSYM_HOST_OWN)
		return false;
	vector_for_each(tree, &search->store->trees)
		if (psym_search_below(search, tree->root, base_name(path), ""))
			return true;
	return false;
}

// A cache that was named for another host's recording is likelier to be right than our own files.
static bool search_by_path(struct psym_search *search, const char *path)
{
	const struct psym_store *store = search->store;
	bool cache_first = store->options.buildid_dir && !store->options.symfs &&
			   psym_host_of(&store->origin) == PSYM_HOST_OTHER;
	return (cache_first && search_caches_by_path(search, path)) ||
	       psym_search_roots(search, path, "") ||
	       (!cache_first && search_caches_by_path(search, path));
}

// A file of the recorded id that was kept in case no likelier one is in a cache.
static bool has_whole_file(const struct psym_search *search)
{
	return search->result->elf && !psym_elf_is_cut_short(search->result->elf);
}

static bool search_caches_by_contents(struct psym_search *search)
{
	char id[PSYM_BUILD_ID_TEXT];
	if (!*psym_build_id_format(&search->identity->content_id, id))
		return false;
	vector_for_each(cache, &search->store->caches)
		if (psym_search_try(search, "%s/.build-id/%.2s/%s/elf", *cache, id, id + 2))
			return true;
	return false;
}

static bool search_binary(struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	if (identity->pid != -1 && starts_with(identity->path, "[vdso"))
		return psym_search_caches(search, "vdso") || psym_search_vdso(search) ||
		       search_by_id(search, NULL);
	if (search_caches_by_contents(search))
		return true;
	const char *path = psym_search_undeleted(search, search->identity->path);
	const char *member = strstr(path, PSYM_ZIP_SEPARATOR);
	if (member && psym_is_zip_name(path, (size_t)(member - path)))
		path = psym_search_format(search, "%.*s", (int)(member - path), path);
	// A cache has one link for each id, but there may be several files of that id.
	if ((*path != '[' && search_by_path(search, path)) || psym_search_caches(search, "elf") ||
	    has_whole_file(search))
		return true;
	if (identity->pid == -1)
		return psym_search_modules(search) || search_by_id(search, NULL);
	return psym_search_process_root(search, path, "") || search_open_files(search) ||
	       search_by_id(search, base_name(path)) || search_by_name_alone(search, path);
}

// An archive may have said so.
static bool is_noted_as_replaced(const struct psym_search *search)
{
	vector_for_each(step, &search->result->steps)
		if (step->detail && strcmp(step->detail, PSYM_REPLACED_WHILE_RECORDING) == 0)
			return true;
	return false;
}

const struct psym_elf *psym_store_binary(struct psym_store *store,
					 struct psym_search_log *search_log,
					 const struct psym_identity *identity)
{
	struct psym_search search = search_for(store, search_log, PSYM_ROLE_BINARY);
	search.identity = identity;
	search.id = identity->build_id;
	search.judge = judge_binary;
	if (!psym_search_begin_object(&search))
		return psym_search_end(&search)->elf;
	if (psym_id_is_of_successor(store, identity) || is_noted_as_replaced(&search)) {
		psym_search_note(&search, identity->path, PSYM_CONTRADICTED,
				 PSYM_REPLACED_WHILE_RECORDING);
		search.id = (struct psym_build_id){ 0 };
	}
	// A recorder reads its own copy, which nothing can write over.
	const struct psym_store_options *options = &store->options;
	bool kept = options->keep_file && options->keep_file(options->keep_context, identity, NULL);
	if (!kept || !psym_search_caches(&search, "elf"))
		search_binary(&search);
	const struct psym_elf *elf = psym_search_end(&search)->elf;
	if (options->keep_file && !kept && elf)
		options->keep_file(options->keep_context, identity, elf);
	return elf;
}
