// Takes records from the reader, applies them to the machine, and keeps each sample's snapshot.
#include "pipeline/batch.h"

#include "perfdata/read/stored.h"

// How often a live session hears of the waits that are under way.
enum { REPORT_INTERVAL_NS = 250000000 };

static void clear(struct psym_batch *batch, struct psym_machine *machine)
{
	struct psym_space_pool *pool = psym_machine_pool(machine);
	vector_for_each(snapshot, &batch->snapshots) {
		psym_space_release(pool, &snapshot->user);
		psym_space_release(pool, &snapshot->kernel);
	}
	batch->snapshots.count = batch->count = batch->bytes = 0;
	batch->run_ns.count = batch->spans.count = batch->span_bytes.size = 0;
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
	} else if (record->type == PERF_RECORD_NAMESPACES) {
		struct psym_cursor cur = record_body(session->header, record);
		pid = (int32_t)cursor_u32(&cur);
		tid = (int32_t)cursor_u32(&cur);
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
		const struct psym_record_observer *observer = &session->options.observer;
		if (observer->see && !observer->see(observer->context, record))
			return psym_out_of_memory();
		struct psym_error *err = psym_machine_apply(machine, record);
		if (err || !record_is_among(record, record_types))
			return err;
		thread = subject_of(session, record);
		// The batch may end between a sample and its announcement.
		if (record->type == PSYM_RECORD_STORED &&
		    stored_record_of(record)->record.type == PERF_RECORD_SAMPLE)
			batch->arch = psym_machine_arch(machine);
	}
	return add_snapshot(batch, machine, thread) ? NULL : psym_out_of_memory();
}

static void note_sample_times(struct psym_batch *batch, struct psym_session *session)
{
	for (size_t i = 0; !session->first_sample_time && i < batch->count; i++)
		if (batch->records[i].type == PERF_RECORD_SAMPLE)
			session->first_sample_time = batch->records[i].time;
	for (size_t i = batch->count; i--;) {
		if (batch->records[i].type == PERF_RECORD_SAMPLE &&
		    batch->records[i].time != UINT64_MAX) {
			session->last_sample_time = batch->records[i].time;
			break;
		}
	}
	batch->first_sample_time = session->first_sample_time;
}

struct filling {
	struct psym_batch *batch;
	struct psym_machine *machine;
	const struct psym_event *switch_event;
};

static bool add_span(void *context, int32_t pid, int32_t tid, struct psym_thread_span span,
		     const struct psym_record *sample)
{
	const struct filling *filling = context;
	struct psym_batch *batch = filling->batch;
	struct psym_batch_span added = {
		.span = span,
		.snapshot = (uint32_t)batch->snapshots.count,
		.sample = { .event = filling->switch_event, .pid = pid, .tid = tid },
		.sample_offset = batch->span_bytes.size,
	};
	if (sample) {
		added.sample = *sample;
		buf_bytes(&batch->span_bytes, sample->data, sample->size);
	}
	batch->arch = psym_machine_arch(filling->machine);
	return !batch->span_bytes.failed &&
	       add_snapshot(batch, filling->machine,
			    psym_machine_thread(filling->machine, pid, tid)) &&
	       vector_push(&batch->spans, added);
}

// With a record, before that is applied to the machine. Without, at the end of the batch.
static bool follow_threads(struct psym_batch *batch, struct psym_session *session,
			   struct psym_thread_times *times, const struct psym_record *record)
{
	struct filling filling = { batch, session->machine, times->switch_event };
	const struct psym_span_sink sink = { add_span, &filling };
	uint64_t run_ns;
	if (record)
		return psym_thread_times_apply(times, record, &sink, &run_ns) &&
		       vector_push(&batch->run_ns, run_ns);
	bool last = psym_reader_finished(session->reader);
	bool due = session->options.live && times->now - times->reported >= REPORT_INTERVAL_NS;
	return !(last || due) || psym_thread_times_report(times, &sink, last);
}

struct psym_error *psym_batch_fill(struct psym_batch *batch, struct psym_session *session,
				   size_t max, uint32_t record_types,
				   struct psym_thread_times *times)
{
	clear(batch, session->machine);
	size_t count;
	struct psym_error *err = psym_reader_take(session->reader, batch->records, max, &count);
	if (err)
		return err;
	for (size_t i = 0; i < count; i++) {
		if (times && !follow_threads(batch, session, times, &batch->records[i]))
			return psym_out_of_memory();
		if ((err = take_in(batch, session, &batch->records[i], record_types)))
			return err;
		batch->snapshot_of[i] = (uint16_t)(batch->snapshots.count - 1);
		batch->bytes += batch->records[i].size;
	}
	batch->count = count;
	note_sample_times(batch, session);
	return times && !follow_threads(batch, session, times, NULL) ? psym_out_of_memory() : NULL;
}

void psym_batch_free(struct psym_batch *batch, struct psym_session *session)
{
	clear(batch, session->machine);
	vector_free(&batch->snapshots);
	vector_free(&batch->run_ns);
	vector_free(&batch->spans);
	psym_buf_free(&batch->span_bytes);
}
