// Follows the records of tasks and maps, and prints each thread below the one that started it.
//
// The machine keeps only what names samples: no parents, no protections, and not the threads that
// are long gone. So this has threads of its own.
#include "output/report/tasks.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/sort.h"
#include "output/each_record.h"

enum { DEEPEST_INDENT = 256, WRITE_SIZE = 1 << 16 };

struct task {
	int32_t pid, tid, parent_tid;
	const char *comm; // or NULL
	struct psym_space *maps; // shared by the threads of a process

	// The tree, once all records are read.
	struct task *parent, *first_child, *next_sibling;
	bool printed;
};

// What a map of a task's space stands for.
struct mapping {
	struct psym_object object;
	struct psym_mmap mmap;
};

struct tasks {
	bool with_maps;
	bool failed; // for want of memory
	struct psym_table by_tid;
	struct psym_space_pool pool;
	struct psym_arena arena;
};

static void free_tasks(struct tasks *tasks)
{
	psym_table_free(&tasks->by_tid);
	psym_space_pool_free(&tasks->pool);
	psym_arena_free(&tasks->arena);
}

static struct task *find_task(const struct tasks *tasks, int32_t tid)
{
	return table_pointer(&tasks->by_tid, (uint32_t)tid);
}

static struct task *task_of(struct tasks *tasks, int32_t pid, int32_t tid);

// In place of any that had its tid. NULL without memory, like the next.
static struct task *start_task(struct tasks *tasks, int32_t pid, int32_t tid)
{
	struct psym_space *maps = NULL;
	if (pid == tid || pid == -1) {
		maps = arena_new(&tasks->arena, struct psym_space);
	} else {
		const struct task *leader = task_of(tasks, pid, pid);
		maps = leader ? leader->maps : NULL;
	}
	struct task *task = arena_new(&tasks->arena, struct task);
	if (!maps || !task || !psym_table_set_pointer(&tasks->by_tid, (uint32_t)tid, task))
		return NULL;
	*task = (struct task){ pid, tid, -1, .maps = maps };
	return task;
}

static struct task *task_of(struct tasks *tasks, int32_t pid, int32_t tid)
{
	return find_task(tasks, tid) ?: start_task(tasks, pid, tid);
}

static bool apply_fork(struct tasks *tasks, const struct psym_task *fork)
{
	const struct task *parent = task_of(tasks, fork->parent_pid, fork->parent_tid);
	struct task *child = parent ? start_task(tasks, fork->pid, fork->tid) : NULL;
	if (!child)
		return false;
	child->parent_tid = fork->parent_tid;
	child->comm = parent->comm;
	if (fork->pid == fork->tid && !fork->synthesized)
		*child->maps = psym_space_snapshot(parent->maps);
	return true;
}

static bool apply_comm(struct tasks *tasks, const struct psym_comm *comm)
{
	struct task *task = task_of(tasks, comm->pid, comm->tid);
	if (task && comm->exec)
		psym_space_release(&tasks->pool, task->maps);
	return task && (task->comm = psym_arena_string(&tasks->arena, comm->name));
}

static bool apply_map(struct tasks *tasks, const struct psym_mmap *mmap)
{
	struct task *task = task_of(tasks, mmap->pid, mmap->tid);
	struct mapping *mapping = arena_new(&tasks->arena, struct mapping);
	if (!task || !mapping)
		return false;
	mapping->mmap = *mmap;
	mapping->mmap.path = psym_arena_string(&tasks->arena, mmap->path);
	const struct psym_map map = { mmap->start,
				      add_saturated(mmap->start, mmap->size),
				      { &mapping->object, mmap->offset } };
	return mapping->mmap.path && psym_space_insert(&tasks->pool, task->maps, &map);
}

static bool apply(struct tasks *tasks, const struct psym_header *header,
		  const struct psym_record *record)
{
	struct psym_task fork;
	struct psym_comm comm;
	struct psym_mmap mmap;
	enum psym_cpumode mode = record_cpumode(record);
	switch (record->type) {
	case PERF_RECORD_FORK:
		return !psym_decode_task(header, record, &fork) || apply_fork(tasks, &fork);
	case PERF_RECORD_COMM:
		return !psym_decode_comm(header, record, &comm) || apply_comm(tasks, &comm);
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!tasks->with_maps ||
		    (mode != PERF_CPUMODE_USER && mode != PERF_CPUMODE_UNKNOWN) ||
		    !psym_decode_mmap(header, record, &mmap))
			return true;
		// The older record tells only code from data.
		if (record->type == PERF_RECORD_MMAP)
			mmap.protection = mmap.executable ? 5 : 1;
		return apply_map(tasks, &mmap);
	default:
		return true;
	}
}

