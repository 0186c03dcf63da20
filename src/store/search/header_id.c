// Looks for signs that a file was replaced before perf read its build id.
#include "store/search/header_id.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "store/search/identity.h"

enum evidence { NO_EVIDENCE, ID_IS_OWN, ID_IS_OF_SUCCESSOR };

static bool sees_recording_host(const struct psym_store *store)
{
	return !store_is_sealed(store) && !store->options.symfs && store->origin.written_ns;
}

// NULL unless the file has the identity's build id.
static struct psym_elf *open_build(const struct psym_store *store,
				   const struct psym_identity *identity, const char *path)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	psym_ignore_error(store->diag, psym_elf_open(path, NULL, &elf));
	return elf && build_id_equal(&elf->build_id, &identity->build_id) ? take_ptr(elf) : NULL;
}

// A file cannot be replaced without a change to a folder on its path. Where there was none, the
// inode that ran lay at that path in another mount namespace.
static bool path_changed_since(const char *path, int64_t time)
{
	char folder[PATH_MAX];
	snprintf(folder, sizeof(folder), "%s", path);
	for (char *slash; (slash = strrchr(folder, '/'));) {
		*slash = '\0';
		struct stat status;
		if (stat(*folder ? folder : "/", &status) == 0 &&
		    timespec_ns(status.st_mtim) >= time)
			return true;
	}
	return false;
}

static enum evidence evidence_at_path(const struct psym_store *store,
				      const struct psym_identity *identity)
{
	const struct psym_origin *origin = &store->origin;
	CLEANUP(psym_elf_close_guard)
	struct psym_elf *elf = open_build(store, identity, identity->path);
	if (!elf)
		return NO_EVIDENCE;
	enum psym_inode_match match = psym_match_inode(origin, identity, elf);
	if (match == PSYM_INODE_SAME)
		return ID_IS_OWN;
	bool was_there = timespec_ns(elf->file.status.st_ctim) <= origin->written_ns;
	if (match != PSYM_INODE_OTHER || !was_there || !psym_on_recorded_device(identity, elf))
		return NO_EVIDENCE;
	return path_changed_since(identity->path, psym_earliest_map_time(origin, identity)) ?
		       ID_IS_OF_SUCCESSOR :
		       NO_EVIDENCE;
}

// 0 if the file system does not keep it.
static int64_t birth_time(const char *path)
{
	struct statx status;
	if (statx(AT_FDCWD, path, 0, STATX_BTIME, &status) || !(status.stx_mask & STATX_BTIME))
		return 0;
	return status.stx_btime.tv_sec * NS_PER_SECOND + status.stx_btime.tv_nsec;
}

// As it writes the header, perf makes PATH/ID/elf a hard link to the file that it read the id from,
// or else a copy, which is younger than its folder.
static enum evidence evidence_in_cache(const struct psym_store *store,
				       const struct psym_identity *identity, const char *cache)
{
	const struct psym_origin *origin = &store->origin;
	char id[PSYM_BUILD_ID_TEXT], folder[PATH_MAX], path[PATH_MAX + sizeof("/elf")];
	snprintf(folder, sizeof(folder), "%s%s/%s", cache, identity->path,
		 psym_build_id_format(&identity->build_id, id));
	snprintf(path, sizeof(path), "%s/elf", folder);
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = open_build(store, identity, path);
	if (!elf || !psym_on_recorded_device(identity, elf))
		return NO_EVIDENCE;
	enum psym_inode_match match = psym_match_inode(origin, identity, elf);
	if (match == PSYM_INODE_SAME)
		return ID_IS_OWN;
	int64_t cached = birth_time(folder);
	bool linked_by_recorder = birth_time(path) < cached && cached <= origin->written_ns &&
				  cached >= psym_latest_map_time(origin, identity);
	return match == PSYM_INODE_OTHER && linked_by_recorder ? ID_IS_OF_SUCCESSOR : NO_EVIDENCE;
}

static enum evidence evidence_on_host(const struct psym_store *store,
				      const struct psym_identity *identity)
{
	enum evidence evidence = evidence_at_path(store, identity);
	for (size_t i = 0; evidence != ID_IS_OWN && i < store->caches.count; i++) {
		enum evidence cached = evidence_in_cache(store, identity, store->caches.data[i]);
		if (cached != NO_EVIDENCE)
			evidence = cached;
	}
	return evidence;
}

bool psym_id_is_of_successor(const struct psym_store *store, const struct psym_identity *identity)
{
	const struct psym_origin *origin = &store->origin;
	if (!identity->id_from_header || !identity->has_inode || psym_map_is_injected(identity))
		return false;
	if (identity->overwritten)
		return true;
	enum evidence evidence = sees_recording_host(store) ? evidence_on_host(store, identity) :
							      NO_EVIDENCE;
	if (evidence != NO_EVIDENCE)
		return evidence == ID_IS_OF_SUCCESSOR;
	// An archive has the verdict that was reached when it was packed.
	return !origin->archived && origin->has_successor &&
	       origin->has_successor(origin->context, identity);
}

// When the recorded inode was last written to, if that was before the header was; else 0.
static int64_t time_of_last_write(struct psym_store *store, const struct psym_identity *identity)
{
	const struct psym_origin *origin = &store->origin;
	struct psym_identity earlier = *identity;
	earlier.overwritten = true;
	// An archive does not say when, so every map counts as older.
	if (origin->archived)
		return psym_archive_knows_binary(store, &earlier) ? INT64_MAX : 0;
	struct stat status;
	if (!sees_recording_host(store) || psym_host_of(origin) != PSYM_HOST_OWN ||
	    stat(identity->path, &status) || status.st_ino != identity->inode)
		return 0;
	int64_t written = timespec_ns(status.st_mtim);
	return written <= origin->written_ns &&
			       written >= psym_earliest_map_time(origin, identity) ?
		       written :
		       0;
}

bool psym_store_was_overwritten(struct psym_store *store, const struct psym_identity *identity,
				struct psym_last_write *last_write)
{
	if (!identity->has_inode)
		return false;
	if (last_write->inode != identity->inode)
		*last_write = (struct psym_last_write){ identity->inode,
							time_of_last_write(store, identity) };
	return last_write->time == INT64_MAX ||
	       (last_write->time &&
		last_write->time > psym_latest_map_time(&store->origin, identity));
}
