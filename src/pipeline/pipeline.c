// Each worker loops over four steps:
//
//	scan       ahead of the others, if none of them is doing so
//	fill       under `input_lock`, which also gives the batch its place in the order
//	process    with no lock, while the batch's records are still in this CPU's cache
//	hand in    under `output_lock`; whoever finds the next batch in order finished writes it
//
// In place of a batch it may get a file to load. So there is no thread for reading or writing, and
// N workers keep N CPUs busy.
//
// Frames are read without locks, so none can be freed while workers run. For a view that allows it,
// the run therefore goes in passes:
//
//	[ workers run ] enough new objects [ collect ] [ workers run ] ... end of the input
#include "pipeline/pipeline.h"

#include <pthread.h>
#include <sched.h>

#include "pipeline/preload.h"
#include "pipeline/sample_resolver.h"

enum {
	MAX_DEFAULT_JOBS = 16, // beyond this the serial step is the limit
	MAX_JOBS = 256,
	TASKS_PER_JOB = 4, // how far the others may run ahead of a worker that is loading a file
	BATCH_BYTES = 24 * 1024,
	BATCH_MIN = 128,
};

struct task {
	struct task *next; // in the queue, or among the idle
	struct psym_buf out;
	uint64_t records_end; // how many records had been read, with these
	bool finished;
	struct psym_batch batch;
};

struct worker {
	struct pipeline *pipeline;
	struct psym_sample_resolver *resolver;
	void *state; // the view's
	pthread_t thread;
};

struct pipeline {
	struct psym_session *session;
	const struct psym_view *view;
	struct psym_filter filter;
	struct psym_event_switch *event_switch; // or NULL
	struct psym_thread_times *times; // NULL unless they are followed; under `input_lock`
	atomic_bool shared; // a second worker has started

	pthread_mutex_t input_lock; // taken before output_lock
	struct psym_preload *preload; // may be NULL
	uint64_t records_read;
	size_t batch_size;

	pthread_mutex_t output_lock;
	pthread_cond_t task_freed;
	struct task *queue, **queue_end, *idle;
	size_t tasks_left; // that may still be allocated
	uint64_t records_done;
	bool writing;
	struct psym_error *err;
	bool stopped; // this pass
};

// Call it with output_lock held. Without an error it marks the end of the pass.
static void stop(struct pipeline *pipeline, struct psym_error *err)
{
	if (err) // another worker may be waiting for a silent pipe
		psym_session_stop(pipeline->session);
	if (pipeline->err)
		psym_error_free(err);
	else
		pipeline->err = err;
	pipeline->stopped = true;
	pthread_cond_broadcast(&pipeline->task_freed);
}

// Puts an empty task at the end of the queue. NULL if the run has stopped.
static struct task *enqueue(struct pipeline *pipeline)
{
	pthread_mutex_lock(&pipeline->output_lock);
	while (!pipeline->idle && !pipeline->tasks_left && !pipeline->stopped)
		pthread_cond_wait(&pipeline->task_freed, &pipeline->output_lock);
	struct task *task = NULL;
	if (!pipeline->stopped && pipeline->idle) {
		task = pipeline->idle;
		pipeline->idle = task->next;
	} else if (!pipeline->stopped) {
		pipeline->tasks_left--;
		if (!(task = calloc(1, sizeof(*task))))
			stop(pipeline, psym_out_of_memory());
	}
	if (task) {
		task->next = NULL;
		task->finished = false;
		*pipeline->queue_end = task;
		pipeline->queue_end = &task->next;
	}
	pthread_mutex_unlock(&pipeline->output_lock);
	return task;
}

// Call it with output_lock held.
static void dequeue(struct pipeline *pipeline, struct task *task)
{
	struct task **link = &pipeline->queue;
	while (*link != task)
		link = &(*link)->next;
	if (!(*link = task->next))
		pipeline->queue_end = link;
	task->next = pipeline->idle;
	pipeline->idle = task;
	pthread_cond_signal(&pipeline->task_freed);
}

