// Starts, renames and frees threads as the records say.
#include "machine/threads.h"

#include <inttypes.h>
#include <stdio.h>

enum { EXITED_KEPT = 1024 };

static bool set_comm(struct psym_threads *threads, struct psym_thread *thread, const char *comm)
{
	comm = psym_intern_string(&threads->comms, comm);
	if (comm)
		thread->comm = comm;
	return comm;
}

bool psym_threads_rename(struct psym_threads *threads, struct psym_thread *thread, const char *comm)
{
	thread->named = true;
	return set_comm(threads, thread, comm);
}

static struct psym_thread *find_or_add(struct psym_threads *threads, int32_t tid)
{
	struct psym_thread *known = threads_find(threads, tid);
	if (known)
		return known;
	AUTO_FREE struct psym_thread *thread = calloc(1, sizeof(*thread));
	if (!thread || !psym_table_set_pointer(&threads->by_tid, (uint32_t)tid, thread))
		return NULL;
	thread->comm = "";
	return take_ptr(thread);
}

// Takes the reference to `process`. `comm` is a name that the table already has, or NULL.
static struct psym_thread *start(struct psym_threads *threads, struct psym_process *process,
				 int32_t tid, const char *comm)
{
	struct psym_thread *thread = process ? find_or_add(threads, tid) : NULL;
	psym_process_put(threads->pool, thread ? thread->process : process);
	if (!thread)
		return NULL;
	thread->pid = process->pid;
	thread->tid = tid;
	thread->process = process;
	thread->space = &process->space;
	thread->named = comm;
	thread->exited = false;
	if (comm) {
		thread->comm = comm;
		return thread;
	}
	char number[16];
	snprintf(number, sizeof(number), ":%" PRId32, tid);
	return set_comm(threads, thread, number) ? thread : NULL;
}

bool psym_threads_init(struct psym_threads *threads, struct psym_space_pool *pool)
{
	*threads = (struct psym_threads){ .pool = pool, .remains = PSYM_KEEP_PROCESS };
	const char *idle = psym_intern_string(&threads->comms, "swapper");
	return idle && start(threads, psym_process_create(0, NULL), 0, idle);
}

void psym_threads_free(struct psym_threads *threads)
{
	table_for_each(slot, &threads->by_tid) {
		struct psym_thread *thread = slot->pointer;
		psym_process_put(threads->pool, thread->process);
		free(thread);
	}
	psym_table_free(&threads->by_tid);
	psym_intern_free(&threads->comms);
}

// NULL unless it is known as a thread of `pid`, and that process is not freed.
static struct psym_thread *find_in(const struct psym_threads *threads, int32_t pid, int32_t tid)
{
	struct psym_thread *thread = threads_find(threads, tid);
	return thread && thread->pid == pid && thread->process ? thread : NULL;
}

// A new reference to the process `pid`, which is made up if it is unknown.
static struct psym_process *get_process(struct psym_threads *threads, int32_t pid)
{
	struct psym_thread *leader = find_in(threads, pid, pid);
	if (!leader && !(leader = start(threads, psym_process_create(pid, NULL), pid, NULL)))
		return NULL;
	leader->process->references++;
	return leader->process;
}

struct psym_thread *psym_threads_get(struct psym_threads *threads, int32_t pid, int32_t tid)
{
	struct psym_thread *thread = threads_find(threads, tid);
	if (thread && thread->process && (thread->pid == pid || (pid == -1 && tid != -1)))
		return thread;
	// A known tid in another process was reused, and the fork record is lost.
	return start(threads, get_process(threads, pid), tid, NULL);
}

struct psym_thread *psym_threads_fork(struct psym_threads *threads, const struct psym_task *task)
{
	const struct psym_thread *parent = find_in(threads, task->parent_pid, task->parent_tid);
	const char *comm = parent && parent->named ? parent->comm : NULL;
	if (task->tid != task->pid)
		return start(threads, get_process(threads, task->pid), task->tid, comm);
	if (!parent)
		parent = find_in(threads, task->parent_pid, task->parent_pid);
	const struct psym_process *heritage = parent && !task->synthesized ? parent->process : NULL;
	return start(threads, psym_process_create(task->pid, heritage), task->tid, comm);
}

static void enqueue(struct psym_threads *threads, struct psym_thread *thread)
{
	*(threads->exited_count++ ? &threads->last_exited->next_exited : &threads->first_exited) =
		thread;
	threads->last_exited = thread;
	thread->queued = true;
	thread->sampled = false;
}

static void release(struct psym_threads *threads, struct psym_thread *thread)
{
	static const struct psym_space no_maps;
	psym_process_put(threads->pool, take_ptr(thread->process));
	thread->space = &no_maps;
	if (threads->remains == PSYM_KEEP_NOTHING) {
		psym_table_remove(&threads->by_tid, (uint32_t)thread->tid);
		free(thread);
	}
}

static void retire_oldest(struct psym_threads *threads)
{
	struct psym_thread *thread = threads->first_exited;
	threads->first_exited = thread->next_exited;
	threads->exited_count--;
	thread->queued = false;
	if (!thread->exited) // its tid is in use again
		return;
	// A process is found through its leader.
	bool leads_others = thread->tid == thread->pid && thread->process->references > 1;
	if (thread->sampled || leads_others)
		enqueue(threads, thread);
	else
		release(threads, thread);
}

void psym_threads_exit(struct psym_threads *threads, const struct psym_task *task)
{
	struct psym_thread *thread = find_in(threads, task->pid, task->tid);
	if (!thread || threads->remains == PSYM_KEEP_PROCESS)
		return;
	thread->exited = true;
	if (thread->queued) // in the place of an earlier thread of this tid, so it needs more time
		thread->sampled = true;
	else
		enqueue(threads, thread);
	// Some go round again, so take two for each that joins.
	for (int i = 0; i < 2 && threads->exited_count > EXITED_KEPT; i++)
		retire_oldest(threads);
}

bool psym_threads_collect_names(struct psym_threads *threads)
{
	struct psym_intern old = threads->comms;
	threads->comms = (struct psym_intern){ 0 };
	bool moved = true;
	table_for_each(slot, &threads->by_tid) {
		struct psym_thread *thread = slot->pointer;
		const char *comm = thread->comm;
		thread->comm = "";
		moved &= set_comm(threads, thread, comm);
	}
	psym_intern_free(&old);
	return moved;
}
