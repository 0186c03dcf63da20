// Follows the processes that generate code, and looks at their files in each round.
#include "record/jit_keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/sort.h"
#include "base/table.h"
#include "machine/process.h"
#include "record/jit_copy.h"
#include "store/cache/cache.h"
#include "store/search/host.h"

// So that a large file, as when attaching, does not keep the rings waiting.
enum { BYTES_PER_ROUND = 4 << 20 };

// The rings of the CPUs are not in order among themselves, so a round's events are sorted first.
struct event {
	uint64_t time;
	enum { FORKED, EXECUTED, EXITED, MAPPED_CODE, MAPPED_DUMP } kind;
	int32_t pid, parent_pid;
	int dump_fd;
	char *dump_path;
};

// Of a process that has generated code.
struct watch {
	int32_t pid, inner_pid;
	uint64_t start_time;
	int64_t started_ns; // since the epoch
	uid_t owner;
	int tmp_fd; // its /tmp, which this keeps after its mounts have gone
	struct psym_jit_copy map, dump;
	int dump_fd;
	char *dump_path;
	bool has_exited;
};

struct psym_jit_keeper {
	const char *cache, *recording_id;
	const struct psym_diag *diag;
	struct psym_capture *capture;
	VECTOR(struct event) events;
	struct psym_table start_times; // by pid, of those that were forked or have called exec
	struct psym_table watches; // by pid
	bool failed;
};

// Copying

static uint64_t now_of(void *keeper)
{
	return psym_capture_now(((struct psym_jit_keeper *)keeper)->capture);
}

static void copy_file(struct psym_jit_keeper *keeper, struct watch *watch, int fd, bool is_map)
{
	AUTO_FREE char *name = psym_cache_jit_name(keeper->recording_id, watch->pid,
						   watch->start_time,
						   is_map ? NULL : watch->dump_path);
	AUTO_FREE char *path = name ? psym_format("%s/%s", keeper->cache, name) : NULL;
	struct psym_error *err = path ? psym_jit_copy_catch_up(is_map ? &watch->map : &watch->dump,
							       fd, path, BYTES_PER_ROUND,
							       is_map ? now_of : NULL, keeper) :
					psym_out_of_memory();
	keeper->failed = err;
	psym_warn_error(keeper->diag, psym_error_prefix(err, "a JIT's names cannot be cached"));
}

// Anyone can write to /tmp, and an earlier process may have had the pid. Files are dated by a
// coarser clock than processes.
static bool is_own_map(const struct watch *watch, const struct stat *status)
{
	return S_ISREG(status->st_mode) &&
	       (status->st_uid == watch->owner || psym_owner_is_trusted(status)) &&
	       timespec_ns(status->st_mtim) + NS_PER_SECOND >= watch->started_ns;
}

