// The kinds of place that several searches look in: caches, .build-id folders, roots, trees and
// debuginfod servers.
#include <errno.h>

#include "store/search/search.h"

bool psym_search_caches(struct psym_search *search, const char *name)
{
	char id[PSYM_BUILD_ID_TEXT];
	if (!*psym_build_id_format(&search->id, id))
		return false;
	vector_for_each(cache, &search->store->caches) {
		const char *entry =
			psym_search_format(search, "%s/.build-id/%.2s/%s", *cache, id, id + 2);
		struct stat status;
		// Before perf 4.8 an entry was the file itself.
		bool is_file = stat(entry, &status) == 0 && !S_ISDIR(status.st_mode);
		if (is_file ? psym_search_try_path(search, entry) :
			      psym_search_try(search, "%s/%s", entry, name))
			return true;
	}
	return false;
}

static struct psym_span whole_id_of(const struct psym_search *search)
{
	return search->whole_id.size ? search->whole_id :
				       (struct psym_span){ search->id.bytes, search->id.size };
}

// perf cuts an id after 20 bytes, and a file is filed under all of it.
static bool search_longer_ids(struct psym_search *search, const char *root, const char *folder,
			      const char *id, const char *suffix)
{
	const char *parent = psym_search_format(search, "%s%s/.build-id/%.2s", root, folder, id);
	const char *pattern = psym_search_format(search, "%s[0-9a-f]*%s", id + 2, suffix);
	AUTO_GLOB links = { 0 };
	psym_search_glob(search, parent, pattern, &links);
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (psym_search_try_path(search, links.gl_pathv[i]))
			return true;
	return false;
}

static bool search_links_by_prefix(struct psym_search *search, const char *id, const char *suffix)
{
	vector_for_each(tree, &search->store->trees)
		if (search_longer_ids(search, tree->root, "", id, suffix) ||
		    search_longer_ids(search, tree->root, PSYM_DEBUG_FOLDER, id, suffix))
			return true;
	return search_longer_ids(search, search->store->root, PSYM_DEBUG_FOLDER, id, suffix);
}

bool psym_search_id_links(struct psym_search *search, const char *suffix)
{
	if (!search->id.size)
		return false;
	AUTO_FREE char *id = psym_hex_string(whole_id_of(search));
	if (!id)
		return psym_search_out_of_memory(search);
	const char *link = psym_search_format(search, "/.build-id/%.2s/%s", id, id + 2);
	const char *installed = psym_search_format(search, PSYM_DEBUG_FOLDER "%s", link);
	vector_for_each(tree, &search->store->trees)
		if (psym_search_try(search, "%s%s%s", tree->root, link, suffix))
			return true;
	bool may_be_cut = !search->whole_id.size && search->id.size == PSYM_BUILD_ID_MAX;
	return psym_search_roots(search, installed, suffix) ||
	       psym_search_process_root(search, installed, suffix) ||
	       (may_be_cut && search_links_by_prefix(search, id, suffix));
}

bool psym_search_roots(struct psym_search *search, const char *path, const char *suffix)
{
	struct psym_store *store = search->store;
	search->location = store->options.symfs ? PSYM_LOCATION_ELSEWHERE : PSYM_LOCATION_RECORDED;
	bool over = (store->flat_root &&
		     psym_search_try(search, "%s/%s%s", store->root, base_name(path), suffix)) ||
		    psym_search_below(search, store->root, path, suffix);
	search->location = PSYM_LOCATION_ELSEWHERE;
	vector_for_each(tree, &store->trees)
		over = over || psym_search_below(search, tree->root, path, suffix);
	return over;
}

bool psym_search_process_root(struct psym_search *search, const char *path, const char *suffix)
{
	const struct psym_identity *identity = search->identity;
	if (!identity || identity->pid <= 0 || *path != '/' || search->store->options.symfs)
		return false;
	bool speculative = search->speculative;
	search->speculative = true;
	search->location = PSYM_LOCATION_PROCESS;
	bool over = psym_search_try(search, "/proc/%d/root%s%s", identity->pid, path, suffix);
	search->location = PSYM_LOCATION_ELSEWHERE;
	search->speculative = speculative;
	return over;
}

static bool search_tree_by_id(struct psym_search *search, struct psym_tree *tree)
{
	size_t steps = search->result->steps.count;
	if (psym_tree_by_id(tree, &search->id, psym_search_try_path, search))
		return true;
	if (steps == search->result->steps.count)
		psym_search_add_step(
			search, &(struct psym_step){ PSYM_ABSENT, *tree->root ? tree->root : "/",
						     "all of it was searched by build id" });
	return false;
}

bool psym_search_trees(struct psym_search *search, const char *name)
{
	vector_for_each(tree, &search->store->trees)
		if (name && psym_tree_by_name(tree, name, psym_search_try_path, search))
			return true;
	vector_for_each(tree, &search->store->trees)
		if (search->id.size && search_tree_by_id(search, tree))
			return true;
	return false;
}

bool psym_search_modules(struct psym_search *search)
{
	const char *recorded = base_name(search->identity->path);
	const char *name = *recorded == '[' ? psym_search_format(search, "%.*s.ko",
								 (int)strcspn(recorded + 1, "]"),
								 recorded + 1) :
					      recorded;
	vector_for_each(tree, &search->store->module_trees)
		if (psym_tree_by_name(tree, name, psym_search_try_path, search))
			return true;
	return psym_search_trees(search, name);
}

bool psym_search_servers(struct psym_search *search, enum psym_download what, const char *source)
{
	struct psym_store *store = search->store;
	if (store_is_sealed(store) || store->options.offline)
		return false;
	const char *name = search->identity ? search->identity->path :
			   search->owner    ? search->owner->path :
					      "the kernel";
	struct psym_download_request request = { what, whole_id_of(search),
						 source ? source : name };
	AUTO_FREE char *path = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		psym_debuginfod_find(&store->debuginfod, store->diag, &request, &path);
	if (err && err->code == PSYM_ERROR_MEMORY)
		psym_search_out_of_memory(search);
	if (err)
		psym_search_note(search, "debuginfod", PSYM_ABSENT,
				 err->errnum == ENOENT ? NULL : "the servers did not answer");
	return !err && path && psym_search_try_path(search, path);
}