static void visit(void *context, const struct psym_header *header, const struct psym_record *record)
{
	struct tasks *tasks = context;
	tasks->failed = tasks->failed || !apply(tasks, header, record);
}

static void print_map(struct psym_buf *out, const struct psym_map *map)
{
	const struct psym_mmap *mmap =
		&container_of(map->place.object, struct mapping, object)->mmap;
	psym_buf_printf(out, "  %" PRIx64 "-%" PRIx64 " %c%c%c%c %08" PRIx64 " ", map->start,
			map->end, mmap->protection & 1 ? 'r' : '-',
			mmap->protection & 2 ? 'w' : '-', mmap->protection & 4 ? 'x' : '-',
			mmap->shared ? 's' : 'p', map->place.offset);
	char id[PSYM_BUILD_ID_TEXT];
	if (mmap->build_id.size)
		buf_string(out, psym_build_id_format(&mmap->build_id, id));
	else
		psym_buf_unsigned(out, mmap->inode, 0);
	buf_char(out, ' ');
	psym_escape_text(out, mmap->path);
	buf_char(out, '\n');
}

static void print_task(struct psym_buf *out, const struct task *task, size_t level)
{
	size_t start = out->size;
	psym_buf_printf(out, "  %8d %8d %8d |", task->pid, task->tid, task->parent_tid);
	psym_buf_fill(out, ' ', task->tid > 0 ? min_u64(level, DEEPEST_INDENT) : 0);
	size_t indent = out->size - start;
	if (task->comm)
		psym_escape_text(out, task->comm);
	else
		psym_buf_printf(out, ":%d", task->tid);
	buf_char(out, '\n');
	space_for_each(map, task->maps) {
		psym_buf_fill(out, ' ', indent);
		print_map(out, map);
	}
}

// Without recursion, as a chain of forks can be of any length. Reused tids can close it to a ring.
static struct psym_error *print_tree(struct psym_buf *out, const struct psym_sink *sink,
				     struct task *root)
{
	size_t level = 1;
	for (struct task *task = root; task;) {
		bool is_new = !task->printed;
		task->printed = true;
		if (is_new)
			print_task(out, task, level);
		struct psym_error *err = out->size < WRITE_SIZE ? NULL : psym_sink_flush(sink, out);
		if (err)
			return err;
		if (is_new && task->first_child) {
			task = task->first_child;
			level++;
			continue;
		}
		for (; level > 1 && !task->next_sibling; level--)
			task = task->parent;
		task = level > 1 ? task->next_sibling : NULL;
	}
	return NULL;
}

struct listed {
	uint64_t tid;
	struct task *task;
};

static struct psym_error *print_tasks(const struct tasks *tasks, const struct psym_sink *sink)
{
	AUTO_VECTOR(struct listed) all = { 0 };
	table_for_each(slot, &tasks->by_tid)
		if (!vector_push(&all, (struct listed){ slot->key, slot->pointer }))
			return psym_out_of_memory();
	if (!psym_sort_by_key(all.data, all.count, sizeof(*all.data)))
		return psym_out_of_memory();
	for (size_t i = all.count; i--;) {
		struct task *task = all.data[i].task;
		if (task->parent_tid > 0 && (task->parent = find_task(tasks, task->parent_tid))) {
			task->next_sibling = task->parent->first_child;
			task->parent->first_child = task;
		}
	}
	AUTO_BUF out = { 0 };
	psym_buf_printf(&out, "# %8s %8s %8s  %s\n", "pid", "tid", "ppid", "comm");
	struct psym_error *err = NULL;
	for (int rings = 0; rings < 2; rings++)
		for (size_t i = 0; i < all.count && !err; i++)
			if (rings || !all.data[i].task->parent)
				err = print_tree(&out, sink, all.data[i].task);
	return err ?: psym_sink_flush(sink, &out);
}

struct psym_error *psym_view_tasks(struct psym_session *session, bool with_maps,
				   const struct psym_sink *sink)
{
	CLEANUP(free_tasks) struct tasks tasks = { with_maps };
	tasks.failed = !apply_comm(&tasks, &(struct psym_comm){ .name = "swapper" });
	struct psym_error *err = psym_each_record(session->reader, visit, &tasks);
	if (err || tasks.failed)
		return err ?: psym_out_of_memory();
	return print_tasks(&tasks, sink);
}
