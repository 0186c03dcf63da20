// Holds mapped files by their ids until they are cached or of no more use.
#include "record/file_keeper.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/table.h"
#include "perfdata/format/extensions.h"
#include "perfdata/write/encode.h"
#include "store/cache/cache.h"

// Long enough for the last samples of a process to have been unwound.
#define HOLD_NS (10 * NS_PER_SECOND)

// Where the parts of an MMAP2 record lie.
enum { MAP_ID_OFFSET = 40, MAP_ID_SIZE = 24, MAP_PATH_OFFSET = 72 };

struct held_file {
	struct psym_build_id id; // its build id, or else its content id
	bool has_build_id;
	struct psym_elf *elf; // mapped, so that it costs no descriptor; NULL once it is taken
	bool cached;
	uint64_t version; // its key in `by_version`, or 0
	int32_t first_pid, last_pid; // of those that have mapped it
	uint64_t last_mapped;
};

struct psym_file_keeper {
	struct psym_file_keeper_options options;
	pthread_mutex_t lock; // over the tables
	struct psym_table by_id; // by key_of_id()
	struct psym_table by_version; // those whose maps come without an id; by key_of_version()
	uint64_t next_sweep;

	pthread_mutex_t copy_lock; // taken first. The drain thread never waits for a copy
	bool cache_failed;
};

static uint64_t key_of_id(const struct psym_build_id *id)
{
	return hash_bytes(id->bytes, id->size);
}

static uint64_t key_of_version(const struct stat *status)
{
	uint64_t words[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
			     (uint64_t)timespec_ns(status->st_mtim),
			     (uint64_t)timespec_ns(status->st_ctim) };
	return hash_bytes(words, sizeof(words)) | 1;
}

static struct held_file *find(const struct psym_file_keeper *keeper, const struct psym_build_id *id)
{
	struct held_file *file = table_pointer(&keeper->by_id, key_of_id(id));
	return file && build_id_equal(&file->id, id) ? file : NULL;
}

static void free_file(struct held_file *file)
{
	psym_elf_close(file->elf);
	free(file);
}

// When a file is mapped

// Consumes `elf`. NULL without memory.
static struct held_file *hold(struct psym_file_keeper *keeper, struct psym_elf *elf, int32_t pid)
{
	struct held_file held = { elf->build_id, elf->build_id.size, elf, .first_pid = pid };
	if (!held.has_build_id) {
		held.id = psym_content_id(elf->file.bytes);
		psym_file_release(&elf->file, elf->file.bytes);
	}
	struct held_file *file = table_pointer(&keeper->by_id, key_of_id(&held.id));
	if (!file && (file = malloc(sizeof(*file)))) {
		if (psym_table_set_pointer(&keeper->by_id, key_of_id(&held.id), file))
			return memcpy(file, &held, sizeof(held));
		free(take_ptr(file));
	}
	psym_elf_close(elf);
	return file;
}

// Takes the file at `path` if it is the one that was mapped. Else `*ret` stays NULL.
static struct psym_error *try_path(struct psym_file_keeper *keeper, const char *path,
				   const struct psym_mmap *map, struct held_file **ret)
{
	struct stat status;
	// Overlays and btrfs give stat() another device than they give the map.
	if (stat(path, &status) || (!map->build_id.size && status.st_ino != map->inode))
		return NULL;
	uint64_t version = map->build_id.size ? 0 : key_of_version(&status);
	if ((*ret = version ? table_pointer(&keeper->by_version, version) : NULL))
		return NULL;
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	if (!psym_ignore_error(keeper->options.diag, psym_elf_open(path, NULL, &elf)) ||
	    !same_file(&status, &elf->file.status) ||
	    (map->build_id.size && !build_id_equal(&map->build_id, &elf->build_id)))
		return NULL;
	struct held_file *file = *ret = hold(keeper, take_ptr(elf), map->pid);
	if (!file || (version && !psym_table_set_pointer(&keeper->by_version, version, file)))
		return psym_out_of_memory();
	if (version && file->version)
		psym_table_remove(&keeper->by_version, file->version);
	file->version = version ? version : file->version;
	return NULL;
}

