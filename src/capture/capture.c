// Opens, starts and ends a capture.
#include "capture/capture.h"

#include <errno.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/configure.h"
#include "capture/describe.h"
#include "capture/drain.h"
#include "capture/sleepers.h"
#include "capture/synthesize.h"

static struct psym_error *read_source(void *context, uint8_t *to, size_t room, size_t *ret_size)
{
	return psym_byte_queue_read(&((struct psym_capture *)context)->queue, to, room, ret_size);
}

static void stop_source(void *context)
{
	psym_capture_stop(context);
}

// A thread that starts while the events are being opened may inherit all, some or none of them, and
// nothing tells which. So they are opened anew until no thread has, within reason.
static struct psym_error *attach(struct psym_capture *capture)
{
	enum { ATTEMPTS = 4 };
	struct psym_target *target = &capture->target;
	const struct psym_capture_options *options = &capture->options;
	struct psym_error *err = psym_target_find_threads(target, &options->target);
	for (int attempt = 1; !err; attempt++) {
		size_t known = target->threads.ids.count;
		err = psym_counters_open(&capture->counters, &capture->events, target,
					 &capture->rings, options);
		if (err || attempt == ATTEMPTS || (err = psym_target_find_new_threads(target)) ||
		    target->threads.ids.count == known)
			break;
		psym_counters_close(&capture->counters);
	}
	return err;
}

// The rings come first, since the room in them decides how much stack a sample may copy.
static struct psym_error *open_events(struct psym_capture *capture)
{
	const struct psym_capture_options *options = &capture->options;
	struct psym_event_list *events = &capture->events;
	struct psym_target *target = &capture->target;
	struct psym_error *err = psym_events_parse(events, options);
	if (err || (err = psym_target_init(target, &options->target)) ||
	    (err = psym_rings_open(&capture->rings, target, options,
				   psym_events_ring_size(events, options, target->cpus.ids.count))))
		return err;
	struct psym_attr_context context = { options, target->per_cpu, target->awaits_exec,
					     capture->rings.sample_ring_size };
	err = psym_events_configure(events, &context);
	return err ? err : attach(capture);
}

struct psym_error *psym_capture_open(const struct psym_capture_options *options,
				     struct psym_capture **ret)
{
	CLEANUP(psym_capture_close_guard)
	struct psym_capture *capture = calloc(1, sizeof(*capture));
	if (!capture)
		return psym_out_of_memory();
	capture->options = *options;
	capture->control = (struct psym_control){ -1, -1 };
	pthread_mutex_init(&capture->stats_lock, NULL);
	psym_byte_queue_init(&capture->queue);
	capture->source = (struct psym_byte_source){ read_source, stop_source, capture };
	capture->stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (capture->stop_fd < 0)
		return psym_error_system(errno, "eventfd");
	// The end of a round tells a reader that the header is complete.
	struct psym_error *err =
		options->control ? psym_control_open(&capture->control, options->control) : NULL;
	if (err || (err = open_events(capture)) ||
	    (err = psym_describe_capture(&capture->events, &capture->counters, options,
					 &capture->pending)) ||
	    (err = psym_drain_end_round(capture)))
		return err;
	*ret = take_ptr(capture);
	return NULL;
}

static struct psym_error *encode_record(const struct psym_capture *capture, struct psym_buf *out,
					struct perf_event_header header, struct psym_span body,
					int32_t pid, int32_t tid, uint64_t time)
{
	size_t side_band = capture->events.events.count - 1;
	size_t start = psym_encode_record_start(out, header.type, header.misc);
	buf_bytes(out, body.data, body.size);
	psym_buf_fill(out, '\0', -body.size & 7);
	encode_u32(out, (uint32_t)pid);
	encode_u32(out, (uint32_t)tid);
	encode_u64(out, time);
	if (capture->events.events.data[side_band].attr.fields.sample_type & PERF_SAMPLE_CPU)
		encode_u64(out, 0);
	encode_u64(out, capture->counters.first_ids[side_band]);
	if (!psym_encode_record_end(out, start))
		return psym_errorf(PSYM_ERROR_LIMIT, "%zu bytes do not fit in a record", body.size);
	return out->failed ? psym_out_of_memory() : NULL;
}

struct psym_error *psym_capture_inject(struct psym_capture *capture, uint32_t type, uint16_t misc,
				       struct psym_span body, int32_t pid, int32_t tid,
				       uint64_t time)
{
	return encode_record(capture, &capture->pending, (struct perf_event_header){ type, misc },
			     body, pid, tid, time);
}

static struct psym_error *take_synthesized(void *context, uint32_t type, uint16_t misc,
					   struct psym_span body, int32_t pid, int32_t tid)
{
	struct psym_capture *capture = context;
	AUTO_BUF record = { 0 };
	struct psym_error *err = encode_record(
		capture, &record, (struct perf_event_header){ type, misc }, body, pid, tid, 0);
	return err ? err : psym_drain_side_record(capture, buf_span(&record));
}

