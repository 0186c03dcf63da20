#include "store/search/search.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/path.h"
#include "store/folder.h"
#include "store/search/recognize.h"

static char *format_list(const char *format, va_list arguments)
{
	char *text;
	return vasprintf(&text, format, arguments) < 0 ? NULL : text;
}

static bool run_out_of_memory(const struct psym_search *search)
{
	psym_note_out_of_memory(search->store->diag);
	return false;
}

const char *psym_search_format(struct psym_search *search, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	AUTO_FREE char *text = format_list(format, arguments);
	va_end(arguments);
	const char *kept = text ? psym_arena_string(&search->scratch, text) : NULL;
	if (!kept)
		run_out_of_memory(search);
	return kept ? kept : "";
}

const char *psym_search_recorded_path(struct psym_search *search)
{
	static const char mark[] = " (deleted)";
	const char *path = search->identity->path;
	size_t length = strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
	return psym_search_format(search, "%.*s", (int)length, path);
}

bool psym_search_add_step(struct psym_search *search, const struct psym_step *step)
{
	return psym_search_result_add(search->answer, step) || run_out_of_memory(search);
}

static bool lies_in(const char *path, const char *folder)
{
	return folder && psym_path_lies_in(path, folder);
}

// Beside an archive, only what the user has pointed to counts.
static bool may_read(const struct psym_search *search, const char *path)
{
	const struct psym_store *store = search->store;
	if (!store_is_sealed(store) || lies_in(path, search->named) ||
	    (store->options.symfs && lies_in(path, store->root)))
		return true;
	vector_for_each(cache, &store->caches)
		if (lies_in(path, *cache))
			return true;
	vector_for_each(tree, &store->trees)
		if (lies_in(path, tree->root))
			return true;
	return false;
}

bool psym_search_begin(struct psym_search *search, const char *question, ...)
{
	va_list arguments;
	va_start(arguments, question);
	AUTO_FREE char *text = format_list(question, arguments);
	va_end(arguments);
	if (!text)
		return run_out_of_memory(search);
	if ((search->known = psym_search_log_recall(search->search_log, search->role, text)))
		return false;
	if (!(search->answer = psym_search_result_create(search->role, text)))
		return run_out_of_memory(search);
	return !(store_is_sealed(search->store) && psym_search_replay(search));
}

static char *plain_question(const struct psym_identity *identity)
{
	char id[PSYM_BUILD_ID_TEXT];
	if (identity->build_id.size)
		return psym_format("%s %s", psym_build_id_format(&identity->build_id, id),
				   identity->path);
	return psym_format("%x:%x:%" PRIu64 ":%" PRIu64 " %s", identity->major, identity->minor,
			   identity->inode, identity->inode_generation, identity->path);
}

// One build id at one path can stand for several files, which their maps tell apart.
static char *full_question(const struct psym_identity *identity)
{
	AUTO_FREE char *plain = plain_question(identity);
	if (!plain || identity->pid <= 0 || *identity->path == '[')
		return take_ptr(plain);
	if (!identity->executable)
		return psym_format("%s @data:%" PRIu64, plain, identity->inode);
	return psym_format("%s @%" PRIx64 ":%" PRIu64 ":%" PRIu64 "%s", plain, identity->map_offset,
			   identity->inode, identity->inode_generation,
			   identity->overwritten ? ":overwritten" : "");
}

bool psym_search_begin_object(struct psym_search *search)
{
	AUTO_FREE char *plain = plain_question(search->identity);
	AUTO_FREE char *full = full_question(search->identity);
	if (!plain || !full)
		return run_out_of_memory(search);
	search->plain_question = plain;
	bool begun = psym_search_begin(search, "%s", full);
	search->plain_question = NULL;
	return begun;
}

bool psym_archive_knows_binary(struct psym_store *store, const struct psym_identity *identity)
{
	AUTO_FREE char *question = full_question(identity);
	if (!question)
		psym_note_out_of_memory(store->diag);
	return question &&
	       psym_search_log_recall(&store->input.manifest.searches, PSYM_ROLE_BINARY, question);
}

// A process maps locales, databases and the like. That they are no programs is no fault.
static bool may_be_plain_data(const struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	return search->role == PSYM_ROLE_BINARY && identity && identity->pid > 0 &&
	       !identity->executable && !identity->build_id.size;
}

