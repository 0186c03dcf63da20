#include "store/mount.h"

#include <errno.h>
#include <unistd.h>

#include "store/folder.h"
#include "store/unpack.h"

struct psym_error *psym_mount_create(struct psym_mount *mount,
				     const struct psym_store_options *options)
{
	const char *set = getenv("TMPDIR"), *parent = set && *set ? set : "/tmp";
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

struct psym_error *psym_mount_open(struct psym_mount *mount, const char *archive,
				   const struct psym_store_options *options,
				   const struct psym_diag *diag)
{
	struct psym_error *err =
		psym_error_prefix(psym_mount_create(mount, options), "%s", archive);
	return err ? err : psym_unpack(archive, mount->folder, options->force, diag);
}

static bool index_copies(struct psym_mount *mount)
{
	vector_for_each(path, &mount->manifest.paths.items) {
		const char *original = (const char *)path->data;
		AUTO_FREE char *copy = psym_mount_locate(mount, original);
		if (!copy)
			continue;
		uint32_t id = psym_intern(&mount->copies, copy, strlen(copy));
		if (id == PSYM_NO_ID ||
		    (id == mount->originals.count && !vector_push(&mount->originals, original)))
			return false;
	}
	return true;
}

struct psym_error *psym_mount_load(struct psym_mount *mount, const char *archive)
{
	AUTO_FREE char *path = psym_unpacked_path(mount->folder, PSYM_MANIFEST_MEMBER);
	AUTO_FREE char *recording = psym_unpacked_path(mount->folder, PSYM_RECORDING_MEMBER);
	if (!path || !recording)
		return psym_out_of_memory();
	if (access(path, F_OK))
		return psym_errorf(
			PSYM_ERROR_FORMAT,
			"%s: not a recording, nor an archive of perfsym's; the output of `perf archive` goes with --archive",
			archive);
	AUTO_FILE text = { 0 };
	struct psym_error *err = psym_file_load(path, &text);
	if (err || (err = psym_manifest_parse(&mount->manifest, text.bytes)))
		return psym_error_prefix(err, "%s", archive);
	if (access(recording, F_OK))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: it holds no recording", archive);
	mount->recording = take_ptr(recording);
	return index_copies(mount) ? NULL : psym_out_of_memory();
}

char *psym_mount_locate(const struct psym_mount *mount, const char *path)
{
	const char *member = path ? psym_manifest_member(&mount->manifest, path) : NULL;
	return member ? psym_unpacked_path(mount->folder, member) : NULL;
}

const char *psym_mount_original(const struct psym_mount *mount, const char *copy)
{
	uint32_t id = psym_intern_find(&mount->copies, copy, strlen(copy));
	return id == PSYM_NO_ID ? NULL : mount->originals.data[id];
}

void psym_mount_close(struct psym_mount *mount)
{
	if (mount->folder)
		psym_remove_tree(mount->folder);
	free(mount->folder);
	free(mount->recording);
	psym_manifest_free(&mount->manifest);
	psym_intern_free(&mount->copies);
	vector_free(&mount->originals);
	*mount = (struct psym_mount){ 0 };
}