// The side band runs by now, so whatever changes after a process was read is in the rings, with a
// later time than the 0 of these records.
static struct psym_error *describe_running_tasks(struct psym_capture *capture)
{
	struct psym_target *target = &capture->target;
	CLEANUP(psym_synthesizer_free)
	struct psym_synthesizer synthesizer =
		synthesizer_for(take_synthesized, capture,
				vector_last(&capture->events.events)->attr.fields.mmap_data);
	const struct psym_record_contents *contents = &capture->options.contents;
	unsigned int wanted = ~contents->unsynthesized;
	bool with_maps = wanted & PSYM_SYNTHESIZE_MAPS && !target->awaits_exec;
	struct psym_error *err =
		target->per_cpu ? psym_id_set_add_folder(&target->processes, "/proc") : NULL;
	if (!err && contents->cgroups && wanted & PSYM_SYNTHESIZE_CGROUPS)
		err = psym_synthesize_cgroups(&synthesizer);
	vector_for_each(pid, &target->processes.ids)
		if (!err && wanted & PSYM_SYNTHESIZE_TASKS &&
		    !(err = psym_synthesize_process(&synthesizer, *pid, with_maps)))
			err = psym_drain_rings(capture, true);
	return err;
}

// Signals are for the caller's threads.
static struct psym_error *start_thread(struct psym_capture *capture)
{
	sigset_t all, old;
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &old);
	int errnum = pthread_create(&capture->thread, NULL, psym_drain_run, capture);
	pthread_sigmask(SIG_SETMASK, &old, NULL);
	capture->has_thread = !errnum;
	if (errnum)
		return psym_error_system(errnum, "cannot start a thread");
	struct sched_param realtime = { .sched_priority = (int)capture->options.realtime_priority };
	if (realtime.sched_priority)
		errnum = pthread_setschedparam(capture->thread, SCHED_FIFO, &realtime);
	return errnum ? psym_error_system(errnum, "-r %d", realtime.sched_priority) : NULL;
}

struct psym_error *psym_capture_start(struct psym_capture *capture)
{
	psym_counters_enable(&capture->counters, &capture->events, true);
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < capture->options.observer_count; i++) {
		const struct psym_capture_observer *observer = &capture->options.observers[i];
		err = observer->start ? observer->start(observer->context, capture) : NULL;
	}
	if (err || (err = describe_running_tasks(capture)) ||
	    (err = psym_byte_queue_push(&capture->queue, &capture->pending))) {
		psym_byte_queue_end(&capture->queue, NULL);
		return err;
	}
	if (!capture->options.delay_ms) {
		psym_counters_enable(&capture->counters, &capture->events, false);
		err = psym_describe_sleepers(capture);
	}
	if ((err || (err = start_thread(capture))) && !capture->has_thread)
		psym_byte_queue_end(&capture->queue, NULL);
	return err;
}

void psym_capture_stop(struct psym_capture *capture)
{
	eventfd_write(capture->stop_fd, 1);
}

void psym_capture_close(struct psym_capture *capture)
{
	if (!capture)
		return;
	if (capture->has_thread) {
		psym_capture_stop(capture);
		pthread_join(capture->thread, NULL);
	}
	psym_counters_close(&capture->counters);
	psym_rings_close(&capture->rings);
	psym_target_free(&capture->target);
	psym_event_list_free(&capture->events);
	psym_byte_queue_free(&capture->queue);
	psym_buf_free(&capture->pending);
	psym_control_close(&capture->control);
	psym_close_guard(&capture->stop_fd);
	free(capture);
}

const struct psym_byte_source *psym_capture_source(const struct psym_capture *capture)
{
	return &capture->source;
}

struct psym_capture_stats psym_capture_stats(struct psym_capture *capture)
{
	pthread_mutex_lock(&capture->stats_lock);
	struct psym_capture_stats stats = capture->shown_stats;
	pthread_mutex_unlock(&capture->stats_lock);
	return stats;
}

uint64_t psym_capture_now(const struct psym_capture *capture)
{
	struct timespec now = { 0 };
	clock_gettime(capture_clock(&capture->options), &now);
	return (uint64_t)timespec_ns(now);
}

// It is followed by the CPU, if that is sampled, and by the id.
uint64_t psym_capture_record_time(const struct psym_capture *capture, struct psym_span record)
{
	bool has_cpu = vector_last(&capture->events.events)->attr.fields.sample_type &
		       PERF_SAMPLE_CPU;
	struct psym_cursor cur =
		cursor_at(record, record.size - (2 + has_cpu) * sizeof(uint64_t), false);
	return cursor_u64(&cur);
}

bool psym_capture_samples_kernel(const struct psym_capture *capture)
{
	bool samples = false;
	vector_for_each(event, &capture->events.events)
		samples |= !event->attr.fields.exclude_kernel;
	return samples;
}

bool psym_capture_follows_child(const struct psym_capture *capture)
{
	return capture->target.awaits_exec;
}
