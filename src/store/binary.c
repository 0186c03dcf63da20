// The search for the file that was mapped.
#include <inttypes.h>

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

static bool search_binary(struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	if (identity->pid != -1 && starts_with(identity->path, "[vdso"))
		return psym_search_caches(search, "vdso") || psym_search_vdso(search) ||
		       search_by_id(search, NULL);
	AUTO_FREE char *path = psym_path_undeleted(identity->path);
	if (!path || psym_search_caches(search, "elf") ||
	    (*path != '[' && psym_search_roots(search, path, "")))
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
