// The threads of a machine, by tid, and through them its processes. Not thread-safe.
//
// Samples may follow a thread's exit record, while the kernel takes it apart. So it joins a queue,
// and is freed only after a thousand later exits, and only if it has not been sampled meanwhile:
//
//	exit --> [ 1,024 exited threads ] --> sampled again, or leads threads that live? --> free
//	           ^--------------------------------- yes
#pragma once

#include "base/table.h"
#include "machine/process.h"

// Valid until the next record is applied.
struct psym_thread {
	int32_t pid, tid;
	const char *comm; // never NULL; equal names are equal pointers
	const struct psym_space *space;

	// Private to the machine.
	struct psym_process *process; // NULL if only the name is left
	struct psym_thread *next_exited;
	bool named; // by a record, and not by its number
	bool exited, queued, sampled;
};

// What stays of a thread that has long exited.
enum psym_remains { PSYM_KEEP_PROCESS, PSYM_KEEP_NAME, PSYM_KEEP_NOTHING };

struct psym_threads {
	struct psym_space_pool *pool;
	enum psym_remains remains;
	struct psym_table by_tid;
	struct psym_intern comms;
	struct psym_thread *first_exited, *last_exited;
	size_t exited_count;
};

// It starts with the idle thread, and keeps exited processes. False without memory.
MUST_CHECK bool psym_threads_init(struct psym_threads *threads, struct psym_space_pool *pool);
void psym_threads_free(struct psym_threads *threads);

// NULL if no record has told of it.
static inline struct psym_thread *threads_find(const struct psym_threads *threads, int32_t tid)
{
	return table_pointer(&threads->by_tid, (uint32_t)tid);
}

// The thread, which is made up if no record has told of it. NULL without memory, like the next.
struct psym_thread *psym_threads_get(struct psym_threads *threads, int32_t pid, int32_t tid);

// Starts the thread of a fork record, in place of any that had its tid.
struct psym_thread *psym_threads_fork(struct psym_threads *threads, const struct psym_task *task);

MUST_CHECK bool psym_threads_rename(struct psym_threads *threads, struct psym_thread *thread,
				    const char *comm);
void psym_threads_exit(struct psym_threads *threads, const struct psym_task *task);

// Frees the names that no thread has any more, and moves the others. False without memory.
MUST_CHECK bool psym_threads_collect_names(struct psym_threads *threads);
