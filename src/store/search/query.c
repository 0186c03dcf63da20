// Begins and ends a search. Its query is a text that holds all that the result depends on, so an
// earlier search or an archive may have the result already. An archive's files go under the paths
// that they had.
#include <inttypes.h>

#include "elf/zip.h"
#include "store/search/recognize.h"
#include "store/search/search.h"

// Copying more would hold up a recorder for so long that it loses samples.
enum { LARGEST_COPY = 512 << 20 };

struct psym_error *psym_search_open_elf(const struct psym_search *search, const char *path,
					struct psym_elf **ret)
{
	const struct psym_identity *map = search->identity;
	const struct psym_diag *diag = search->store->diag;
	// Most of a zip file is data, and says nothing about the code in it.
	if (search->role != PSYM_ROLE_BINARY || !map || !map->executable)
		return psym_elf_open(path, diag, ret);
	return psym_elf_open_mapped(path, map->path, map->map_offset, diag, ret);
}

static struct psym_error *open_elf(struct psym_search *search, const char *copy, const char *path)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	struct psym_error *err = psym_search_open_elf(search, copy, &elf);
	if (err)
		return err;
	if (search->id.size && !build_id_equal(&search->id, &elf->build_id))
		return psym_errorf(PSYM_ERROR_FORMAT,
				   "its copy in the archive is of another build");
	free(elf->path);
	elf->path = strdup(path);
	if (!elf->path)
		return psym_out_of_memory();
	search->result->elf = take_ptr(elf);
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
	return psym_search_result_take_file(search->result, &file) ? NULL : psym_out_of_memory();
}

// Takes the steps that an archive lists for the search. True if that ends it.
static bool replay(struct psym_search *search, const struct psym_search_result *packed)
{
	struct psym_search_result *result = search->result;
	for (size_t i = 0; i < packed->steps.count; i++) {
		const struct psym_step *step = &packed->steps.data[i];
		struct psym_error *err = NULL;
		// The recorded id was found to be that of another file.
		if (step->verdict == PSYM_UNVERIFIED && search->role == PSYM_ROLE_BINARY)
			search->id = (struct psym_build_id){ 0 };
		if (verdict_is_usable(step->verdict)) {
			if (result->elf || result->file)
				continue;
			search->chosen = result->steps.count;
			err = open_copy(search, step->path);
		}
		if (err)
			psym_search_note_error(search, step->path, err);
		else if (!psym_search_result_add(result, step))
			psym_note_out_of_memory(search->store->diag);
	}
	// A debug file with symbols alone may still be bettered.
	return result->file || (result->elf && (search->role != PSYM_ROLE_DEBUG ||
						psym_elf_richness(result->elf) == PSYM_HAS_DWARF));
}

// Archives of the first release know a search only by `plain`.
static bool begin(struct psym_search *search, const char *query, const char *plain)
{
	if ((search->known = psym_search_log_recall(search->search_log, search->role, query)))
		return false;
	if (!(search->result = psym_search_result_create(search->role, query)))
		return psym_search_out_of_memory(search);
	struct psym_search_log *archived = &search->store->input.manifest.searches;
	const struct psym_search_result *packed =
		psym_search_log_recall(archived, search->role, query);
	if (!packed)
		packed = psym_search_log_recall(archived, search->role, plain);
	return !packed || !replay(search, packed);
}

bool psym_search_begin(struct psym_search *search, const char *query)
{
	return begin(search, query, query);
}

static char *plain_query(const struct psym_identity *identity)
{
	char id[PSYM_BUILD_ID_TEXT];
	const struct psym_build_id *known = identity->content_id.size ? &identity->content_id :
									&identity->build_id;
	if (known->size)
		return psym_format("%s %s", psym_build_id_format(known, id), identity->path);
	return psym_format("%x:%x:%" PRIu64 ":%" PRIu64 " %s", identity->major, identity->minor,
			   identity->inode, identity->inode_generation, identity->path);
}

// One build id at one path can stand for several files, which their maps tell apart.
static char *full_query(const struct psym_identity *identity)
{
	AUTO_FREE char *plain = plain_query(identity);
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
	AUTO_FREE char *plain = plain_query(search->identity);
	AUTO_FREE char *full = full_query(search->identity);
	return plain && full ? begin(search, full, plain) : psym_search_out_of_memory(search);
}

bool psym_archive_knows_binary(struct psym_store *store, const struct psym_identity *identity)
{
	AUTO_FREE char *query = full_query(identity);
	if (!query)
		psym_note_out_of_memory(store->diag);
	return query &&
	       psym_search_log_recall(&store->input.manifest.searches, PSYM_ROLE_BINARY, query);
}

// A process maps locales, databases and the like. That they are no programs is no fault.
static bool may_be_plain_data(const struct psym_search *search)
{
	const struct psym_identity *identity = search->identity;
	return search->role == PSYM_ROLE_BINARY && identity && identity->pid > 0 &&
	       !identity->executable && !identity->build_id.size;
}

static void warn_of_refusal(const struct psym_search *search, struct psym_search_result *result)
{
	const struct psym_step *nearest = NULL;
	vector_for_each(step, &result->steps)
		if (step->verdict > (nearest ? nearest->verdict : PSYM_ABSENT))
			nearest = step;
	if (!nearest || (nearest->verdict == PSYM_UNREADABLE && may_be_plain_data(search)))
		return;
	if (nearest->detail && !verdict_is_usable(nearest->verdict))
		psym_warn(search->store->diag, "%s is not used: %s", nearest->path,
			  nearest->detail);
}

// Packages and the build-id cache put a new file in an old one's place, and leave the old one
// whole.
static bool may_be_written_over(const struct psym_store *store, const char *path)
{
	vector_for_each(cache, &store->caches)
		if (starts_with(path, *cache) && path[strlen(*cache)] == '/')
			return false;
	return !starts_with(path, "/usr/") || starts_with(path, "/usr/local/");
}

// Parsers rely on bytes staying as they first read them.
static void copy_found_file(struct psym_search *search, const struct psym_search_result *result)
{
	const struct psym_file *file = result->elf ? &result->elf->file : result->file;
	bool is_needed = false;
	vector_for_each(step, &result->steps)
		is_needed |= verdict_is_usable(step->verdict) &&
			     may_be_written_over(search->store, step->path);
	if (file && is_needed && file->bytes.size <= LARGEST_COPY && !psym_file_detach(file))
		psym_search_out_of_memory(search);
}

const struct psym_search_result *psym_search_end(struct psym_search *search)
{
	static const struct psym_search_result nothing;
	psym_arena_free(&search->scratch);
	struct psym_search_result *result = take_ptr(search->result);
	if (!result)
		return search->known ? search->known : &nothing;
	vector_for_each(step, &result->steps)
		if (!psym_search_log_add(search->search_log, search->role, step->path,
					 step->verdict, step->detail))
			psym_search_out_of_memory(search);
	if (search->store->options.copies_files)
		copy_found_file(search, result);
	AUTO_FREE char *query = strdup(result->query);
	if (psym_search_log_keep(search->search_log, result)) {
		warn_of_refusal(search, result);
		return result;
	}
	const struct psym_search_result *first =
		query ? psym_search_log_recall(search->search_log, search->role, query) : NULL;
	if (!first)
		psym_search_out_of_memory(search);
	return first ? first : &nothing;
}
