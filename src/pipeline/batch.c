// Takes records from the reader, applies them to the machine, and keeps each sample's snapshot.
#include "pipeline/batch.h"

static void clear(struct psym_batch *batch, struct psym_machine *machine)
{
	struct psym_space_pool *pool = psym_machine_pool(machine);
	vector_for_each(snapshot, &batch->snapshots) {
		psym_space_release(pool, &snapshot->user);
		psym_space_release(pool, &snapshot->kernel);
	}
	batch->snapshots.count = batch->count = batch->bytes = 0;
}

static bool add_snapshot(struct psym_batch *batch, struct psym_machine *machine,
			 const struct psym_thread *thread)
{
	if (!thread || !vector_reserve(&batch->snapshots, 1))
		return false;
	batch->snapshots.data[batch->snapshots.count++] = (struct psym_thread_snapshot){
		.user = psym_space_snapshot(thread->space),
		.kernel = psym_space_snapshot(psym_kernel_space(psym_machine_kernel(machine))),
		.comm = thread->comm,
	};
	return true;
}

// The thread that a record is about, which is not always the one that wrote it.
static const struct psym_thread *subject_of(struct psym_session *session,
					    const struct psym_record *record)
{
	struct psym_mmap mmap;
	struct psym_comm comm;
	struct psym_task task;
	int32_t pid = record->pid, tid = record->tid;
	if ((record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2) &&
	    psym_decode_mmap(session->header, record, &mmap)) {
		pid = mmap.pid;
		tid = mmap.tid;
	} else if (record->type == PERF_RECORD_COMM &&
		   psym_decode_comm(session->header, record, &comm)) {
		pid = comm.pid;
		tid = comm.tid;
	} else if ((record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) &&
		   psym_decode_task(session->header, record, &task)) {
		pid = task.pid;
		tid = task.tid;
	}
	const struct psym_thread *known = psym_machine_find_thread(session->machine, tid);
	return known ? known : psym_machine_thread(session->machine, pid, tid);
}

static bool same_snapshot(const struct psym_record *a, const struct psym_record *b)
{
	return a->type == b->type && a->tid == b->tid && a->pid == b->pid &&
	       record_cpumode(a) == record_cpumode(b);
}

static struct psym_error *take_in(struct psym_batch *batch, struct psym_session *session,
				  struct psym_record *record, uint32_t record_types)
{
	struct psym_machine *machine = session->machine;
	const struct psym_thread *thread;
	if (likely(record->type == PERF_RECORD_SAMPLE)) {
		if (!psym_kernel_watch_sample(psym_machine_kernel(machine), record) &&
		    record != batch->records && same_snapshot(record, record - 1))
			return NULL;
		thread = psym_machine_sampled(machine, record);
		batch->arch = psym_machine_arch(machine);
	} else {
		struct psym_error *err = psym_machine_apply(machine, record);
		if (err || !record_is_among(record, record_types))
			return err;
		thread = subject_of(session, record);
	}
	return add_snapshot(batch, machine, thread) ? NULL : psym_out_of_memory();
}

struct psym_error *psym_batch_fill(struct psym_batch *batch, struct psym_session *session,
				   size_t max, uint32_t record_types)
{
	clear(batch, session->machine);
	size_t count;
	struct psym_error *err = psym_reader_take(session->reader, batch->records, max, &count);
	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		if ((err = take_in(batch, session, &batch->records[i], record_types)))
			return err;
		batch->snapshot_of[i] = (uint16_t)(batch->snapshots.count - 1);
		batch->bytes += batch->records[i].size;
	}
	batch->count = count;
	return NULL;
}

void psym_batch_free(struct psym_batch *batch, struct psym_session *session)
{
	clear(batch, session->machine);
	vector_free(&batch->snapshots);
}