// The batch is empty if the reader has to scan first.
static struct task *fill(struct pipeline *pipeline)
{
	struct psym_session *session = pipeline->session;
	struct task *task = enqueue(pipeline);
	if (!task)
		return NULL;
	struct psym_batch *batch = &task->batch;
	struct psym_error *err = psym_batch_fill(batch, session, pipeline->batch_size,
						 pipeline->view->record_types, pipeline->times);
	task->records_end = pipeline->records_read += batch->count;
	if (err || psym_reader_finished(session->reader) ||
	    (pipeline->view->forget_frames && psym_machine_has_garbage(session->machine))) {
		pthread_mutex_lock(&pipeline->output_lock);
		stop(pipeline, err);
		pthread_mutex_unlock(&pipeline->output_lock);
		return task;
	}
	if (batch->count) {
		uint64_t fitting = (uint64_t)batch->count * BATCH_BYTES / batch->bytes;
		pipeline->batch_size = min_u64(max_u64(fitting, BATCH_MIN), PSYM_BATCH_MAX);
	}
	if (session->options.progress)
		session->options.progress(psym_reader_stats(session->reader), false);
	return task;
}

static bool show_record(struct worker *worker, struct task *task, size_t index)
{
	const struct pipeline *pipeline = worker->pipeline;
	const struct psym_record *record = &task->batch.records[index];
	if (!psym_filter_takes_cpu(&pipeline->filter,
				   psym_record_cpu(pipeline->session->header, record)))
		return true;
	struct psym_placed_record placed =
		psym_sample_resolver_place(worker->resolver, &task->batch, index);
	return pipeline->view->record(worker->state, &placed, &task->out);
}

// A sample's own address is the coldest of its stack, and leads through several reads that depend
// on one another. Made for many samples in one loop, those reads overlap.
static void prefetch(const struct worker *worker, const struct psym_batch *batch, size_t index)
{
	const struct psym_view *view = worker->pipeline->view;
	const struct psym_frame *frames[PSYM_SAMPLES_AHEAD];
	size_t count = psym_sample_resolver_peek(worker->resolver, batch, index, frames);
	if (view->prefetch)
		view->prefetch(worker->state, frames, count);
}

// False without memory.
static bool process(struct worker *worker, struct task *task)
{
	const struct psym_view *view = worker->pipeline->view;
	const struct psym_batch *batch = &task->batch;
	for (size_t i = 0; i < batch->count; i++) {
		if (i % PSYM_SAMPLES_AHEAD == 0)
			prefetch(worker, batch, i);
		const struct psym_record *record = &batch->records[i];
		if (likely(record->type == PERF_RECORD_SAMPLE)) {
			const struct psym_resolved *resolved =
				psym_sample_resolver_resolve(worker->resolver, batch, i);
			if (resolved && !view->sample(worker->state, resolved, &task->out))
				return false;
		} else if (record_is_among(record, view->record_types) &&
			   !show_record(worker, task, i)) {
			return false;
		}
	}
	vector_for_each(span, &batch->spans) {
		const struct psym_resolved *resolved =
			psym_sample_resolver_resolve_span(worker->resolver, batch, span);
		if (resolved && !view->sample(worker->state, resolved, &task->out))
			return false;
	}
	struct psym_session *session = worker->pipeline->session;
	if (worker->resolver->stack_filter.failed || psym_session_check(session))
		return false;
	if (!session->options.live || !batch->count)
		return true;
	psym_sample_resolver_hand_over(worker->resolver);
	return !view->hand_over || view->hand_over(worker->state);
}

static struct psym_error *flush(const struct psym_view *view, struct psym_buf *out)
{
	if (!view->write || out->failed)
		return psym_sink_flush(view->sink, out);
	struct psym_span bytes = buf_span(out);
	out->size = 0;
	return view->write(view->context, bytes);
}

// Call it with output_lock held, which it lets go of while it writes.
static void write_finished(struct pipeline *pipeline)
{
	pipeline->writing = true;
	for (struct task *task; (task = pipeline->queue) && task->finished && !pipeline->err;) {
		if (task->out.size || task->out.failed) {
			pthread_mutex_unlock(&pipeline->output_lock);
			struct psym_error *err = flush(pipeline->view, &task->out);
			pthread_mutex_lock(&pipeline->output_lock);
			if (err)
				stop(pipeline, err);
		}
		pipeline->records_done = task->records_end;
		dequeue(pipeline, task);
	}
	pipeline->writing = false;
}

