// FORK, COMM and MMAP2 records for a process that is already running.
#include "capture/synthesize.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "capture/target.h"
#include "elf/elf.h"
#include "perfdata/format/proc_maps.h"
#include "perfdata/write/encode.h"

struct task {
	int pid, tid;
};

static struct psym_error *emit(struct psym_synthesizer *synthesizer, uint32_t type, uint16_t misc,
			       struct task task)
{
	struct psym_span body = buf_span(&synthesizer->body);
	synthesizer->body.size = 0;
	return synthesizer->body.failed ? psym_out_of_memory() :
					  synthesizer->emit(synthesizer->context, type, misc, body,
							    task.pid, task.tid);
}

static struct psym_error *emit_thread(struct psym_synthesizer *synthesizer, struct task task,
				      int parent, const char *name)
{
	struct psym_buf *body = &synthesizer->body;
	int creator = task.pid == task.tid ? parent : task.pid;
	encode_u32(body, (uint32_t)task.pid);
	encode_u32(body, (uint32_t)creator);
	encode_u32(body, (uint32_t)task.tid);
	encode_u32(body, (uint32_t)creator);
	encode_u64(body, 0); // the time
	struct psym_error *err =
		emit(synthesizer, PERF_RECORD_FORK, PERF_MISC_FORK_SYNTHESIZED, task);
	if (err)
		return err;
	encode_u32(body, (uint32_t)task.pid);
	encode_u32(body, (uint32_t)task.tid);
	psym_encode_text(body, name);
	return emit(synthesizer, PERF_RECORD_COMM, 0, task);
}

// Consumes `path`. The id stays empty unless the file there is the one that is mapped.
static struct psym_error *read_build_id(char *path, const struct psym_mmap *map,
					struct psym_build_id *ret)
{
	AUTO_FREE char *own = path;
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = own ? psym_elf_open(own, NULL, &elf) : psym_out_of_memory();
	// Overlays and btrfs give stat() another device than they give the map.
	if (elf && elf->file.status.st_ino == map->inode)
		*ret = elf->build_id;
	return err && err->code == PSYM_ERROR_MEMORY ? take_ptr(err) : NULL;
}

// map_files has even a file that was removed, but only for root.
static struct psym_error *seek_build_id(struct task task, const struct psym_mmap *map,
					struct psym_build_id *ret)
{
	struct psym_error *err =
		read_build_id(psym_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, task.tid,
					  map->start, map->start + map->size),
			      map, ret);
	if (!err && !ret->size)
		err = read_build_id(psym_format("/proc/%d/root%s", task.tid, map->path), map, ret);
	if (!err && !ret->size)
		err = read_build_id(psym_format("/proc/%d/exe", task.tid), map, ret);
	return err;
}

static struct psym_error *find_build_id(struct psym_synthesizer *synthesizer, struct task task,
					struct psym_mmap *map)
{
	if (!map->has_inode)
		return NULL;
	uint64_t key[] = { map->major, map->minor, map->inode };
	uint32_t index = psym_intern(&synthesizer->files, key, sizeof(key));
	if (index == PSYM_NO_ID ||
	    (index == synthesizer->build_ids.count &&
	     !vector_push(&synthesizer->build_ids, (struct psym_build_id){ 0 })))
		return psym_out_of_memory();
	struct psym_build_id *id = &synthesizer->build_ids.data[index];
	struct psym_error *err = id->size ? NULL : seek_build_id(task, map, id);
	map->build_id = *id;
	return err;
}

static struct psym_error *emit_map(struct psym_synthesizer *synthesizer, int pid,
				   const struct psym_mmap *map)
{
	struct psym_buf *body = &synthesizer->body;
	uint16_t misc = PERF_CPUMODE_USER | (map->executable ? 0 : PERF_MISC_MMAP_DATA);
	encode_u32(body, (uint32_t)pid);
	encode_u32(body, (uint32_t)pid);
	encode_u64(body, map->start);
	encode_u64(body, map->size);
	encode_u64(body, map->offset);
	if (map->build_id.size) {
		misc |= PERF_MISC_MMAP_BUILD_ID;
		buf_bytes(body, (const uint8_t[4]){ map->build_id.size }, 4);
		buf_bytes(body, map->build_id.bytes, PERF_BUILD_ID_SIZE);
	} else {
		encode_u32(body, map->major);
		encode_u32(body, map->minor);
		encode_u64(body, map->inode);
		encode_u64(body, 0); // the inode's generation, which /proc does not show
	}
	encode_u32(body, map->protection);
	encode_u32(body, map->shared ? MAP_SHARED : MAP_PRIVATE);
	// The kernel's records do not have the names that a program gives its memory.
	psym_encode_text(body, starts_with(map->path, "[anon:") ? "//anon" : map->path);
	return emit(synthesizer, PERF_RECORD_MMAP2, misc, (struct task){ pid, pid });
}

static bool is_anonymous_code(const struct psym_mmap *map)
{
	return map->executable && !map->has_inode;
}

