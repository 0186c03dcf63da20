// Writes an archive's members below one folder, within limits on their growth and their paths.
#include "store/archive/unpack.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/inflate.h"
#include "base/sink.h"
#include "store/archive/manifest.h"
#include "store/cache/cache.h"
#include "store/folder.h"

enum {
	// Stack copies are mostly zeros, so a recording may shrink a hundred times.
	MAX_GROWTH = 500,
	ALWAYS_ALLOWED = 256 << 20,
	MEMBER_COST = 16 << 10, // so that empty members count too
	TAR_MAGIC_AT = 257,
};

// Copies the first bytes of a file, a socket or a pipe, and leaves them to be read.
static ssize_t peek(int fd, uint8_t *to, size_t size)
{
	ssize_t got = pread(fd, to, size, 0);
	if (got < 0)
		got = recv(fd, to, size, MSG_PEEK);
	int ends[2];
	if (got >= 0 || pipe2(ends, O_CLOEXEC))
		return got;
	got = tee(fd, ends[1], size, 0);
	if (got > 0)
		got = read(ends[0], to, size);
	close(ends[0]);
	close(ends[1]);
	return got;
}

static bool has_perf_magic(const uint8_t head[8])
{
	return memcmp(head, "PERFILE2", 8) == 0 || memcmp(head, "2ELIFREP", 8) == 0 ||
	       memcmp(head, "PERFFILE", 8) == 0;
}

bool psym_starts_as_archive(int fd)
{
	uint8_t head[TAR_MAGIC_AT + 5] = { 0 };
	if (peek(fd, head, sizeof(head)) <= 0 || has_perf_magic(head))
		return false;
	// pzstd starts with a frame that is to be skipped.
	return psym_codec_of((struct psym_span){ head, sizeof(head) }) != PSYM_CODEC_NONE ||
	       memcmp(head, "\x50\x2a\x4d\x18", 4) == 0 || memcmp(head, "BZh", 3) == 0 ||
	       memcmp(head + TAR_MAGIC_AT, "ustar", 5) == 0;
}

bool psym_looks_like_archive(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	return !err && psym_starts_as_archive(fd);
}

bool psym_looks_like_recording(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	uint8_t head[8] = { 0 };
	return peek(fd, head, sizeof(head)) > 0 && has_perf_magic(head);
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
	const char *slash = memrchr(member, '/', (size_t)(name - 1 - member));
	char parent[NAME_MAX + 1] = "";
	if (slash)
		snprintf(parent, sizeof(parent), "%.*s", (int)(name - slash - 2), slash + 1);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(name, names[i]) == 0 && is_id(parent, ret_id))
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
	// Removal goes only so deep, so all but the last two parts of a path become one folder.
	const char *last = strrchr(member, '/');
	const char *cut = last ? memrchr(member, '/', (size_t)(last - member)) : NULL;
	if (!cut || cut == strchr(member, '/'))
		return psym_format("%s/%s", folder, member);
	return psym_format("%s/%016" PRIx64 "%s", folder,
			   hash_bytes(member, (size_t)(cut - member)), cut);
}

struct unpacker {
	struct psym_tar tar;
	struct stat status; // of the archive
	const char *folder;
	bool force;
	const struct psym_diag *diag;
	uint64_t total; // of what has been unpacked
	struct psym_unpacked *unpacked;
};

// A pipe has no size, so there the limit grows with what has been read.
static struct psym_error *check_growth(const struct unpacker *unpacker, uint64_t more)
{
	const struct psym_tar *tar = &unpacker->tar;
	uint64_t size = max_u64((uint64_t)unpacker->status.st_size,
				(uint64_t)tar->archive_filter_bytes(tar->archive, -1));
	if (unpacker->force ||
	    add_saturated(unpacker->total, more) <= ALWAYS_ALLOWED + size * MAX_GROWTH)
		return NULL;
	return psym_errorf(PSYM_ERROR_LIMIT,
			   "%s: it would grow over %d times; -f unpacks it if you trust it",
			   tar->name, MAX_GROWTH);
}

// The start of a recording is of use without its end, but a tar file's manifest may be what is
// lost.
static struct psym_error *meet_damage(const struct unpacker *unpacker)
{
	struct psym_error *err = psym_tar_error(&unpacker->tar);
	if (unpacker->unpacked->is_tar || unpacker->total == MEMBER_COST ||
	    err->code != PSYM_ERROR_FORMAT)
		return err;
	psym_warn(unpacker->diag, "%s; what came before is used", err->message);
	psym_error_free(err);
	return NULL;
}