static void warn_of_refusal(const struct psym_search *search, struct psym_search_result *answer)
{
	const struct psym_step *nearest = NULL;
	vector_for_each(step, &answer->steps)
		if (step->verdict > (nearest ? nearest->verdict : PSYM_ABSENT))
			nearest = step;
	if (!nearest || (nearest->verdict == PSYM_UNREADABLE && may_be_plain_data(search)))
		return;
	if (nearest->detail && !verdict_is_usable(nearest->verdict))
		psym_warn(search->store->diag, "%s is not used: %s", nearest->path,
			  nearest->detail);
}

const struct psym_search_result *psym_search_end(struct psym_search *search)
{
	static const struct psym_search_result nothing;
	psym_arena_free(&search->scratch);
	struct psym_search_result *answer = take_ptr(search->answer);
	if (!answer)
		return search->known ? search->known : &nothing;
	vector_for_each(step, &answer->steps)
		if (!psym_search_log_add(search->search_log, search->role, step->path,
					 step->verdict, step->detail))
			run_out_of_memory(search);
	AUTO_FREE char *question = strdup(answer->question);
	if (psym_search_log_keep(search->search_log, answer)) {
		warn_of_refusal(search, answer);
		return answer;
	}
	const struct psym_search_result *first =
		question ? psym_search_log_recall(search->search_log, search->role, question) :
			   NULL;
	if (!first)
		run_out_of_memory(search);
	return first ? first : &nothing;
}

void psym_search_note(struct psym_search *search, const char *path, enum psym_verdict verdict,
		      const char *detail)
{
	if (verdict_is_usable(verdict) || !search->long_shot)
		psym_search_add_step(search, &(struct psym_step){ verdict, path, detail });
}

void psym_search_note_error(struct psym_search *search, const char *path, struct psym_error *err)
{
	const char *cause = err->message;
	if (starts_with(cause, path) && starts_with(cause + strlen(path), ": "))
		cause += strlen(path) + 2;
	if (err->code == PSYM_ERROR_MEMORY)
		run_out_of_memory(search);
	else if (err->code == PSYM_ERROR_SYSTEM &&
		 (err->errnum == ENOENT || err->errnum == ENOTDIR || err->errnum == ENAMETOOLONG))
		psym_search_note(search, path, PSYM_ABSENT, NULL);
	else
		psym_search_note(search, path, PSYM_UNREADABLE, cause);
	psym_error_free(err);
}

static void note_other_id(struct psym_search *search, const char *path, const struct psym_elf *elf)
{
	char found[PSYM_BUILD_ID_TEXT], wanted[PSYM_BUILD_ID_TEXT];
	const char *detail = psym_search_format(
		search, "its build id is %s, not %s",
		elf->build_id.size ? psym_build_id_format(&elf->build_id, found) : "missing",
		psym_build_id_format(&search->id, wanted));
	psym_search_note(search, path, PSYM_CONTRADICTED, detail);
}

bool psym_search_offer(struct psym_search *search, const char *path, struct psym_elf *elf,
		       struct psym_error *err)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *candidate = elf;
	if (err) {
		psym_search_note_error(search, path, err);
		return false;
	}
	if (search->id.size && !build_id_equal(&search->id, &elf->build_id)) {
		note_other_id(search, path, elf);
		return false;
	}
	if (search->inspect)
		return search->inspect(search, elf);
	struct psym_judgement judgement = { search->id.size ? PSYM_VERIFIED : PSYM_UNVERIFIED };
	if (search->judge)
		judgement = search->judge(search, elf);
	struct psym_search_result *answer = search->answer;
	if (judgement.second_best && answer->elf)
		return false;
	size_t step = answer->steps.count;
	psym_search_note(search, path, judgement.verdict, judgement.detail);
	if (!verdict_is_usable(judgement.verdict) || step == answer->steps.count)
		return false;
	if (answer->elf) {
		answer->steps.data[search->chosen].verdict = PSYM_ABSENT;
		psym_elf_close(answer->elf);
	}
	answer->elf = take_ptr(candidate);
	search->chosen = step;
	return !judgement.second_best;
}

static struct psym_error *check_links(const struct psym_search *search, const char *path,
				      const struct psym_file *file)
{
	return search->store->options.force ? NULL : psym_path_check_links(path, &file->status);
}

static bool try_elf(struct psym_search *search, const char *path)
{
	struct psym_elf *elf = NULL;
	struct psym_error *err = psym_elf_open(path, search->store->diag, &elf);
	// A build id vouches for a file, however it was reached.
	if (!err && !search->id.size)
		err = check_links(search, path, &elf->file);
	return psym_search_offer(search, path, elf, err);
}

