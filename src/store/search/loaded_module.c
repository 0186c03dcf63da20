// Reads a loaded module's build id, and keeps the comparison for an archive to repeat.
#include "store/search/loaded_module.h"

#include "store/search/search.h"

#define NOTES_PATH "/sys/module/%s/notes/.note.gnu.build-id"

struct psym_error *psym_loaded_module_id(const char *name, struct psym_build_id *ret)
{
	*ret = (struct psym_build_id){ 0 };
	// The name may come from a recording.
	if (strchr(name, '/'))
		return NULL;
	AUTO_FREE char *path = psym_format(NOTES_PATH, name);
	AUTO_FILE notes = { 0 };
	struct psym_error *err = path ? psym_file_load(path, &notes) : psym_out_of_memory();
	if (err && err->code == PSYM_ERROR_MEMORY)
		return err;
	psym_error_free(err);
	*ret = psym_build_id_from_notes(notes.bytes, false);
	return NULL;
}

// A result holds no file: it has one step if the ids differ, and none if they agree.
static enum psym_verdict verdict_of(const struct psym_search_result *result)
{
	return !result ? PSYM_ABSENT : result->steps.count ? PSYM_CONTRADICTED : PSYM_VERIFIED;
}

static bool remember(struct psym_search_log *search_log, const char *query, const char *name,
		     bool same)
{
	AUTO_FREE char *path = psym_format(NOTES_PATH, name);
	CLEANUP(psym_search_result_destroy_guard)
	struct psym_search_result *result = psym_search_result_create(PSYM_ROLE_MODULE_LIST, query);
	if (!path || !result ||
	    (!same &&
	     !psym_search_result_add(result, &(struct psym_step){ PSYM_CONTRADICTED, path })))
		return false;
	psym_search_log_keep(search_log, take_ptr(result));
	return true;
}

enum psym_verdict psym_store_compare_loaded_module(struct psym_store *store,
						   struct psym_search_log *search_log,
						   const char *name, const struct psym_build_id *id)
{
	char text[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *query = psym_format("%s %s", psym_build_id_format(id, text), name);
	if (!query)
		psym_note_out_of_memory(store->diag);
	if (!query || !id->size)
		return PSYM_ABSENT;
	enum psym_verdict verdict = verdict_of(psym_search_log_recall(
		&store->input.manifest.searches, PSYM_ROLE_MODULE_LIST, query));
	if (!store_is_sealed(store)) {
		struct psym_build_id loaded;
		psym_ignore_error(store->diag, psym_loaded_module_id(name, &loaded));
		if (loaded.size)
			verdict = build_id_equal(&loaded, id) ? PSYM_VERIFIED : PSYM_CONTRADICTED;
	}
	if (verdict != PSYM_ABSENT && !remember(search_log, query, name, verdict == PSYM_VERIFIED))
		psym_note_out_of_memory(store->diag);
	return verdict;
}
