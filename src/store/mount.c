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
	return NULL;
}

char *psym_mount_locate(const struct psym_mount *mount, const char *path)
{
	const char *member = path ? psym_manifest_member(&mount->manifest, path) : NULL;
	return member ? psym_unpacked_path(mount->folder, member) : NULL;
}

void psym_mount_close(struct psym_mount *mount)
{
	if (mount->folder)
		psym_remove_tree(mount->folder);
	free(mount->folder);
	free(mount->recording);
	psym_manifest_free(&mount->manifest);
	*mount = (struct psym_mount){ 0 };
}
