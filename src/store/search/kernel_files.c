// The search for vmlinux, kallsyms and kcore.
#include <sys/utsname.h>

#include "store/cache/cache.h"
#include "store/folder.h"
#include "store/search/search.h"

struct kernel_search {
	struct psym_search search;
	bool (*accept)(void *context, const struct psym_kernel_candidate *candidate);
	void *context;
	enum psym_kernel_source source; // of the candidates that follow
};

static bool offer(struct kernel_search *kernel, struct psym_kernel_candidate candidate)
{
	candidate.source = kernel->source;
	const char *original =
		psym_unpacked_archive_original(&kernel->search.store->input, candidate.path);
	psym_search_add_step(&kernel->search, &(struct psym_step){
						      .path = original ? original : candidate.path,
						      .offered = true,
						      .source = candidate.source,
						      .build_verified = candidate.build_verified,
						      .kallsyms = candidate.kallsyms,
						      .module_list = candidate.module_list,
					      });
	return kernel->accept(kernel->context, &candidate);
}

static bool replay_step(struct kernel_search *kernel, const struct psym_step *step)
{
	struct psym_search *search = &kernel->search;
	AUTO_FREE char *copy =
		step->offered && is_worth_packing(search->role, step->verdict) ?
			psym_unpacked_archive_locate(&search->store->input, step->path) :
			NULL;
	if (!copy) {
		if (!step->offered || step->verdict != PSYM_ABSENT)
			psym_search_note(search, step->path,
					 verdict_is_usable(step->verdict) ? PSYM_ABSENT :
									    step->verdict,
					 step->detail);
		return false;
	}
	AUTO_FREE char *kallsyms =
		psym_unpacked_archive_locate(&search->store->input, step->kallsyms);
	AUTO_FREE char *modules =
		psym_unpacked_archive_locate(&search->store->input, step->module_list);
	psym_search_add_step(search, step);
	return kernel->accept(kernel->context, &(struct psym_kernel_candidate){
						       copy, step->source, step->build_verified,
						       kallsyms, modules });
}

static bool replay(struct kernel_search *kernel)
{
	struct psym_search *search = &kernel->search;
	const struct psym_search_result *packed = psym_search_log_recall(
		&search->store->input.manifest.searches, search->role, search->result->query);
	for (size_t i = 0; packed && i < packed->steps.count; i++)
		if (replay_step(kernel, &packed->steps.data[i]))
			return true;
	return false;
}

static bool offer_vmlinux(struct psym_search *search, const struct psym_elf *elf)
{
	if (!psym_machine_runs(search->store->origin.machine, elf->machine)) {
		psym_search_note(search, elf->path, PSYM_CONTRADICTED,
				 "it is for another architecture");
		return false;
	}
	return offer(container_of(search, struct kernel_search, search),
		     (struct psym_kernel_candidate){ elf->path,
						     .build_verified = search->id.size });
}

static bool search_named_vmlinux(struct kernel_search *kernel, const char *path)
{
	struct psym_search *search = &kernel->search;
	struct psym_store *store = search->store;
	kernel->source = PSYM_SOURCE_NAMED;
	if (psym_search_try(search, "%s", path) ||
	    (store->options.symfs && psym_search_try(search, "%s/%s", store->root, path)))
		return true;
	const struct psym_step *refusal = NULL;
	vector_for_each(step, &search->result->steps) {
		if (step->offered)
			return false;
		if (!refusal || step->verdict > refusal->verdict)
			refusal = step;
	}
	if (refusal)
		psym_warn(store->diag, "%s is not used: %s", refusal->path,
			  refusal->detail ? refusal->detail : "there is no such file");
	return false;
}

