// Unpacks an archive, finds the recording in it, and maps between its files and their old paths.
#include "store/archive/unpacked_archive.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "store/folder.h"

struct psym_error *psym_unpacked_archive_create(struct psym_unpacked_archive *archive,
						const struct psym_store_options *options)
{
	const char *parent = psym_temporary_folder();
	AUTO_FREE char *folder = psym_format("%s/perfsym-XXXXXX", parent);
	if (!folder)
		return psym_out_of_memory();
	if (!mkdtemp(folder))
		return psym_error_system(errno, "cannot make a folder in %s", parent);
	archive->folder = take_ptr(folder);
	if (options->scratch_made)
		options->scratch_made(archive->folder);
	return NULL;
}

struct psym_error *psym_unpacked_archive_open(struct psym_unpacked_archive *archive, int fd,
					      const char *name,
					      const struct psym_store_options *options,
					      const struct psym_diag *diag)
{
	archive->name = name;
	struct psym_error *err =
		psym_error_prefix(psym_unpacked_archive_create(archive, options), "%s", name);
	return err ? err :
		     psym_unpack(fd, name, archive->folder, options->force, diag,
				 &archive->unpacked);
}

static bool index_copies(struct psym_unpacked_archive *archive)
{
	vector_for_each(path, &archive->manifest.paths.items) {
		const char *original = (const char *)path->data;
		AUTO_FREE char *copy = psym_unpacked_archive_locate(archive, original);
		if (!copy)
			return false;
		uint32_t id = psym_intern(&archive->copies, copy, strlen(copy));
		if (id == PSYM_NO_ID ||
		    (id == archive->originals.count && !vector_push(&archive->originals, original)))
			return false;
	}
	return true;
}

// A manifest may speak of any path, but can lead only to the archive's own members.
static void confine_step(const struct psym_manifest *manifest,
			 const struct psym_search_result *result, struct psym_step *step)
{
	step->offered &= strcmp(result->query, PSYM_KERNEL_QUERY) == 0 ||
			 result->role == PSYM_ROLE_KALLSYMS;
	if (step->kallsyms && !psym_manifest_member(manifest, step->kallsyms))
		step->kallsyms = NULL;
	if (step->module_list && !psym_manifest_member(manifest, step->module_list))
		step->module_list = NULL;
}

static struct psym_error *load_manifest(struct psym_unpacked_archive *archive, const char *path)
{
	AUTO_FILE text = { 0 };
	struct psym_error *err = psym_file_load(path, &text);
	if (err || (err = psym_check_text(text.bytes, PSYM_MANIFEST_MEMBER)) ||
	    (err = psym_manifest_parse(&archive->manifest, text.bytes)))
		return psym_error_prefix(err, "%s", archive->name);
	vector_for_each(result, &archive->manifest.searches.results)
		vector_for_each(step, &(*result)->steps)
			confine_step(&archive->manifest, *result, step);
	archive->has_manifest = true;
	archive->recording = psym_unpacked_path(archive->folder, PSYM_RECORDING_MEMBER);
	if (!archive->recording || !index_copies(archive))
		return psym_out_of_memory();
	if (access(archive->recording, F_OK))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: it holds no recording", archive->name);
	return NULL;
}

static struct psym_error *find_only_recording(struct psym_unpacked_archive *archive)
{
	const struct psym_unpacked *unpacked = &archive->unpacked;
	const char *found = NULL;
	for (size_t i = 0; i < unpacked->names.count; i++) {
		const char *path = (const char *)unpacked->paths.items.data[i].data;
		if (!psym_looks_like_recording(path))
			continue;
		if (found)
			return psym_errorf(PSYM_ERROR_FORMAT,
					   "%s: it holds several recordings, such as %s and %s; "
					   "unpack it and name one",
					   archive->name,
					   psym_unpacked_archive_member_name(archive, found),
					   unpacked->names.data[i]);
		found = path;
	}
	if (!found)
		return psym_errorf(PSYM_ERROR_FORMAT,
				   unpacked->is_tar ? "%s: it holds no recording; the output of "
						      "`perf archive` goes with --archive" :
						      "%s: not a perf recording",
				   archive->name);
	// A recording that is a folder has its header in the file "data".
	bool in_folder = strcmp(base_name(found), "data") == 0;
	archive->recording = in_folder ? strndup(found, (size_t)folder_length(found) - 1) :
					 strdup(found);
	return archive->recording ? NULL : psym_out_of_memory();
}

struct psym_error *psym_unpacked_archive_load(struct psym_unpacked_archive *archive)
{
	AUTO_FREE char *manifest = psym_unpacked_path(archive->folder, PSYM_MANIFEST_MEMBER);
	if (!manifest)
		return psym_out_of_memory();
	return access(manifest, F_OK) ? find_only_recording(archive) :
					load_manifest(archive, manifest);
}

char *psym_unpacked_archive_locate(const struct psym_unpacked_archive *archive, const char *path)
{
	const char *member = path ? psym_manifest_member(&archive->manifest, path) : NULL;
	return member ? psym_unpacked_path(archive->folder, member) : NULL;
}

const char *psym_unpacked_archive_original(const struct psym_unpacked_archive *archive,
					   const char *copy)
{
	uint32_t id = psym_intern_find(&archive->copies, copy, strlen(copy));
	return id == PSYM_NO_ID ? NULL : archive->originals.data[id];
}

const char *psym_unpacked_archive_member_name(const struct psym_unpacked_archive *archive,
					      const char *copy)
{
	uint32_t id = psym_intern_find(&archive->unpacked.paths, copy, strlen(copy));
	return id == PSYM_NO_ID ? NULL : archive->unpacked.names.data[id];
}

char *psym_unpacked_archive_rename(const struct psym_unpacked_archive *archive, const char *text)
{
	AUTO_BUF renamed = { 0 };
	for (const char *at; archive->folder && (at = strstr(text, archive->folder));
	     text = at + strlen(archive->folder))
		psym_buf_printf(&renamed, "%.*s%s", (int)(at - text), text, archive->name);
	buf_string(&renamed, text);
	buf_char(&renamed, '\0');
	return renamed.failed ? NULL : take_ptr(renamed.data);
}

void psym_unpacked_archive_close(struct psym_unpacked_archive *archive)
{
	if (archive->folder)
		psym_remove_tree(archive->folder);
	free(archive->folder);
	free(archive->recording);
	psym_unpacked_free(&archive->unpacked);
	psym_manifest_free(&archive->manifest);
	psym_intern_free(&archive->copies);
	vector_free(&archive->originals);
	*archive = (struct psym_unpacked_archive){ 0 };
}