static void look_at_map(struct psym_jit_keeper *keeper, struct watch *watch)
{
	char name[32];
	snprintf(name, sizeof(name), "perf-%d.map", watch->inner_pid);
	uint64_t now = now_of(keeper);
	struct stat status, opened;
	if (fstatat(watch->tmp_fd, name, &status, AT_SYMLINK_NOFOLLOW) ||
	    !is_own_map(watch, &status))
		return;
	if (!psym_jit_copy_is_behind(&watch->map, &status)) {
		watch->map.seen_time = now;
		return;
	}
	AUTO_CLOSE int fd =
		openat(watch->tmp_fd, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	if (fd < 0 || fstat(fd, &opened) || !same_file(&status, &opened))
		return;
	copy_file(keeper, watch, fd, true);
}

static void look_at_dump(struct psym_jit_keeper *keeper, struct watch *watch)
{
	struct stat status;
	if (watch->dump_fd >= 0 && fstat(watch->dump_fd, &status) == 0 &&
	    psym_jit_copy_is_behind(&watch->dump, &status))
		copy_file(keeper, watch, watch->dump_fd, false);
}

// A process that goes on writing must not hold us for ever, so only full pieces count as behind.
static void copy_the_rest(struct psym_jit_keeper *keeper, struct watch *watch)
{
	while (!keeper->failed) {
		uint64_t before = watch->map.position.offset + watch->dump.position.offset;
		look_at_map(keeper, watch);
		look_at_dump(keeper, watch);
		if (watch->map.position.offset + watch->dump.position.offset <
		    before + BYTES_PER_ROUND / 2)
			break;
	}
}

// Following processes

static struct watch *find_watch(const struct psym_jit_keeper *keeper, int32_t pid)
{
	return table_pointer(&keeper->watches, (uint32_t)pid);
}

static void free_watch(struct watch *watch)
{
	psym_close_guard(&watch->tmp_fd);
	psym_close_guard(&watch->dump_fd);
	free(watch->dump_path);
	free(watch);
}

static void end_watch(struct psym_jit_keeper *keeper, int32_t pid)
{
	struct watch *watch = find_watch(keeper, pid);
	if (!watch)
		return;
	copy_the_rest(keeper, watch);
	psym_table_remove(&keeper->watches, (uint32_t)pid);
	free_watch(watch);
}

// A process that has gone already is taken to have had our /tmp.
static void locate(struct psym_jit_keeper *keeper, struct watch *watch)
{
	char path[48];
	struct psym_host_process running;
	struct stat status;
	struct timespec now = { 0 };
	clock_gettime(CLOCK_REALTIME, &now);
	if (!psym_host_process(watch->pid, &running))
		running = (struct psym_host_process){ timespec_ns(now), watch->pid };
	watch->inner_pid = running.inner_pid;
	watch->started_ns = watch->start_time ? timespec_ns(now) - (int64_t)(now_of(keeper) -
									     watch->start_time) :
						running.start_time;
	snprintf(path, sizeof(path), "/proc/%d", watch->pid);
	watch->owner = stat(path, &status) == 0 ? status.st_uid : 0;
	snprintf(path, sizeof(path), "/proc/%d/root/tmp", watch->pid);
	watch->tmp_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (watch->tmp_fd < 0 && watch->inner_pid == watch->pid)
		watch->tmp_fd = open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// NULL without memory.
static struct watch *start_watch(struct psym_jit_keeper *keeper, int32_t pid)
{
	struct watch *watch = find_watch(keeper, pid);
	if (watch)
		return watch;
	watch = calloc(1, sizeof(*watch));
	if (!watch || !psym_table_set_pointer(&keeper->watches, (uint32_t)pid, watch)) {
		free(watch);
		return NULL;
	}
	watch->pid = pid;
	watch->start_time = table_number(&keeper->start_times, (uint32_t)pid);
	watch->dump_fd = -1;
	locate(keeper, watch);
	return watch;
}

// A forked child runs its parent's runtime, which may start files of its own.
static bool apply_start(struct psym_jit_keeper *keeper, const struct event *event)
{
	if (event->time < table_number(&keeper->start_times, (uint32_t)event->pid))
		return true;
	end_watch(keeper, event->pid);
	return psym_table_set_number(&keeper->start_times, (uint32_t)event->pid, event->time) &&
	       (event->kind != FORKED || !find_watch(keeper, event->parent_pid) ||
		start_watch(keeper, event->pid));
}

static bool apply_map(struct psym_jit_keeper *keeper, struct event *event)
{
	struct watch *watch = start_watch(keeper, event->pid);
	if (!watch || event->kind != MAPPED_DUMP ||
	    (watch->dump_path && strcmp(watch->dump_path, event->dump_path) == 0))
		return watch;
	copy_the_rest(keeper, watch);
	psym_close_guard(&watch->dump_fd);
	free(watch->dump_path);
	watch->dump = (struct psym_jit_copy){ 0 };
	watch->dump_path = take_ptr(event->dump_path);
	watch->dump_fd = event->dump_fd;
	event->dump_fd = -1;
	return true;
}

// False without memory.
static bool apply(struct psym_jit_keeper *keeper, struct event *event)
{
	if (event->kind == FORKED || event->kind == EXECUTED)
		return apply_start(keeper, event);
	if (event->kind != EXITED)
		return apply_map(keeper, event);
	struct watch *watch = find_watch(keeper, event->pid);
	if (watch)
		watch->has_exited = true;
	psym_table_remove(&keeper->start_times, (uint32_t)event->pid);
	return true;
}

static void clear_events(struct psym_jit_keeper *keeper)
{
	vector_for_each(event, &keeper->events) {
		psym_close_guard(&event->dump_fd);
		free(event->dump_path);
	}
	keeper->events.count = 0;
}

static struct psym_error *end_round(void *context, struct psym_capture *capture)
{
	struct psym_jit_keeper *keeper = context;
	keeper->capture = capture;
	bool good =
		psym_sort_by_key(keeper->events.data, keeper->events.count, sizeof(struct event));
	vector_for_each(event, &keeper->events)
		good = good && apply(keeper, event);
	clear_events(keeper);
	AUTO_VECTOR(int32_t) gone = { 0 };
	table_for_each(slot, &keeper->watches) {
		struct watch *watch = slot->pointer;
		// Its other threads may outlive the first.
		if (watch->has_exited && kill(watch->pid, 0) && errno == ESRCH) {
			good = good && vector_push(&gone, watch->pid);
		} else if (!keeper->failed) {
			look_at_map(keeper, watch);
			look_at_dump(keeper, watch);
		}
	}
	vector_for_each(pid, &gone)
		end_watch(keeper, *pid);
	return good ? NULL : psym_out_of_memory();
}

// Seeing records

// -1 unless it is the very file that was mapped.
static int open_dump(const struct psym_jit_keeper *keeper, const struct psym_mmap *map)
{
	AUTO_FREE char *in_root = psym_format("/proc/%d/root%s", map->tid, map->path);
	const char *paths[] = { in_root, map->path };
	for (size_t i = !in_root; i < ARRAY_SIZE(paths); i++) {
		int fd = -1;
		struct stat status;
		if (psym_ignore_error(keeper->diag,
				      psym_file_open_regular(paths[i], &fd, &status)) &&
		    status.st_ino == map->inode)
			return fd;
		psym_close_guard(&fd);
	}
	return -1;
}

// False if the record does not matter here.
static bool read_event(const struct psym_record *record, struct event *event, struct psym_mmap *map)
{
	static const struct psym_header host;
	struct psym_task task;
	struct psym_comm comm;
	bool is_fork = record->type == PERF_RECORD_FORK;
	if ((is_fork || record->type == PERF_RECORD_EXIT) &&
	    psym_decode_task(&host, record, &task)) {
		*event = (struct event){ event->time, is_fork ? FORKED : EXITED, task.pid,
					 task.parent_pid, -1 };
		return task.pid == task.tid && event->time;
	}
	if (record->type == PERF_RECORD_COMM && psym_decode_comm(&host, record, &comm)) {
		*event = (struct event){ event->time, EXECUTED, comm.pid, .dump_fd = -1 };
		return comm.exec;
	}
	if (record->type != PERF_RECORD_MMAP2 || !psym_decode_mmap(&host, record, map))
		return false;
	*event = (struct event){ event->time,
				 psym_is_jitdump(map->path) ? MAPPED_DUMP : MAPPED_CODE, map->pid,
				 .dump_fd = -1 };
	return map->executable && (event->kind == MAPPED_DUMP || psym_may_be_generated(map));
}

static struct psym_error *see_record(void *context, struct psym_capture *capture,
				     struct psym_span bytes)
{
	struct psym_jit_keeper *keeper = context;
	struct psym_record record = record_of_host(bytes);
	struct event event = { psym_capture_record_time(capture, bytes) };
	struct psym_mmap map;
	if (!read_event(&record, &event, &map))
		return NULL;
	if (!vector_reserve(&keeper->events, 1) ||
	    (event.kind == MAPPED_DUMP && !(event.dump_path = strdup(map.path))))
		return psym_out_of_memory();
	if (event.kind == MAPPED_DUMP)
		event.dump_fd = open_dump(keeper, &map);
	keeper->events.data[keeper->events.count++] = event;
	return NULL;
}

struct psym_capture_observer psym_jit_keeper_observer(struct psym_jit_keeper *keeper)
{
	return (struct psym_capture_observer){ .context = keeper,
					       .record = see_record,
					       .round = end_round };
}

void psym_jit_keeper_finish(struct psym_jit_keeper *keeper)
{
	table_for_each(slot, &keeper->watches)
		copy_the_rest(keeper, slot->pointer);
}

struct psym_jit_keeper *psym_jit_keeper_create(const char *cache, const char *recording_id,
					       const struct psym_diag *diag)
{
	struct psym_jit_keeper *keeper = malloc(sizeof(*keeper));
	if (keeper)
		*keeper = (struct psym_jit_keeper){ cache, recording_id, diag };
	return keeper;
}

void psym_jit_keeper_destroy(struct psym_jit_keeper *keeper)
{
	if (!keeper)
		return;
	clear_events(keeper);
	vector_free(&keeper->events);
	table_for_each(slot, &keeper->watches)
		free_watch(slot->pointer);
	psym_table_free(&keeper->watches);
	psym_table_free(&keeper->start_times);
	free(keeper);
}