// Anyone can write to /tmp.
static bool is_planted(const struct psym_search *search, const struct stat *status)
{
	return search->role == PSYM_ROLE_PERF_MAP && !search->store->options.force &&
	       !psym_owner_is_trusted(status);
}

static bool try_plain_file(struct psym_search *search, const char *path)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err || (err = check_links(search, path, &file)) ||
	    (err = psym_recognize(search->role, file.bytes, path))) {
		psym_search_note_error(search, path, err);
		return false;
	}
	if (is_planted(search, &file.status)) {
		psym_search_note(search, path, PSYM_UNREADABLE,
				 "it belongs to another user (-f uses it anyway)");
		return false;
	}
	if (psym_search_result_take_file(search->answer, &file))
		psym_search_note(search, path, PSYM_UNVERIFIED, NULL);
	else
		run_out_of_memory(search);
	return true;
}

static bool try_path(void *context, const char *path)
{
	struct psym_search *search = context;
	vector_for_each(step, &search->answer->steps)
		if (strcmp(step->path, path) == 0)
			return false;
	if (!may_read(search, path) || (search->owner && strcmp(search->owner->path, path) == 0))
		return false;
	return role_is_elf(search->role) ? try_elf(search, path) : try_plain_file(search, path);
}

bool psym_search_try(struct psym_search *search, const char *path, ...)
{
	va_list arguments;
	va_start(arguments, path);
	AUTO_FREE char *text = format_list(path, arguments);
	va_end(arguments);
	return text ? try_path(search, text) : run_out_of_memory(search);
}

bool psym_search_below(struct psym_search *search, const char *folder, const char *path,
		       const char *suffix)
{
	const char *whole = psym_search_format(search, "%s%s%s%s", folder,
					       *folder && *path != '/' ? "/" : "", path, suffix);
	return (!*folder || psym_path_lies_in(whole, folder)) && try_path(search, whole);
}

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
		if (is_file ? try_path(search, entry) :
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

void psym_search_glob(struct psym_search *search, const char *folder, const char *pattern,
		      glob_t *ret)
{
	if (!psym_glob_below(folder, pattern, ret))
		run_out_of_memory(search);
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
		if (try_path(search, links.gl_pathv[i]))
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
		return run_out_of_memory(search);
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
	search->site = store->options.symfs ? PSYM_SITE_ELSEWHERE : PSYM_SITE_RECORDED;
	bool over = (store->flat_root &&
		     psym_search_try(search, "%s/%s%s", store->root, base_name(path), suffix)) ||
		    psym_search_below(search, store->root, path, suffix);
	search->site = PSYM_SITE_ELSEWHERE;
	vector_for_each(tree, &store->trees)
		over = over || psym_search_below(search, tree->root, path, suffix);
	return over;
}

bool psym_search_process_root(struct psym_search *search, const char *path, const char *suffix)
{
	const struct psym_identity *identity = search->identity;
	if (!identity || identity->pid <= 0 || *path != '/' || search->store->options.symfs)
		return false;
	bool long_shot = search->long_shot;
	search->long_shot = true;
	search->site = PSYM_SITE_PROCESS;
	bool over = psym_search_try(search, "/proc/%d/root%s%s", identity->pid, path, suffix);
	search->site = PSYM_SITE_ELSEWHERE;
	search->long_shot = long_shot;
	return over;
}

static bool search_tree_by_id(struct psym_search *search, struct psym_tree *tree)
{
	size_t steps = search->answer->steps.count;
	if (psym_tree_by_id(tree, &search->id, try_path, search))
		return true;
	if (steps == search->answer->steps.count)
		psym_search_add_step(
			search, &(struct psym_step){ PSYM_ABSENT, *tree->root ? tree->root : "/",
						     "all of it was searched by build id" });
	return false;
}

bool psym_search_trees(struct psym_search *search, const char *name)
{
	vector_for_each(tree, &search->store->trees)
		if (name && psym_tree_by_name(tree, name, try_path, search))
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
		if (psym_tree_by_name(tree, name, try_path, search))
			return true;
	return psym_search_trees(search, name);
}

bool psym_search_servers(struct psym_search *search, enum psym_download what, const char *source)
{
	struct psym_store *store = search->store;
	if (store_is_sealed(store))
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
		run_out_of_memory(search);
	if (err)
		psym_search_note(search, "debuginfod", PSYM_ABSENT,
				 err->errnum == ENOENT ? NULL : "the servers did not answer");
	return !err && path && try_path(search, path);
}

char *psym_path_undeleted(const char *path)
{
	static const char mark[] = " (deleted)";
	return strndup(path, strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0));
}