static bool search_usual_vmlinux(struct psym_search *search, const char *release)
{
	static const struct {
		const char *before, *after;
	} places[] = {
		{ PSYM_DEBUG_FOLDER "/boot/vmlinux-", "" },
		{ PSYM_DEBUG_FOLDER "/lib/modules/", "/vmlinux" },
		{ PSYM_DEBUG_FOLDER "/boot/vmlinux-", ".debug" },
		{ "/lib/modules/", "/build/vmlinux" },
		{ "/boot/vmlinux-", "" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		const char *path = psym_search_format(search, "%s%s", places[i].before, release);
		if (psym_search_roots(search, path, places[i].after))
			return true;
	}
	return false;
}

static bool search_vmlinux(struct kernel_search *kernel)
{
	struct psym_search *search = &kernel->search;
	struct psym_store *store = search->store;
	if (store->options.ignore_vmlinux)
		return false;
	search->inspect = offer_vmlinux;
	search->named = store->options.vmlinux;
	if ((search->named && search_named_vmlinux(kernel, search->named)) || replay(kernel))
		return true;
	kernel->source = PSYM_SOURCE_CACHE;
	if (psym_search_caches(search, "debug") || psym_search_caches(search, "elf") ||
	    psym_search_id_links(search, ".debug"))
		return true;
	kernel->source = PSYM_SOURCE_PATH;
	if (store->origin.os_release && search_usual_vmlinux(search, store->origin.os_release))
		return true;
	// Only a build id makes a file in any other place worth trusting.
	if (!search->id.size)
		return false;
	kernel->source = PSYM_SOURCE_CACHE;
	search->speculative = true;
	bool over = psym_search_try(search, "vmlinux") ||
		    psym_search_roots(search, "/boot/vmlinux", "") ||
		    psym_search_trees(search, "vmlinux");
	search->speculative = false;
	return over || psym_search_servers(search, PSYM_DOWNLOAD_DEBUG, NULL);
}

static bool exists(const char *path)
{
	struct stat status;
	return path && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static bool offer_existing(struct kernel_search *kernel, struct psym_kernel_candidate candidate)
{
	if (exists(candidate.path))
		return offer(kernel, candidate);
	if (candidate.path)
		psym_search_note(&kernel->search, candidate.path, PSYM_ABSENT, NULL);
	return false;
}

// FOLDER/NAME, or NULL if that is a link in a recording's folder, which may come from anyone.
static char *member_of(const struct kernel_search *kernel, const char *folder, const char *name)
{
	const struct psym_diag *diag = kernel->search.store->diag;
	AUTO_FREE char *path = psym_format("%s/%s", folder, name);
	struct stat status;
	if (!path)
		psym_note_out_of_memory(diag);
	else if (kernel->source != PSYM_SOURCE_RECORDING || lstat(path, &status) ||
		 !S_ISLNK(status.st_mode))
		return take_ptr(path);
	else
		psym_warn(diag, "%s: a link, which is not followed", path);
	return NULL;
}

// A folder with kcore, kallsyms and modules in it, like /proc.
static bool offer_folder(struct kernel_search *kernel, const char *folder, bool build_verified)
{
	AUTO_FREE char *kcore = member_of(kernel, folder, "kcore");
	AUTO_FREE char *kallsyms = member_of(kernel, folder, "kallsyms");
	AUTO_FREE char *modules = member_of(kernel, folder, "modules");
	return offer_existing(kernel,
			      (struct psym_kernel_candidate){
				      kernel->search.role == PSYM_ROLE_KCORE ? kcore : kallsyms,
				      .build_verified = build_verified,
				      .kallsyms = exists(kallsyms) ? kallsyms : NULL,
				      .module_list = exists(modules) ? modules : NULL,
			      });
}

static bool search_cached_kallsyms(struct kernel_search *kernel, const char *cache, const char *id)
{
	const char *entry =
		psym_search_format(&kernel->search, "%s/" PSYM_CACHE_KALLSYMS "/%s", cache, id);
	const char *inside = psym_search_format(&kernel->search, "%s/kallsyms", entry);
	const char *linked = psym_search_format(&kernel->search, "%s/.build-id/%.2s/%s/kallsyms",
						cache, id, id + 2);
	const char *path = exists(entry)		     ? entry :
			   !exists(inside) && exists(linked) ? linked :
							       inside;
	return offer_existing(kernel, (struct psym_kernel_candidate){ path, .build_verified = true,
								      .kallsyms = path });
}

// Without a recorded build id, any of them may turn out to fit the recorded addresses.
static bool search_every_kallsyms(struct kernel_search *kernel, const char *cache)
{
	AUTO_GLOB entries = { 0 };
	psym_search_glob(&kernel->search, cache, "\\[kernel.kallsyms\\]/*", &entries);
	for (size_t i = 0; i < entries.gl_pathc; i++) {
		const char *inside =
			psym_search_format(&kernel->search, "%s/kallsyms", entries.gl_pathv[i]);
		const char *path = exists(inside) ? inside : entries.gl_pathv[i];
		if (exists(path) &&
		    offer(kernel, (struct psym_kernel_candidate){ path, .kallsyms = path }))
			return true;
	}
	return false;
}

static bool search_cache(struct kernel_search *kernel, const char *cache)
{
	if (!kernel->search.id.size)
		return kernel->search.role == PSYM_ROLE_KALLSYMS &&
		       search_every_kallsyms(kernel, cache);
	char id[PSYM_BUILD_ID_TEXT];
	psym_build_id_format(&kernel->search.id, id);
	const char *pattern = psym_search_format(&kernel->search, "\\[kernel.kcore\\]/%s/*", id);
	AUTO_GLOB copies = { 0 };
	psym_search_glob(&kernel->search, cache, pattern, &copies);
	// They are named by their dates, and the newest is likeliest to be of the recorded boot.
	for (size_t i = copies.gl_pathc; i--;)
		if (offer_folder(kernel, copies.gl_pathv[i], true))
			return true;
	return kernel->search.role == PSYM_ROLE_KALLSYMS &&
	       search_cached_kallsyms(kernel, cache, id);
}

static bool search_running(struct kernel_search *kernel)
{
	struct psym_search *search = &kernel->search;
	const struct psym_origin *origin = &search->store->origin;
	struct psym_build_id running = psym_host_kernel_id();
	bool verified = origin->live || build_id_equal(&search->id, &running);
	struct utsname own;
	bool other = (search->id.size && running.size) ||
		     (origin->os_release && !uname(&own) &&
		      strcmp(origin->os_release, own.release) != 0);
	kernel->source = PSYM_SOURCE_RUNNING;
	if (verified || !other)
		return offer_folder(kernel, "/proc", verified);
	psym_search_note(search, search->role == PSYM_ROLE_KCORE ? "/proc/kcore" : "/proc/kallsyms",
			 PSYM_ABSENT, "the running kernel is not the recorded one");
	return false;
}

static bool search_kallsyms_or_kcore(struct kernel_search *kernel)
{
	struct psym_search *search = &kernel->search;
	struct psym_store *store = search->store;
	const char *named = search->role == PSYM_ROLE_KALLSYMS ? store->options.kallsyms : NULL;
	kernel->source = PSYM_SOURCE_NAMED;
	if (named && offer(kernel, (struct psym_kernel_candidate){ named, .kallsyms = named }))
		return true;
	if (replay(kernel))
		return true;
	kernel->source = PSYM_SOURCE_RECORDING;
	bool replayed = psym_search_log_recall(&store->input.manifest.searches, search->role,
					       search->result->query);
	if (store->origin.kcore_dir && !replayed &&
	    offer_folder(kernel, store->origin.kcore_dir, true))
		return true;
	kernel->source = PSYM_SOURCE_CACHE;
	vector_for_each(cache, &store->caches)
		if (!store->origin.live && search_cache(kernel, *cache))
			return true;
	return !store_is_sealed(store) && search_running(kernel);
}

bool psym_store_kernel_files(struct psym_store *store, struct psym_search_log *search_log,
			     enum psym_role role, const struct psym_build_id *id,
			     bool (*accept)(void *context, const struct psym_kernel_candidate *),
			     void *context)
{
	struct psym_search_result *result = psym_search_result_create(role, PSYM_KERNEL_QUERY);
	if (!result) {
		psym_note_out_of_memory(store->diag);
		return false;
	}
	struct kernel_search kernel = { .search = search_for(store, search_log, role),
					.accept = accept,
					.context = context };
	kernel.search.id = *id;
	kernel.search.result = result;
	if (store->origin.live && !id->size)
		kernel.search.id = psym_host_kernel_id();
	bool accepted = role == PSYM_ROLE_BINARY ? search_vmlinux(&kernel) :
						   search_kallsyms_or_kcore(&kernel);
	vector_for_each(step, &result->steps)
		if (!step->offered)
			psym_search_log_add(search_log, role, step->path, step->verdict,
					    step->detail);
	psym_search_log_keep_longest(search_log, result);
	psym_arena_free(&kernel.search.scratch);
	return accepted;
}

static bool search_module_symbols(struct kernel_search *kernel, const char *id)
{
	kernel->source = PSYM_SOURCE_CACHE;
	vector_for_each(cache, &kernel->search.store->caches)
		if (psym_cache_has_kallsyms(*cache, PSYM_CACHE_MODULE, &kernel->search.id) &&
		    offer_folder(kernel,
				 psym_search_format(&kernel->search, "%s/" PSYM_CACHE_MODULE "/%s",
						    *cache, id),
				 true))
			return true;
	return false;
}

bool psym_store_module_symbols(struct psym_store *store, struct psym_search_log *search_log,
			       const struct psym_build_id *id,
			       bool (*accept)(void *context, const struct psym_kernel_candidate *),
			       void *context)
{
	char text[PSYM_BUILD_ID_TEXT];
	struct kernel_search kernel = { search_for(store, search_log, PSYM_ROLE_KALLSYMS), accept,
					context };
	kernel.search.id = *id;
	kernel.search.result =
		psym_search_result_create(PSYM_ROLE_KALLSYMS, psym_build_id_format(id, text));
	if (!kernel.search.result) {
		psym_note_out_of_memory(store->diag);
		return false;
	}
	bool accepted = id->size && (replay(&kernel) || search_module_symbols(&kernel, text));
	if (accepted)
		psym_search_log_keep_longest(search_log, kernel.search.result);
	else
		psym_search_result_destroy(kernel.search.result);
	psym_arena_free(&kernel.search.scratch);
	return accepted;
}
