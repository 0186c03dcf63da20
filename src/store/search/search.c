// Tries one path for a search: opens the file, has it judged, and notes the verdict.
#include "store/search/search.h"

#include <errno.h>
#include <limits.h>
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

bool psym_search_out_of_memory(const struct psym_search *search)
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
		psym_search_out_of_memory(search);
	return kept ? kept : "";
}

const char *psym_search_undeleted(struct psym_search *search, const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path) - (ends_with(path, mark) ? strlen(mark) : 0);
	return psym_search_format(search, "%.*s", (int)length, path);
}

bool psym_search_add_step(struct psym_search *search, const struct psym_step *step)
{
	return psym_search_result_add(search->result, step) || psym_search_out_of_memory(search);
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

void psym_search_note(struct psym_search *search, const char *path, enum psym_verdict verdict,
		      const char *detail)
{
	if (verdict_is_usable(verdict) || !search->speculative)
		psym_search_add_step(search, &(struct psym_step){ verdict, path, detail });
}

void psym_search_note_error(struct psym_search *search, const char *path, struct psym_error *err)
{
	const char *cause = err->message;
	if (starts_with(cause, path) && starts_with(cause + strlen(path), ": "))
		cause += strlen(path) + 2;
	if (err->code == PSYM_ERROR_MEMORY)
		psym_search_out_of_memory(search);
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
	struct psym_search_result *result = search->result;
	if (judgement.fallback && result->elf)
		return false;
	size_t step = result->steps.count;
	psym_search_note(search, path, judgement.verdict, judgement.detail);
	if (!verdict_is_usable(judgement.verdict) || step == result->steps.count)
		return false;
	if (result->elf) {
		result->steps.data[search->chosen].verdict = PSYM_ABSENT;
		psym_elf_close(result->elf);
	}
	result->elf = take_ptr(candidate);
	search->chosen = step;
	return !judgement.fallback;
}

static struct psym_error *check_links(const struct psym_search *search, const char *path,
				      const struct psym_file *file)
{
	return search->store->options.force ? NULL : psym_path_check_links(path, &file->status);
}

static bool try_elf(struct psym_search *search, const char *path)
{
	struct psym_elf *elf = NULL;
	struct psym_error *err = psym_search_open_elf(search, path, &elf);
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

// The file that was opened counts, whatever links led to it.
static struct psym_error *check_source_name(const struct psym_search *search, const char *path,
					    const struct psym_file *file)
{
	if (search->role != PSYM_ROLE_SOURCE || search->any_name)
		return NULL;
	char real[PATH_MAX];
	struct stat status;
	if (!realpath(path, real) || stat(real, &status))
		return psym_error_system(errno, "%s", path);
	if (same_file(&status, &file->status) && psym_is_named_like_source(real))
		return NULL;
	static const char cause[] = "it is not named like source code (-f reads it anyway)";
	psym_warn(search->store->diag, "debug data names %s, which is left out: %s", real, cause);
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: %s", path, cause);
}

static bool try_plain_file(struct psym_search *search, const char *path)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err || (err = check_links(search, path, &file)) ||
	    (err = check_source_name(search, path, &file)) ||
	    (err = psym_recognize(search->role, file.bytes, path))) {
		psym_search_note_error(search, path, err);
		return false;
	}
	if (is_planted(search, &file.status)) {
		psym_search_note(search, path, PSYM_UNREADABLE,
				 "it belongs to another user (-f uses it anyway)");
		return false;
	}
	if (psym_search_result_take_file(search->result, &file))
		psym_search_note(search, path, PSYM_UNVERIFIED, NULL);
	else
		psym_search_out_of_memory(search);
	return true;
}

bool psym_search_try_path(void *context, const char *path)
{
	struct psym_search *search = context;
	vector_for_each(step, &search->result->steps)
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
	return text ? psym_search_try_path(search, text) : psym_search_out_of_memory(search);
}

bool psym_search_below(struct psym_search *search, const char *folder, const char *path,
		       const char *suffix)
{
	const char *whole = psym_search_format(search, "%s%s%s%s", folder,
					       *folder && *path != '/' ? "/" : "", path, suffix);
	return (!*folder || psym_path_lies_in(whole, folder)) &&
	       psym_search_try_path(search, whole);
}

void psym_search_glob(struct psym_search *search, const char *folder, const char *pattern,
		      glob_t *ret)
{
	if (!psym_glob_below(folder, pattern, ret))
		psym_search_out_of_memory(search);
}
