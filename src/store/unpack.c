#include "store/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/inflate.h"
#include "base/sink.h"
#include "store/cache.h"
#include "store/folder.h"
#include "store/tar.h"

enum {
	// Stack copies are mostly zeros, so a recording may shrink a hundred times.
	MAX_GROWTH = 500,
	ALWAYS_ALLOWED = 256 << 20,
	MEMBER_COST = 16 << 10, // so that empty members count too
	MAX_SLASHES = 3,
	COPY_SIZE = 256 << 10,
};

bool psym_looks_like_archive(const char *path)
{
	enum { TAR_MAGIC_AT = 257 };
	AUTO_CLOSE int fd = -1;
	struct stat status;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	uint8_t head[TAR_MAGIC_AT + 5] = { 0 };
	if (err || read(fd, head, sizeof(head)) <= 0 || memcmp(head, "PERFILE2", 8) == 0)
		return false;
	return psym_codec_of((struct psym_span){ head, sizeof(head) }) != PSYM_CODEC_NONE ||
	       memcmp(head, "BZh", 3) == 0 || memcmp(head + TAR_MAGIC_AT, "ustar", 5) == 0;
}

static bool is_id(const char *text, struct psym_build_id *ret)
{
	return psym_build_id_parse(text, ret) && ret->size >= PSYM_CACHE_SHORTEST_ID;
}

// For PATH/ID/NAME, and for PATH/ID of the old layout: the id and the name. Else NULL.
static const char *cache_entry_of(const char *member, struct psym_build_id *ret_id)
{
	static const char *const names[] = { "elf", "debug", "vdso", "kallsyms" };
	const char *name = base_name(member);
	if (name == member || starts_with(member, PSYM_CACHE_KCORE "/"))
		return NULL;
	AUTO_FREE char *parent = strndup(member, (size_t)(name - 1 - member));
	for (size_t i = 0; parent && i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0 && is_id(base_name(parent), ret_id) &&
		    base_name(parent) != parent)
			return names[i];
	if (!is_id(name, ret_id))
		return NULL;
	if (starts_with(member, PSYM_CACHE_KALLSYMS "/"))
		return "kallsyms";
	return starts_with(member, PSYM_CACHE_VDSO "/") ? "vdso" : "elf";
}

char *psym_unpacked_path(const char *folder, const char *member)
{
	while (starts_with(member, "./"))
		member += 2;
	if (!psym_path_stays_below(member))
		return NULL;
	struct psym_build_id id;
	const char *name = cache_entry_of(member, &id);
	if (name) {
		AUTO_FREE char *link = psym_cache_link(folder, &id);
		return link ? psym_format("%s/%s", link, name) : NULL;
	}
	size_t slashes = 0;
	for (const char *c = member; *c; c++)
		slashes += *c == '/';
	return slashes <= MAX_SLASHES ? psym_format("%s/%s", folder, member) : NULL;
}

static struct psym_error *copy_data(const struct psym_tar *tar, const struct psym_sink *sink)
{
	AUTO_FREE uint8_t *block = malloc(COPY_SIZE);
	struct psym_error *err = block ? NULL : psym_out_of_memory();
	for (la_ssize_t size;
	     !err && (size = tar->archive_read_data(tar->archive, block, COPY_SIZE));)
		err = size < 0 ? psym_tar_error(tar) :
				 psym_sink_write(sink, (struct psym_span){ block, (size_t)size });
	return err;
}

static struct psym_error *write_member(const struct psym_tar *tar, struct archive_entry *entry,
				       const char *path)
{
	struct psym_error *err = psym_make_parents(path);
	if (err)
		return psym_error_prefix(err, "unpacking %s", tar->name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0) // of two members with one name, the first counts
		return errno == EEXIST ?
			       NULL :
			       psym_error_system(errno, "unpacking %s: %s", tar->name, path);
	if ((err = copy_data(tar, &(struct psym_sink){ fd, path })))
		return err;
	// `script --header` shows a recording's date.
	struct timespec date = { tar->archive_entry_mtime(entry) };
	futimens(fd, (struct timespec[]){ date, date });
	return NULL;
}

static struct psym_error *take_member(const struct psym_tar *tar, struct archive_entry *entry,
				      const char *folder, const struct psym_diag *diag)
{
	const char *member = tar->archive_entry_pathname(entry);
	if (!member || tar->archive_entry_filetype(entry) != AE_IFREG ||
	    tar->archive_entry_hardlink(entry))
		return NULL;
	if (!psym_path_stays_below(member))
		psym_warn(diag, "%s: %s is left out: it would lie outside the archive", tar->name,
			  member);
	AUTO_FREE char *path = psym_unpacked_path(folder, member);
	return path ? write_member(tar, entry, path) : NULL;
}

struct psym_error *psym_unpack(const char *archive, const char *folder, bool force,
			       const struct psym_diag *diag)
{
	AUTO_CLOSE int fd = -1;
	AUTO_TAR tar = { 0 };
	struct stat status = { 0 };
	struct psym_error *err = psym_file_open_regular(archive, &fd, &status);
	if (err || (err = psym_tar_read(&tar, fd, archive)))
		return err;
	uint64_t limit = force ? UINT64_MAX :
				 ALWAYS_ALLOWED + (uint64_t)status.st_size * MAX_GROWTH;
	for (uint64_t total = 0; !err;) {
		struct archive_entry *entry;
		int result = tar.archive_read_next_header(tar.archive, &entry);
		if (result == ARCHIVE_EOF)
			break;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return psym_tar_error(&tar);
		total = add_saturated(total + MEMBER_COST, (uint64_t)tar.archive_entry_size(entry));
		if (total > limit)
			return psym_errorf(
				PSYM_ERROR_LIMIT,
				"%s: it would grow over %d times; -f unpacks it if you trust it",
				archive, MAX_GROWTH);
		err = take_member(&tar, entry, folder, diag);
	}
	return err;
}