// A program may move its code to anonymous memory, for huge pages. Then only the maps on either
// side tell which file it came from.
static bool borders_moved_code(const struct psym_mmap *maps, size_t count, size_t index)
{
	return maps[index].has_inode &&
	       ((index && is_anonymous_code(&maps[index - 1])) ||
		(index + 1 < count && is_anonymous_code(&maps[index + 1])));
}

static struct psym_error *emit_maps(struct psym_synthesizer *synthesizer, struct task task,
				    const char *text, struct psym_arena *arena)
{
	AUTO_BUF path = { 0 };
	AUTO_VECTOR(struct psym_mmap) maps = { 0 };
	for (struct psym_text rest = text_of_string(text), line; text_line(&rest, &line);) {
		struct psym_mmap map;
		if (psym_parse_proc_map(line, &path, &map) &&
		    (path.failed || !(map.path = psym_arena_string(arena, map.path)) ||
		     !vector_push(&maps, map)))
			return psym_out_of_memory();
	}
	for (size_t i = 0; i < maps.count; i++) {
		struct psym_mmap *map = &maps.data[i];
		bool names_code = map->executable || borders_moved_code(maps.data, maps.count, i);
		struct psym_error *err = names_code ? find_build_id(synthesizer, task, map) : NULL;
		if (!err && (names_code || synthesizer->data_maps))
			err = emit_map(synthesizer, task.pid, map);
		if (err)
			return err;
	}
	return NULL;
}

static struct psym_error *emit_named_thread(struct psym_synthesizer *synthesizer, struct task task,
					    int parent, struct psym_arena *arena)
{
	const char *name;
	struct psym_error *err =
		psym_read_text(arena, &name, "/proc/%d/task/%d/comm", task.pid, task.tid);
	return err || !name ? err : emit_thread(synthesizer, task, parent, name);
}

struct psym_error *psym_synthesize_process(struct psym_synthesizer *synthesizer, int pid,
					   bool with_maps)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	CLEANUP(id_set_free) struct psym_id_set threads = { 0 };
	const char *status, *maps = NULL;
	uint64_t parent;
	struct psym_error *err = psym_read_text(&arena, &status, "/proc/%d/status", pid);
	if (err || !text_to_decimal(psym_text_value(status, "PPid"), &parent) ||
	    (err = psym_id_set_add_folder(&threads, "/proc/%d/task", pid)) ||
	    (err = emit_named_thread(synthesizer, (struct task){ pid, pid }, (int)parent, &arena)))
		return err;
	vector_for_each(tid, &threads.ids) {
		struct task task = { pid, *tid };
		if (*tid != pid && (err = emit_named_thread(synthesizer, task, 0, &arena)))
			return err;
		// A first thread that has exited shows no maps, but the others still do.
		if (!with_maps || (maps && *maps))
			continue;
		if ((err = psym_read_text(&arena, &maps, "/proc/%d/task/%d/maps", pid, *tid)) ||
		    (maps && (err = emit_maps(synthesizer, task, maps, &arena))))
			return err;
	}
	return NULL;
}

// The id that samples have is the file handle of the cgroup's folder. 0 for anything else.
static uint64_t cgroup_id(const char *path)
{
	union {
		struct file_handle handle;
		uint64_t words[2];
	} found = { .handle.handle_bytes = sizeof(uint64_t) };
	struct stat status;
	int mount;
	if (lstat(path, &status) || !S_ISDIR(status.st_mode) ||
	    name_to_handle_at(AT_FDCWD, path, &found.handle, &mount, 0))
		return 0;
	return found.words[1];
}

// Those from `path` down. A cgroup's name is its path without the root's.
static struct psym_error *emit_cgroups(struct psym_synthesizer *synthesizer, const char *path,
				       size_t root_length)
{
	uint64_t id = cgroup_id(path);
	if (!id)
		return NULL;
	encode_u64(&synthesizer->body, id);
	psym_encode_text(&synthesizer->body, path[root_length] ? path + root_length : "/");
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	AUTO_FREE struct psym_names names = { 0 };
	struct psym_error *err = emit(synthesizer, PERF_RECORD_CGROUP, 0, (struct task){ 0 });
	if (!err)
		err = psym_list_folder(&arena, &names, "%s", path);
	for (size_t i = 0; !err && i < names.items.count; i++) {
		AUTO_FREE char *inner = psym_format("%s/%s", path, names.items.data[i]);
		err = inner ? emit_cgroups(synthesizer, inner, root_length) : psym_out_of_memory();
	}
	return err;
}

struct psym_error *psym_synthesize_cgroups(struct psym_synthesizer *synthesizer)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const char *root = NULL;
	struct psym_error *err = psym_find_cgroup_root(&arena, &root);
	return err ? err : emit_cgroups(synthesizer, root, strlen(root));
}

void psym_synthesizer_free(struct psym_synthesizer *synthesizer)
{
	psym_buf_free(&synthesizer->body);
	psym_intern_free(&synthesizer->files);
	vector_free(&synthesizer->build_ids);
}
