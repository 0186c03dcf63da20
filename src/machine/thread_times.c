// Turns switch records into each thread's spans of running and waiting.
#include "machine/thread_times.h"

struct thread {
	int32_t pid, tid;
	enum psym_thread_state state;
	uint64_t since; // how far its time has been counted
	uint64_t unsampled_ns; // of running
	bool exited;
	unsigned int stray_samples; // of the CPU's time, since its last switch

	// Its latest switch sample, if that is for the wait that is under way or about to start.
	bool has_sample;
	struct psym_record sample;
	struct psym_buf sample_bytes;
};

static bool samples_switches(const struct psym_event *event)
{
	return (event->type == PERF_TYPE_SOFTWARE &&
		event->config == PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       (event->type == PERF_TYPE_TRACEPOINT &&
		starts_with(event->name, "sched:sched_switch"));
}

// A hybrid CPU's events have their PMU in the upper half of `config`.
static bool samples_cpu_time(const struct psym_event *event)
{
	if (event->type == PERF_TYPE_SOFTWARE)
		return event->config == PERF_COUNT_SW_CPU_CLOCK ||
		       event->config == PERF_COUNT_SW_TASK_CLOCK;
	return event->type == PERF_TYPE_HARDWARE &&
	       (uint32_t)event->config == PERF_COUNT_HW_CPU_CYCLES;
}

const struct psym_event *psym_switch_event(const struct psym_header *header)
{
	const uint64_t needed = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	const struct psym_event *found = NULL;
	bool has_records = false;
	vector_for_each(item, &header->events) {
		const struct psym_event *event = *item;
		if (starts_with(event->name, "offcpu-time")) // perf has measured it, with BPF
			return NULL;
		if ((event->sample_type & needed) != needed)
			continue;
		has_records |= event->context_switch && event->sample_id_all;
		if (samples_switches(event) &&
		    (!found || strcmp(event->name, PSYM_SWITCH_EVENT_NAME) == 0))
			found = event;
	}
	return has_records ? found : NULL;
}

void psym_thread_times_init(struct psym_thread_times *times, const struct psym_header *header)
{
	*times = (struct psym_thread_times){ header, psym_switch_event(header) };
}

static void destroy_thread(struct thread *thread)
{
	psym_buf_free(&thread->sample_bytes);
	free(thread);
}

void psym_thread_times_free(struct psym_thread_times *times)
{
	table_for_each(slot, &times->threads)
		destroy_thread(slot->pointer);
	psym_table_free(&times->threads);
}

// A thread that no record has told of has been in `state` since `since`. NULL without memory.
static struct thread *get_thread(struct psym_thread_times *times, int32_t pid, int32_t tid,
				 enum psym_thread_state state, uint64_t since)
{
	struct thread *thread = table_pointer(&times->threads, (uint32_t)tid);
	if (thread)
		return thread;
	thread = calloc(1, sizeof(*thread));
	if (!thread || !psym_table_set_pointer(&times->threads, (uint32_t)tid, thread)) {
		free(thread);
		return NULL;
	}
	*thread = (struct thread){ pid, tid, state, since };
	return thread;
}

// Counts the thread's time up to `time`, in the state that it is in.
static bool count_until(struct thread *thread, uint64_t time, const struct psym_span_sink *sink)
{
	struct psym_thread_span span = { thread->state, thread->since, time };
	if (thread->exited || time <= thread->since)
		return true;
	thread->since = time;
	if (thread->state == PSYM_RUNNING) {
		thread->unsampled_ns += span.end - span.start;
		return true;
	}
	return sink->take(sink->context, thread->pid, thread->tid, span,
			  thread->has_sample ? &thread->sample : NULL);
}

static bool finish_thread(struct thread *thread, uint64_t time, const struct psym_span_sink *sink)
{
	if (!count_until(thread, time, sink))
		return false;
	struct psym_thread_span rest = { PSYM_RUNNING, thread->since - thread->unsampled_ns,
					 thread->since };
	thread->unsampled_ns = 0;
	thread->exited = true;
	return rest.start == rest.end ||
	       sink->take(sink->context, thread->pid, thread->tid, rest, NULL);
}

// A record shows the thread in `state`. If it was taken to be in the other, records were lost, and
// nothing is known of the time between.
static void confirm_state(struct thread *thread, bool running, uint64_t time)
{
	if ((thread->state == PSYM_RUNNING) == running)
		return;
	thread->state = running ? PSYM_RUNNING : PSYM_BLOCKED;
	thread->since = max_u64(thread->since, time);
	thread->has_sample = false;
}

static bool apply_switch(struct psym_thread_times *times, const struct psym_record *record,
			 const struct psym_span_sink *sink)
{
	bool out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	struct thread *thread = get_thread(times, record->pid, record->tid,
					   out ? PSYM_RUNNING : PSYM_BLOCKED, times->start);
	if (!thread)
		return false;
	confirm_state(thread, out, record->time);
	if (!count_until(thread, record->time, sink))
		return false;
	bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	thread->state = !out ? PSYM_RUNNING : preempted ? PSYM_PREEMPTED : PSYM_BLOCKED;
	thread->has_sample &= out;
	thread->stray_samples = 0;
	return true;
}

static bool apply_sample(struct psym_thread_times *times, const struct psym_record *record,
			 const struct psym_span_sink *sink, uint64_t *ret_run_ns)
{
	bool is_switch = record->event == times->switch_event;
	if (!is_switch && !samples_cpu_time(record->event))
		return true;
	struct thread *thread =
		get_thread(times, record->pid, record->tid, PSYM_RUNNING, times->start);
	if (!thread)
		return false;
	if (is_switch) {
		confirm_state(thread, true, record->time);
		thread->sample_bytes.size = 0;
		buf_bytes(&thread->sample_bytes, record->data, record->size);
		thread->sample = *record;
		thread->sample.data = (const uint8_t *)thread->sample_bytes.data;
		thread->has_sample = !thread->sample_bytes.failed;
		return thread->has_sample;
	}
	// The kernel may sample a thread just after it has written its switch out, or just before
	// its switch in. A third such sample shows that the switch in was lost.
	if (thread->state != PSYM_RUNNING && thread->stray_samples++ < 2)
		return true;
	confirm_state(thread, true, record->time);
	if (!count_until(thread, record->time, sink))
		return false;
	*ret_run_ns = thread->unsampled_ns;
	thread->unsampled_ns = 0;
	return true;
}

// A new thread waits for a CPU. One that is first seen at its exec, as a recorder's command is,
// runs.
static bool apply_birth(struct psym_thread_times *times, int32_t pid, int32_t tid, bool forked,
			uint64_t time)
{
	enum psym_thread_state state = forked ? PSYM_PREEMPTED : PSYM_RUNNING;
	struct thread *thread = get_thread(times, pid, tid, state, time);
	if (thread && (forked || thread->exited))
		*thread = (struct thread){ pid, tid, state, time,
					   .sample_bytes = thread->sample_bytes };
	return thread;
}

static bool apply_exit(struct psym_thread_times *times, const struct psym_task *task, uint64_t time,
		       const struct psym_span_sink *sink)
{
	int32_t *oldest = &times->exited[times->exit_count++ % PSYM_EXITS_REMEMBERED];
	struct thread *gone = table_pointer(&times->threads, (uint32_t)*oldest);
	if (gone && gone->exited) {
		psym_table_remove(&times->threads, (uint32_t)*oldest);
		destroy_thread(gone);
	}
	*oldest = task->tid;
	struct thread *thread = get_thread(times, task->pid, task->tid, PSYM_RUNNING, times->start);
	if (!thread)
		return false;
	confirm_state(thread, true, time);
	return finish_thread(thread, time, sink);
}

bool psym_thread_times_apply(struct psym_thread_times *times, const struct psym_record *record,
			     const struct psym_span_sink *sink, uint64_t *ret_run_ns)
{
	*ret_run_ns = 0;
	if (!record->time || record->time == UINT64_MAX)
		return true;
	times->start = times->start ? times->start : record->time;
	times->now = max_u64(times->now, record->time);

	// The idle task, tid 0, is on all CPUs at once.
	struct psym_task task;
	struct psym_comm comm;
	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return record->tid <= 0 || apply_sample(times, record, sink, ret_run_ns);
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		return record->tid <= 0 || apply_switch(times, record, sink);
	case PERF_RECORD_FORK:
		return !psym_decode_task(times->header, record, &task) || task.synthesized ||
		       apply_birth(times, task.pid, task.tid, true, record->time);
	case PERF_RECORD_COMM:
		return !psym_decode_comm(times->header, record, &comm) || !comm.exec ||
		       apply_birth(times, comm.pid, comm.tid, false, record->time);
	case PERF_RECORD_EXIT:
		return !psym_decode_task(times->header, record, &task) ||
		       apply_exit(times, &task, record->time, sink);
	default:
		return true;
	}
}

bool psym_thread_times_report(struct psym_thread_times *times, const struct psym_span_sink *sink,
			      bool last)
{
	times->reported = times->now;
	table_for_each(slot, &times->threads)
		if (!(last ? finish_thread : count_until)(slot->pointer, times->now, sink))
			return false;
	return true;
}
