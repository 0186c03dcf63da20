// Unpacks an archive, finds the recording in it, and maps between its files and their old paths.
#include "store/archive/unpacked_archive.h"

#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "store/folder.h"

struct psym_error *psym_unpacked_archive_create(struct psym_unpacked_archive *mount,
						const struct psym_store_options *options)
{
	const char *parent = psym_temporary_folder();
	AUTO_FREE char *folder = psym_format("%s/perfsym-XXXXXX", parent);
	if (!folder)
		return psym_out_of_memory();
	if (!mkdtemp(folder))
		return psym_error_system(errno, "cannot make a folder in %s", parent);
	mount->folder = take_ptr(folder);
	if (options->scratch_made)
		options->scratch_made(mount->folder);
	return NULL;
}

struct psym_error *psym_unpacked_archive_open(struct psym_unpacked_archive *mount, int fd,
					      const char *name,
					      const struct psym_store_options *options,
					      const struct psym_diag *diag)
{
	mount->name = name;
	struct psym_error *err =
		psym_error_prefix(psym_unpacked_archive_create(mount, options), "%s", name);
	return err ? err :
		     psym_unpack(fd, name, mount->folder, options->force, diag, &mount->unpacked);
}

static bool index_copies(struct psym_unpacked_archive *mount)
{
	vector_for_each(path, &mount->manifest.paths.items) {
		const char *original = (const char *)path->data;
		AUTO_FREE char *copy = psym_unpacked_archive_locate(mount, original);
		if (!copy)
			return false;
		uint32_t id = psym_intern(&mount->copies, copy, strlen(copy));
		if (id == PSYM_NO_ID ||
		    (id == mount->originals.count && !vector_push(&mount->originals, original)))
			return false;
	}
	return true;
}

// A manifest may speak of any path, but can lead only to the archive's own members.
static void confine_step(const struct psym_manifest *manifest,
			 const struct psym_search_result *answer, struct psym_step *step)
{
	step->offered &= strcmp(answer->question, PSYM_KERNEL_QUESTION) == 0;
	if (step->kallsyms && !psym_manifest_member(manifest, step->kallsyms))
		step->kallsyms = NULL;
	if (step->module_list && !psym_manifest_member(manifest, step->module_list))
		step->module_list = NULL;
}

static struct psym_error *load_manifest(struct psym_unpacked_archive *mount, const char *path)
{
	AUTO_FILE text = { 0 };
	struct psym_error *err = psym_file_load(path, &text);
	if (err || (err = psym_check_text(text.bytes, PSYM_MANIFEST_MEMBER)) ||
	    (err = psym_manifest_parse(&mount->manifest, text.bytes)))
		return psym_error_prefix(err, "%s", mount->name);
	vector_for_each(answer, &mount->manifest.searches.answers)
		vector_for_each(step, &(*answer)->steps)
			confine_step(&mount->manifest, *answer, step);
	mount->has_manifest = true;
	mount->recording = psym_unpacked_path(mount->folder, PSYM_RECORDING_MEMBER);
	if (!mount->recording || !index_copies(mount))
		return psym_out_of_memory();
	if (access(mount->recording, F_OK))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: it holds no recording", mount->name);
	return NULL;
}

static struct psym_error *find_only_recording(struct psym_unpacked_archive *mount)
{
	const struct psym_unpacked *unpacked = &mount->unpacked;
	const char *found = NULL;
	for (size_t i = 0; i < unpacked->names.count; i++) {
		const char *path = (const char *)unpacked->paths.items.data[i].data;
		if (!psym_looks_like_recording(path))
			continue;
		if (found)
			return psym_errorf(PSYM_ERROR_FORMAT,
					   "%s: it holds several recordings, such as %s and %s; "
					   "unpack it and name one",
					   mount->name,
					   psym_unpacked_archive_member_name(mount, found),
					   unpacked->names.data[i]);
		found = path;
	}
	if (!found)
		return psym_errorf(PSYM_ERROR_FORMAT,
				   unpacked->is_tar ? "%s: it holds no recording; the output of "
						      "`perf archive` goes with --archive" :
						      "%s: not a perf recording",
				   mount->name);
	// A recording that is a folder has its header in the file "data".
	bool in_folder = strcmp(base_name(found), "data") == 0;
	mount->recording = in_folder ? strndup(found, (size_t)folder_length(found) - 1) :
				       strdup(found);
	return mount->recording ? NULL : psym_out_of_memory();
}

struct psym_error *psym_unpacked_archive_load(struct psym_unpacked_archive *mount)
{
	AUTO_FREE char *manifest = psym_unpacked_path(mount->folder, PSYM_MANIFEST_MEMBER);
	if (!manifest)
		return psym_out_of_memory();
	return access(manifest, F_OK) ? find_only_recording(mount) : load_manifest(mount, manifest);
}

char *psym_unpacked_archive_locate(const struct psym_unpacked_archive *mount, const char *path)
{
	const char *member = path ? psym_manifest_member(&mount->manifest, path) : NULL;
	return member ? psym_unpacked_path(mount->folder, member) : NULL;
}

const char *psym_unpacked_archive_original(const struct psym_unpacked_archive *mount,
					   const char *copy)
{
	uint32_t id = psym_intern_find(&mount->copies, copy, strlen(copy));
	return id == PSYM_NO_ID ? NULL : mount->originals.data[id];
}

const char *psym_unpacked_archive_member_name(const struct psym_unpacked_archive *mount,
					      const char *copy)
{
	uint32_t id = psym_intern_find(&mount->unpacked.paths, copy, strlen(copy));
	return id == PSYM_NO_ID ? NULL : mount->unpacked.names.data[id];
}

char *psym_unpacked_archive_rename(const struct psym_unpacked_archive *mount, const char *text)
{
	AUTO_BUF renamed = { 0 };
	for (const char *at; mount->folder && (at = strstr(text, mount->folder));
	     text = at + strlen(mount->folder))
		psym_buf_printf(&renamed, "%.*s%s", (int)(at - text), text, mount->name);
	buf_string(&renamed, text);
	buf_char(&renamed, '\0');
	return renamed.failed ? NULL : take_ptr(renamed.data);
}

void psym_unpacked_archive_close(struct psym_unpacked_archive *mount)
{
	if (mount->folder)
		psym_remove_tree(mount->folder);
	free(mount->folder);
	free(mount->recording);
	psym_unpacked_free(&mount->unpacked);
	psym_manifest_free(&mount->manifest);
	psym_intern_free(&mount->copies);
	vector_free(&mount->originals);
	*mount = (struct psym_unpacked_archive){ 0 };
}