// map_files has even a file that was removed, but only for root.
static struct psym_error *open_mapped(struct psym_file_keeper *keeper, const struct psym_mmap *map,
				      struct held_file **ret)
{
	AUTO_FREE char *in_root = psym_format("/proc/%d/root%s", map->tid, map->path);
	AUTO_FREE char *of_map = psym_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, map->tid,
					     map->start, map->start + map->size);
	AUTO_FREE char *program = psym_format("/proc/%d/exe", map->tid);
	if (!in_root || !of_map || !program)
		return psym_out_of_memory();
	const char *paths[] = { in_root, map->path, of_map, program };
	struct psym_error *err = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(paths) && !err && !*ret; i++)
		err = try_path(keeper, paths[i], map, ret);
	return err;
}

// The kernel gives no build id if the page that holds it is not in memory, or before Linux 5.12.
static void write_with_id(struct psym_span record, const struct psym_mmap *map,
			  const struct held_file *file, struct psym_buf *out)
{
	uint16_t misc = load_u16(record.data + 4, false);
	size_t start = psym_encode_record_start(
		out, PERF_RECORD_MMAP2, file->has_build_id ? misc | PERF_MISC_MMAP_BUILD_ID : misc);
	size_t cut = file->has_build_id ? MAP_ID_OFFSET :
					  MAP_PATH_OFFSET + ((strlen(map->path) + 8) & ~(size_t)7);
	buf_bytes(out, record.data + PERF_RECORD_HEADER_SIZE, cut - PERF_RECORD_HEADER_SIZE);
	if (file->has_build_id) {
		buf_bytes(out, (const uint8_t[4]){ file->id.size }, 4);
		buf_bytes(out, file->id.bytes, PERF_BUILD_ID_SIZE);
		cut += MAP_ID_SIZE;
	} else {
		psym_write_content_id(out, &file->id);
	}
	buf_bytes(out, record.data + cut, record.size - cut);
	psym_encode_record_end(out, start);
}

static struct psym_error *see_map(void *context, struct psym_capture *capture,
				  struct psym_span bytes, struct psym_buf *amended)
{
	static const struct psym_header host;
	struct psym_file_keeper *keeper = context;
	struct psym_record record = record_of_host(bytes);
	struct psym_mmap map;
	if (record.type != PERF_RECORD_MMAP2 || !psym_decode_mmap(&host, &record, &map) ||
	    !map.executable || map.path[0] != '/' || (!map.build_id.size && !map.has_inode))
		return NULL;
	pthread_mutex_lock(&keeper->lock);
	struct held_file *file = map.build_id.size ? find(keeper, &map.build_id) : NULL;
	struct psym_error *err = file ? NULL : open_mapped(keeper, &map, &file);
	if (file && !err) {
		file->last_pid = map.pid;
		file->last_mapped = psym_capture_now(capture);
		if (!map.build_id.size)
			write_with_id(bytes, &map, file, amended);
	}
	pthread_mutex_unlock(&keeper->lock);
	return err;
}

// When its processes have ended