// False if the run has stopped.
static bool hand_in(struct pipeline *pipeline, struct task *task, bool processed)
{
	pthread_mutex_lock(&pipeline->output_lock);
	task->finished = true;
	if (!task->batch.count) // so that it need not wait behind a worker that is loading
		dequeue(pipeline, task);
	if (!processed)
		stop(pipeline, psym_out_of_memory());
	if (!pipeline->writing)
		write_finished(pipeline);
	uint64_t records_done = pipeline->records_done;
	bool stopped = pipeline->stopped;
	pthread_mutex_unlock(&pipeline->output_lock);
	psym_reader_release(pipeline->session->reader, records_done);
	return !stopped;
}

static void load(struct psym_frames *frames, const struct psym_preload_job *job)
{
	for (uint32_t i = 0; i < job->count; i++)
		psym_frames_get(frames, (struct psym_place){ job->object, job->offsets[i] }, false);
}

// False when there is no more to do.
static bool work_once(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	struct psym_session *session = pipeline->session;
	bool shared = pipeline->shared;
	while (shared && psym_reader_scan_ahead(session->reader))
		continue;

	pthread_mutex_lock(&pipeline->input_lock);
	struct psym_preload_job job;
	bool loads = shared && pipeline->preload && psym_preload_next(pipeline->preload, &job);
	struct task *task = loads ? NULL : fill(pipeline);
	pthread_mutex_unlock(&pipeline->input_lock);
	if (loads)
		load(session->frames, &job);
	if (!task)
		return loads;

	bool starved = !task->batch.count;
	if (!hand_in(pipeline, task, process(worker, task)))
		return false;
	if (starved)
		psym_reader_scan(session->reader);
	return true;
}

// Most of a sample resolver is a cache to clear, so each thread makes its own. False if the run has
// stopped.
static bool ensure_resolver(struct worker *worker)
{
	struct pipeline *pipeline = worker->pipeline;
	const struct psym_view *view = pipeline->view;
	if (worker->resolver)
		return true;
	worker->resolver = psym_sample_resolver_create(pipeline->session, &pipeline->filter,
						       view->wants_stacks, view->wants_filtered);
	if (worker->resolver) {
		worker->resolver->leaves_kernel_unnamed = view->leaves_kernel_unnamed;
		worker->resolver->event_switch = pipeline->event_switch;
		return true;
	}
	pthread_mutex_lock(&pipeline->output_lock);
	stop(pipeline, psym_out_of_memory());
	pthread_mutex_unlock(&pipeline->output_lock);
	return false;
}

static void *work(void *worker)
{
	while (ensure_resolver(worker) && work_once(worker))
		continue;
	return NULL;
}

static size_t job_count(unsigned int asked)
{
	cpu_set_t cpus;
	if (asked)
		return min_u64(asked, MAX_JOBS);
	if (sched_getaffinity(0, sizeof(cpus), &cpus))
		return MAX_DEFAULT_JOBS;
	return min_u64((uint64_t)CPU_COUNT(&cpus), MAX_DEFAULT_JOBS);
}

static bool prepare_worker(struct pipeline *pipeline, struct worker *worker)
{
	const struct psym_view *view = pipeline->view;
	worker->pipeline = pipeline;
	worker->state = view->start_worker(view->context);
	return worker->state;
}

// The calling thread is the first worker. If the system refuses a thread, fewer do the work.
static void run_workers(struct pipeline *pipeline, struct worker *workers, size_t count)
{
	const struct psym_view *view = pipeline->view;
	while (view->ready_for_workers && !view->ready_for_workers(view->context))
		if (!ensure_resolver(workers) || !work_once(workers))
			return;
	size_t started = 1;
	while (started < count &&
	       !pthread_create(&workers[started].thread, NULL, work, &workers[started]))
		started++;
	pipeline->shared = started > 1;
	work(workers);
	for (size_t i = 1; i < started; i++)
		pthread_join(workers[i].thread, NULL);
}

static void finish_worker(struct pipeline *pipeline, struct worker *worker)
{
	const struct psym_view *view = pipeline->view;
	if (worker->state && !view->finish_worker(view->context, worker->state) && !pipeline->err)
		pipeline->err = psym_out_of_memory();
	if (worker->resolver)
		psym_sample_resolver_hand_over(worker->resolver);
	psym_sample_resolver_destroy(worker->resolver);
}

