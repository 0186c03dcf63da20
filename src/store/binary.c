// The search for the file that was mapped.
#include <inttypes.h>

#include "store/folder.h"
#include "store/identity.h"
#include "store/search.h"

static struct psym_judgement judge_without_id(const struct psym_search *search,
					      const struct psym_elf *elf)
{
	const struct psym_origin *origin = &search->store->origin;
	const struct psym_identity *identity = search->identity;
	bool in_place = search->site != PSYM_SITE_ELSEWHERE;
	bool same_inode = in_place && psym_has_recorded_inode(identity, elf);
	const char *conflict = in_place ? psym_inode_conflict(origin, identity, elf) : NULL;
	if (!conflict && search->site == PSYM_SITE_PROCESS && !same_inode)
		conflict = "it may belong to a later process with the same pid";
	if (!conflict && !(same_inode && psym_host_of(origin) == PSYM_HOST_OWN))
		conflict = psym_contents_conflict(origin, identity, elf);
	if (conflict)
		return (struct psym_judgement){ PSYM_CONTRADICTED, conflict };
	return (struct psym_judgement){ PSYM_UNVERIFIED,
					same_inode ? "no build id was recorded; the inode matches" :
						     "no build id was recorded" };
}

static struct psym_judgement judge_binary(struct psym_search *search, const struct psym_elf *elf)
{
	if (psym_elf_lacks_its_code(elf))
		return (struct psym_judgement){ PSYM_ABSENT, "it holds only debug data" };
	if (!search->id.size)
		return judge_without_id(search, elf);
	if (psym_elf_is_cut_short(elf))
		return (struct psym_judgement){ PSYM_VERIFIED, "it is incomplete", true };
	return (struct psym_judgement){ PSYM_VERIFIED };
}

// A running process keeps its files, even those that have been removed.
static bool search_open_files(struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	if (identity->pid <= 0 || search->store->options.symfs)
		return false;
	search->long_shot = true;
	search->site = PSYM_SITE_PROCESS;
	bool over = psym_search_try(search, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
				    identity->pid, identity->map_start,
				    identity->map_start + identity->map_size) ||
		    psym_search_try(search, "/proc/%d/exe", identity->pid);
	search->site = PSYM_SITE_ELSEWHERE;
	search->long_shot = false;
	return over;
}

static bool search_by_id(struct psym_search *search, const char *name)
{
	if (!search->id.size)
		return false;
	search->long_shot = true;
	bool over = psym_search_id_links(search, "") || psym_search_trees(search, name);
	search->long_shot = false;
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
		(psym_has_recorded_inode(search->identity, elf) &&
		 !psym_inode_conflict(origin, search->identity, elf))) &&
	       !psym_contents_conflict(origin, search->identity, elf);
}

// Takes the one build of `path` in the cache that can have given the recorded map.
static bool search_cached_builds(struct psym_search *search, const char *cache, const char *path)
{
	AUTO_FREE char *folder = psym_format("%s%s", cache, path);
	if (!folder)
		return false;
	AUTO_GLOB entries = { 0 };
	psym_glob_below(folder, "*/elf", &entries);
	const char *match = NULL;
	for (size_t i = 0; i < entries.gl_pathc; i++) {
		const char *entry = entries.gl_pathv[i];
		CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
		psym_error_free(psym_elf_open(entry, NULL, &elf));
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

static bool search_caches_by_path(struct psym_search *search, const char *path)
{
	vector_for_each(cache, &search->store->caches)
		if (*path == '/' && !search->id.size && search_cached_builds(search, *cache, path))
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

static bool search_binary(struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	if (identity->pid != -1 && starts_with(identity->path, "[vdso"))
		return psym_search_caches(search, "vdso") || psym_search_vdso(search) ||
		       search_by_id(search, NULL);
	AUTO_FREE char *path = psym_path_undeleted(identity->path);
	if (!path || psym_search_caches(search, "elf") ||
	    (*path != '[' && search_by_path(search, path)))
		return true;
	if (identity->pid == -1)
		return psym_search_modules(search) || search_by_id(search, NULL);
	return psym_search_process_root(search, path, "") || search_open_files(search) ||
	       search_by_id(search, base_name(path));
}

const struct psym_elf *psym_store_binary(struct psym_store *store, struct psym_trail *trail,
					 const struct psym_identity *identity)
{
	struct psym_search search = { store,
				      trail,
				      PSYM_ROLE_BINARY,
				      .identity = identity,
				      .id = identity->build_id,
				      .judge = judge_binary };
	if (psym_search_begin_object(&search))
		search_binary(&search);
	return psym_search_end(&search)->elf;
}