static struct psym_error *copy_data(struct unpacker *unpacker, int fd)
{
	const struct psym_tar *tar = &unpacker->tar;
	struct psym_sink sink = sink_of_fd(fd, psym_temporary_folder());
	const void *block;
	size_t size;
	la_int64_t offset;
	for (int result; (result = tar->archive_read_data_block(tar->archive, &block, &size,
								&offset)) != ARCHIVE_EOF;) {
		if (result != ARCHIVE_OK)
			return meet_damage(unpacker);
		unpacker->total += size;
		struct psym_error *err = check_growth(unpacker, 0);
		if (err)
			return err;
		// A sparse member has holes between its blocks.
		err = lseek(fd, offset, SEEK_SET) < 0 ?
			      psym_error_system(errno, "%s", sink.name) :
			      psym_sink_write(&sink, (struct psym_span){ block, size });
		if (err)
			return psym_error_prefix(err, "unpacking %s", tar->name);
	}
	return NULL;
}

// Files are judged by their dates, and `script --header` shows the recording's. gzip and its like
// give the compressed file the date of the plain one. Zero is unknown.
static struct timespec date_of(const struct unpacker *unpacker, struct archive_entry *entry)
{
	if (unpacker->unpacked->is_tar)
		return (struct timespec){ unpacker->tar.archive_entry_mtime(entry) };
	return S_ISREG(unpacker->status.st_mode) ? unpacker->status.st_mtim :
						   (struct timespec){ 0 };
}

static struct psym_error *write_member(struct unpacker *unpacker, struct archive_entry *entry,
				       const char *path)
{
	const struct psym_tar *tar = &unpacker->tar;
	struct psym_error *err = psym_make_parents(path);
	if (err)
		return psym_error_prefix(err, "unpacking %s", tar->name);
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0 || (unpacker->unpacked->is_tar && ftruncate(fd, tar->archive_entry_size(entry))))
		return psym_error_system(errno, "unpacking %s: %s", tar->name, path);
	if ((err = copy_data(unpacker, fd)))
		return err;
	struct timespec date = date_of(unpacker, entry);
	futimens(fd, (struct timespec[]){ date, date });
	return NULL;
}

static struct psym_error *take_member(struct unpacker *unpacker, struct archive_entry *entry)
{
	const struct psym_tar *tar = &unpacker->tar;
	struct psym_unpacked *unpacked = unpacker->unpacked;
	const char *member = unpacked->is_tar ? tar->archive_entry_pathname(entry) :
						PSYM_RECORDING_MEMBER;
	if (!member || tar->archive_entry_filetype(entry) != AE_IFREG ||
	    tar->archive_entry_hardlink(entry))
		return NULL;
	while (starts_with(member, "./"))
		member += 1 + strspn(member + 1, "/");
	if (!psym_path_stays_below(member)) {
		psym_warn(unpacker->diag, "%s: %s is left out: it would lie outside the archive",
			  tar->name, member);
		return NULL;
	}
	AUTO_FREE char *path = psym_unpacked_path(unpacker->folder, member);
	AUTO_FREE char *name = psym_format("%s/%s", tar->name, member);
	uint32_t id = path ? psym_intern(&unpacked->paths, path, strlen(path)) : PSYM_NO_ID;
	if (id == PSYM_NO_ID || !name || !vector_reserve(&unpacked->names, 1))
		return psym_out_of_memory();
	if (id < unpacked->names.count) // of two members with one name, the first counts
		return NULL;
	unpacked->names.data[unpacked->names.count++] = take_ptr(name);
	return write_member(unpacker, entry, path);
}

static struct psym_error *take_members(struct unpacker *unpacker)
{
	const struct psym_tar *tar = &unpacker->tar;
	do {
		struct archive_entry *entry;
		int result = tar->archive_read_next_header(tar->archive, &entry);
		if (result == ARCHIVE_EOF)
			break;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			return psym_tar_error(tar);
		unpacker->unpacked->is_tar = tar->archive_format(tar->archive) !=
					     ARCHIVE_FORMAT_RAW;
		unpacker->total += MEMBER_COST;
		uint64_t size = (uint64_t)tar->archive_entry_size(entry), before = unpacker->total;
		struct psym_error *err =
			S_ISREG(unpacker->status.st_mode) ? check_growth(unpacker, size) : NULL;
		if (err || (err = take_member(unpacker, entry)))
			return err;
		// Holes, and members that are passed over, count too.
		unpacker->total = max_u64(unpacker->total, add_saturated(before, size));
		if ((err = check_growth(unpacker, 0)))
			return err;
	} while (unpacker->unpacked->is_tar);
	return NULL;
}

struct psym_error *psym_unpack(int fd, const char *name, const char *folder, bool force,
			       const struct psym_diag *diag, struct psym_unpacked *unpacked)
{
	struct unpacker unpacker = {
		.folder = folder, .force = force, .diag = diag, .unpacked = unpacked
	};
	if (fstat(fd, &unpacker.status))
		return psym_error_system(errno, "%s", name);
	struct psym_error *err = psym_tar_read(&unpacker.tar, fd, name);
	if (!err)
		err = take_members(&unpacker);
	psym_tar_close(&unpacker.tar);
	return err;
}

void psym_unpacked_free(struct psym_unpacked *unpacked)
{
	psym_intern_free(&unpacked->paths);
	vector_for_each(name, &unpacked->names)
		free(*name);
	vector_free(&unpacked->names);
}