static void free_tasks(struct task *task, struct psym_session *session)
{
	while (task) {
		struct task *next = task->next;
		psym_batch_free(&task->batch, session);
		psym_buf_free(&task->out);
		free(task);
		task = next;
	}
}

// Runs the workers until the input ends, something fails, or there is garbage to collect. It leaves
// no snapshot behind.
static void run_pass(struct pipeline *pipeline, size_t jobs)
{
	struct psym_session *session = pipeline->session;
	pipeline->stopped = false;
	pipeline->shared = false;
	pipeline->queue_end = &pipeline->queue;
	pipeline->tasks_left = jobs * TASKS_PER_JOB;
	// A filter may spare a file from being opened at all.
	bool prepared = !session->options.preload || pipeline->filter.active ||
			(pipeline->preload = psym_preload_create(session));
	struct worker workers[MAX_JOBS] = { 0 };
	prepared = prepared && prepare_worker(pipeline, &workers[0]);
	for (size_t i = 1; i < jobs && prepared; i++)
		prepared = prepare_worker(pipeline, &workers[i]);
	if (prepared)
		run_workers(pipeline, workers, jobs);
	else
		pipeline->err = psym_out_of_memory();
	for (size_t i = 0; i < jobs; i++)
		finish_worker(pipeline, &workers[i]);
	free_tasks(take_ptr(pipeline->queue), session);
	free_tasks(take_ptr(pipeline->idle), session);
	psym_preload_destroy(take_ptr(pipeline->preload));
}

// The objects that stay keep their tables, so naming their frames again is quick.
static struct psym_error *collect(struct psym_session *session, const struct psym_view *view)
{
	struct psym_frames *fresh;
	struct psym_error *err = psym_frames_create(&session->options.frames, &fresh);
	if (err)
		return err;
	view->forget_frames(view->context);
	psym_frames_destroy(session->frames);
	session->frames = fresh;
	return psym_machine_collect(session->machine) ? NULL : psym_out_of_memory();
}

static void warn_of_empty_time(const struct psym_session *session)
{
	double first = (double)session->first_sample_time / 1e9,
	       last = (double)session->last_sample_time / 1e9;
	if (session->options.filter.time && session->first_sample_time && !session->stats.samples)
		psym_warn(
			&session->options.diag,
			"%s: --time %s selects no samples; they run from %.6f to %.6f, or +0 to +%.6f",
			session->header->path, session->options.filter.time, first, last,
			last - first);
}

struct psym_error *psym_session_run(struct psym_session *session, const struct psym_view *view)
{
	struct pipeline pipeline = {
		.session = session,
		.view = view,
		.input_lock = PTHREAD_MUTEX_INITIALIZER,
		.batch_size = BATCH_MIN,
		.output_lock = PTHREAD_MUTEX_INITIALIZER,
		.task_freed = PTHREAD_COND_INITIALIZER,
	};
	CLEANUP(psym_thread_times_free) struct psym_thread_times times;
	psym_thread_times_init(&times, session->header);
	const struct psym_filter_options *filter = &session->options.filter;
	struct psym_event_switch event_switch;
	if (event_switch_is_asked(&filter->event_switch))
		pipeline.event_switch = &event_switch;
	// A wait may span any number of switches, so it belongs to neither side.
	if (view->wants_thread_times && times.switch_event && !pipeline.event_switch)
		pipeline.times = &times;
	psym_machine_free_exited(session->machine,
				 view->forget_frames ? PSYM_KEEP_NOTHING : PSYM_KEEP_NAME);
	pipeline.err = psym_filter_init(&pipeline.filter, filter, session->header) ?:
			       psym_event_switch_init(&event_switch, &filter->event_switch,
						      session->header);
	while (!pipeline.err) {
		run_pass(&pipeline, pipeline.event_switch ? 1 : job_count(session->options.jobs));
		if (pipeline.err || psym_reader_finished(session->reader))
			break;
		pipeline.err = collect(session, view);
	}
	psym_filter_free(&pipeline.filter);
	if (session->options.progress)
		session->options.progress(psym_reader_stats(session->reader), true);
	if (pipeline.err)
		return pipeline.err;
	warn_of_empty_time(session);
	psym_run_counts_warn(&session->counts, session->header->path, &session->options.diag);
	return psym_session_check(session);
}
