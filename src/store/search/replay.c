// Answers a search from a mounted archive, under the paths that its files had.
#include "store/search/recognize.h"
#include "store/search/search.h"

static struct psym_error *open_elf(struct psym_search *search, const char *copy, const char *path)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	struct psym_error *err = psym_elf_open(copy, search->store->diag, &elf);
	if (err)
		return err;
	if (search->id.size && !build_id_equal(&search->id, &elf->build_id))
		return psym_errorf(PSYM_ERROR_FORMAT,
				   "its copy in the archive is of another build");
	free(elf->path);
	elf->path = strdup(path);
	if (!elf->path)
		return psym_out_of_memory();
	search->answer->elf = take_ptr(elf);
	return NULL;
}

static struct psym_error *open_copy(struct psym_search *search, const char *path)
{
	AUTO_FREE char *copy = psym_unpacked_archive_locate(&search->store->input, path);
	if (!copy && psym_manifest_member(&search->store->input.manifest, path))
		return psym_out_of_memory();
	if (!copy)
		return psym_errorf(PSYM_ERROR_FORMAT, "the archive has no copy of it");
	if (role_is_elf(search->role))
		return open_elf(search, copy, path);
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(copy, &file);
	if (err || (err = psym_recognize(search->role, file.bytes, path)))
		return err;
	return psym_search_result_take_file(search->answer, &file) ? NULL : psym_out_of_memory();
}

bool psym_search_replay(struct psym_search *search)
{
	struct psym_search_result *answer = search->answer;
	const struct psym_search_result *packed = psym_search_log_recall(
		&search->store->input.manifest.searches, search->role, answer->question);
	if (!packed && search->plain_question)
		packed = psym_search_log_recall(&search->store->input.manifest.searches,
						search->role, search->plain_question);
	for (size_t i = 0; packed && i < packed->steps.count; i++) {
		const struct psym_step *step = &packed->steps.data[i];
		struct psym_error *err = NULL;
		// The recorded id was found to be that of another file.
		if (step->verdict == PSYM_UNVERIFIED && search->role == PSYM_ROLE_BINARY)
			search->id = (struct psym_build_id){ 0 };
		if (verdict_is_usable(step->verdict)) {
			if (answer->elf || answer->file)
				continue;
			search->chosen = answer->steps.count;
			err = open_copy(search, step->path);
		}
		if (err)
			psym_search_note_error(search, step->path, err);
		else if (!psym_search_result_add(answer, step))
			psym_note_out_of_memory(search->store->diag);
	}
	// A debug file with symbols alone may still be bettered.
	return answer->file || (answer->elf && (search->role != PSYM_ROLE_DEBUG ||
						psym_elf_richness(answer->elf) == PSYM_HAS_DWARF));
}