static bool has_ended(int32_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

// If a third process still runs it, the file is sought as usual once a frame is in it.
static bool is_of_use(const struct held_file *file, uint64_t now)
{
	return now - file->last_mapped < HOLD_NS || !has_ended(file->last_pid) ||
	       !has_ended(file->first_pid);
}

static struct psym_error *sweep(void *context, struct psym_capture *capture)
{
	struct psym_file_keeper *keeper = context;
	uint64_t now = psym_capture_now(capture);
	if (now < keeper->next_sweep)
		return NULL;
	keeper->next_sweep = now + HOLD_NS / 2;
	AUTO_VECTOR(struct held_file *) useless = { 0 };
	bool listed = true;
	pthread_mutex_lock(&keeper->lock);
	table_for_each(slot, &keeper->by_id)
		if (!is_of_use(slot->pointer, now))
			listed = listed && vector_push(&useless, slot->pointer);
	vector_for_each(file, &useless) {
		psym_table_remove(&keeper->by_id, key_of_id(&(*file)->id));
		psym_table_remove(&keeper->by_version, (*file)->version);
		free_file(*file);
	}
	pthread_mutex_unlock(&keeper->lock);
	return listed ? NULL : psym_out_of_memory();
}

// When a frame is in it

// Holding a file does not keep it from being written over in place, as `cp` does.
static bool was_overwritten(const struct psym_elf *elf, const char *path)
{
	const struct stat *then = &elf->file.status;
	struct stat now;
	return stat(path, &now) == 0 && same_file(&now, then) &&
	       (now.st_size != then->st_size ||
		timespec_ns(now.st_mtim) != timespec_ns(then->st_mtim));
}

static bool copy_to_cache(struct psym_file_keeper *keeper, const struct psym_elf *elf,
			  const char *path, const struct psym_build_id *id)
{
	if (keeper->cache_failed || was_overwritten(elf, path))
		return false;
	AUTO_FREE char *link = psym_cache_link(keeper->options.cache, id);
	AUTO_FREE char *copy = link ? psym_format("%s/elf", link) : NULL;
	bool was_cached = copy && access(copy, F_OK) == 0;
	struct psym_error *err = copy ? psym_cache_add_as(keeper->options.cache, elf, path, id) :
					psym_out_of_memory();
	// It changed while it was copied. A write from a part that is gone fails with EFAULT.
	if (copy && (was_overwritten(elf, path) || (err && err->errnum == EFAULT))) {
		if (!was_cached)
			unlink(copy);
		psym_ignore_error(keeper->options.diag, err);
		return was_cached;
	}
	keeper->cache_failed = err;
	psym_warn_error(keeper->options.diag,
			psym_error_prefix(err, "files cannot be cached, so keep them as they are"));
	return !keeper->cache_failed;
}

static bool keep_held(struct psym_file_keeper *keeper, const char *path,
		      const struct psym_build_id *id)
{
	pthread_mutex_lock(&keeper->lock);
	struct held_file *file = find(keeper, id);
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = file ? take_ptr(file->elf) : NULL;
	bool cached = file && file->cached;
	pthread_mutex_unlock(&keeper->lock);
	if (!elf || !copy_to_cache(keeper, elf, path, id))
		return cached;
	pthread_mutex_lock(&keeper->lock);
	if ((file = find(keeper, id)))
		file->cached = true;
	pthread_mutex_unlock(&keeper->lock);
	return true;
}

bool psym_file_keeper_keep(void *context, const struct psym_identity *identity,
			   const struct psym_elf *found)
{
	struct psym_file_keeper *keeper = context;
	const struct psym_build_id *build_id = found ? &found->build_id : &identity->build_id;
	const struct psym_build_id *id = build_id->size ? build_id : &identity->content_id;
	if (!identity->executable || !id->size)
		return false;
	pthread_mutex_lock(&keeper->copy_lock);
	bool kept = found ? copy_to_cache(keeper, found, identity->path, id) :
			    keep_held(keeper, identity->path, id);
	pthread_mutex_unlock(&keeper->copy_lock);
	if (build_id->size)
		psym_warn_error(keeper->options.diag,
				keeper->options.used(keeper->options.context, identity->path, id));
	return kept;
}

struct psym_capture_observer psym_file_keeper_observer(struct psym_file_keeper *keeper)
{
	return (struct psym_capture_observer){ .context = keeper,
					       .amend = see_map,
					       .round = sweep };
}

struct psym_file_keeper *psym_file_keeper_create(const struct psym_file_keeper_options *options)
{
	struct psym_file_keeper *keeper = calloc(1, sizeof(*keeper));
	if (keeper) {
		keeper->options = *options;
		pthread_mutex_init(&keeper->lock, NULL);
		pthread_mutex_init(&keeper->copy_lock, NULL);
	}
	return keeper;
}

void psym_file_keeper_destroy(struct psym_file_keeper *keeper)
{
	if (!keeper)
		return;
	table_for_each(slot, &keeper->by_id)
		free_file(slot->pointer);
	psym_table_free(&keeper->by_id);
	psym_table_free(&keeper->by_version);
	pthread_mutex_destroy(&keeper->lock);
	pthread_mutex_destroy(&keeper->copy_lock);
	free(keeper);
}
