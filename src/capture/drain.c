// Copies records from the rings to the queue, in rounds.
#include "capture/drain.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "capture/sleepers.h"
#include "capture/stack_copy.h"

enum {
	ROUND_MS = 50,
	EARLY_ROUND_MS =
		5, // after a change: a new stack's untouched pages are found from its samples
	PIECE_SIZE = 256 << 10, // small enough to be in the CPU's cache when it is read
	DRAIN_NICENESS = -10,

	// With this much queued, a copy of a stack is cut to 8 KiB, to 2 KiB, and to nothing. At
	// the last, samples stay in the rings.
	CUT_TO_8K = 64 << 20,
	CUT_TO_2K = 128 << 20,
	CUT_TO_NONE = 256 << 20,
	QUEUE_LIMIT = 512 << 20,

	// Where the fields lie that all our samples start with.
	SAMPLE_ID = PERF_RECORD_HEADER_SIZE,
	SAMPLE_PID = SAMPLE_ID + 16,
};

#define for_each_observer(observer, capture)                                              \
	for (const struct psym_capture_observer *observer = (capture)->options.observers; \
	     observer &&                                                                  \
	     observer < (capture)->options.observers + (capture)->options.observer_count; \
	     observer++)

// The event's index, from the id at `place`.
static size_t event_at(const struct psym_capture *capture, struct psym_span record, size_t place)
{
	struct psym_cursor cur = cursor_at(record, place, false);
	uint64_t found = table_number(&capture->counters.event_of_id, cursor_u64(&cur));
	return found ? found - 1 : capture->events.events.count - 1;
}

// One id for each event keeps the header small, however many threads and CPUs there are.
static void set_id(struct psym_capture *capture, size_t place, size_t event)
{
	if (!capture->pending.failed && place + sizeof(uint64_t) <= capture->pending.size)
		memcpy(capture->pending.data + place, &capture->counters.first_ids[event],
		       sizeof(uint64_t));
}

static void note_stack_stop(struct psym_capture *capture, int32_t pid, uint64_t addr)
{
	struct psym_stack_stop *stop =
		&capture->stack_stops[hash_u64(addr + (uint64_t)pid) % PSYM_STACK_STOPS];
	if (stop->pid == pid && stop->addr == addr)
		return;
	*stop = (struct psym_stack_stop){ pid, addr };
	for_each_observer(observer, capture) if (observer->stack_stopped)
		observer->stack_stopped(observer->context, pid, addr);
}

static void forget_stack_stops(struct psym_capture *capture, int32_t pid)
{
	for (size_t i = 0; i < PSYM_STACK_STOPS; i++)
		if (capture->stack_stops[i].pid == pid)
			capture->stack_stops[i].addr = 0;
}

static uint64_t copy_limit(size_t queued)
{
	return queued >= CUT_TO_NONE ? 0 :
	       queued >= CUT_TO_2K   ? 2 << 10 :
	       queued >= CUT_TO_8K   ? 8 << 10 :
				       UINT16_MAX + 1;
}

static void take_sample(struct psym_capture *capture, struct psym_span record)
{
	size_t event = event_at(capture, record, SAMPLE_ID), start = capture->pending.size;
	const struct perf_event_attr *attr = &capture->events.events.data[event].attr.fields;
	int32_t pid = (int32_t)load_u32(record.data + SAMPLE_PID, false);
	// A filter in the kernel could name only threads, and ours come and go.
	if (pid && pid == capture->options.excluded_pid && attr->type == PERF_TYPE_TRACEPOINT)
		return;
	struct psym_stack_copy copy = psym_stack_copy_find(attr, record);
	uint64_t limit = copy_limit(capture->queue.size);
	if (copy.at)
		psym_stack_copy_shrink(record, &copy, limit, &capture->pending);
	else
		buf_bytes(&capture->pending, record.data, record.size);
	set_id(capture, start + SAMPLE_ID, event);
	capture->stats.samples++;
	if (copy.filled > limit)
		++*(limit ? &capture->stats.shortened_copies : &capture->stats.dropped_copies);
	if (copy.filled < copy.size)
		note_stack_stop(capture, pid, copy.stack_pointer + copy.filled);
}

static struct psym_error *queue_amended(struct psym_capture *capture, struct psym_span record)
{
	struct psym_buf *out = &capture->pending;
	size_t start = out->size;
	for_each_observer(observer, capture)
	{
		struct psym_error *err =
			observer->amend ? observer->amend(observer->context, capture, record, out) :
					  NULL;
		if (err || out->size != start)
			return err;
	}
	buf_bytes(out, record.data, record.size);
	return NULL;
}

struct psym_error *psym_drain_side_record(struct psym_capture *capture, struct psym_span record)
{
	struct psym_cursor cur = cursor_of(record, false);
	uint32_t type = cursor_u32(&cur);
	uint16_t misc = cursor_u16(&cur);
	cursor_skip(&cur, 2);
	if (type == PERF_RECORD_COMM && misc & PERF_MISC_COMM_EXEC)
		forget_stack_stops(capture, (int32_t)cursor_u32(&cur));
	for_each_observer(observer, capture)
	{
		struct psym_error *refusal =
			observer->record ? observer->record(observer->context, capture, record) :
					   NULL;
		if (refusal)
			return refusal;
	}
	struct psym_error *err = queue_amended(capture, record);
	if (err)
		return err;
	set_id(capture, capture->pending.size - sizeof(uint64_t),
	       event_at(capture, record, record.size - sizeof(uint64_t)));
	return NULL;
}

static struct psym_error *take_record(struct psym_capture *capture, const struct psym_ring *ring,
				      struct psym_span record)
{
	uint32_t type = load_u32(record.data, false);
	if (type == PERF_RECORD_SAMPLE) {
		take_sample(capture, record);
		return NULL;
	}
	if (type == PERF_RECORD_LOST) {
		struct psym_cursor count = cursor_at(record, PERF_RECORD_HEADER_SIZE + 8, false);
		*(ring->side_band ? &capture->stats.lost_side_band :
				    &capture->stats.lost_samples) += cursor_u64(&count);
	}
	return psym_drain_side_record(capture, record);
}

static struct psym_error *drain_ring(struct psym_capture *capture, struct psym_ring *ring)
{
	ring_refresh(ring);
	for (struct psym_span record; (record = psym_ring_peek(ring, capture->scratch)).size;) {
		struct psym_error *err = take_record(capture, ring, record);
		ring_consume(ring, record.size);
		if (err || (capture->pending.size >= PIECE_SIZE &&
			    (err = psym_byte_queue_push(&capture->queue, &capture->pending))))
			return err;
	}
	return NULL;
}

struct psym_error *psym_drain_rings(struct psym_capture *capture, bool side_band)
{
	vector_for_each(ring, &capture->rings.items) {
		struct psym_error *err = ring->side_band == side_band ? drain_ring(capture, ring) :
									NULL;
		if (err)
			return err;
	}
	return NULL;
}

struct psym_error *psym_drain_end_round(struct psym_capture *capture)
{
	struct psym_buf *out = &capture->pending;
	psym_encode_record_end(out, psym_encode_record_start(out, PERF_RECORD_FINISHED_ROUND, 0));
	pthread_mutex_lock(&capture->stats_lock);
	capture->shown_stats = capture->stats;
	pthread_mutex_unlock(&capture->stats_lock);
	return psym_byte_queue_push(&capture->queue, out);
}

// While all threads sleep, nothing else tells a reader how long they have. It says that no sample
// was lost, which every reader understands.
static struct psym_error *mark_time(struct psym_capture *capture)
{
	static const uint64_t none = 0;
	return psym_capture_inject(capture, PERF_RECORD_LOST_SAMPLES, 0,
				   (struct psym_span){ (const uint8_t *)&none, sizeof(none) }, 0, 0,
				   psym_capture_now(capture));
}

// The side band comes last, so that a sample's maps are never in a later round than it is.
static struct psym_error *drain_all(struct psym_capture *capture)
{
	struct psym_error *err = psym_drain_rings(capture, false);
	if (!err)
		err = psym_drain_rings(capture, true);
	if (!err && capture->options.off_cpu)
		err = mark_time(capture);
	for_each_observer(observer, capture) if (!err && observer->round)
		err = observer->round(observer->context, capture);
	return err;
}

// A LOST record is written only when the ring has room again and the next record comes, so the last
// losses are only in the events' own counts. Those go into the recording as perf puts them.
static struct psym_error *count_losses(struct psym_capture *capture)
{
	size_t side_band = capture->events.events.count - 1;
	uint64_t samples = 0;
	for (size_t event = 0; event < side_band; event++) {
		uint64_t lost = psym_counters_lost(&capture->counters, &capture->events, event);
		if (!lost)
			continue;
		samples += lost;
		struct psym_error *err = psym_capture_inject(
			capture, PERF_RECORD_LOST_SAMPLES, 0,
			(struct psym_span){ (const uint8_t *)&lost, sizeof(lost) }, 0, 0,
			psym_capture_now(capture));
		if (err)
			return err;
		set_id(capture, capture->pending.size - sizeof(uint64_t), event);
	}
	struct psym_capture_stats *stats = &capture->stats;
	stats->lost_samples = max_u64(stats->lost_samples, samples);
	stats->lost_side_band =
		max_u64(stats->lost_side_band,
			psym_counters_lost(&capture->counters, &capture->events, side_band));
	return NULL;
}

static struct psym_error *finish(struct psym_capture *capture)
{
	psym_counters_disable(&capture->counters);
	struct psym_error *err = drain_all(capture);
	if (!err)
		err = count_losses(capture);
	for_each_observer(observer, capture) if (!err && observer->stop)
		err = observer->stop(observer->context, capture);
	return err ? err : psym_drain_end_round(capture);
}

struct waiter {
	VECTOR(struct pollfd) fds; // the rings', the control's, and the one that says to stop
	int64_t round_due,
		samples_due; // in ms; the second is INT64_MAX once they have been enabled
};

static int64_t now_ms(void)
{
	struct timespec now = { 0 };
	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now) / 1000000;
}

static bool waiter_init(struct waiter *waiter, const struct psym_capture *capture)
{
	unsigned int delay = capture->options.delay_ms;
	*waiter = (struct waiter){ .round_due = now_ms() + ROUND_MS,
				   .samples_due = delay && delay != PSYM_DELAY_UNTIL_ENABLED ?
							  now_ms() + delay :
							  INT64_MAX };
	vector_for_each(ring, &capture->rings.items)
		if (!vector_push(&waiter->fds, (struct pollfd){ ring->fd, POLLIN }))
			return false;
	return vector_push(&waiter->fds, (struct pollfd){ capture->control.commands, POLLIN }) &&
	       vector_push(&waiter->fds, (struct pollfd){ capture->stop_fd, POLLIN });
}

// Waits for a ring or a deadline, and says whether a whole round is called for.
static bool wait_for_work(struct waiter *waiter, const struct psym_capture *capture)
{
	int64_t due = waiter->round_due < waiter->samples_due ? waiter->round_due :
								waiter->samples_due;
	int64_t left = due - now_ms();
	poll(waiter->fds.data, waiter->fds.count, left > 0 ? (int)left : 0);
	int64_t now = now_ms();
	bool whole = now >= waiter->round_due;
	for (size_t i = 0; i < capture->rings.items.count; i++)
		whole |= waiter->fds.data[i].revents && !capture->rings.items.data[i].side_band;
	if (whole)
		waiter->round_due = now + ROUND_MS;
	else if (waiter->round_due > now + EARLY_ROUND_MS)
		waiter->round_due = now + EARLY_ROUND_MS;
	return whole;
}

static struct psym_error *start_samples_if_due(struct waiter *waiter, struct psym_capture *capture)
{
	if (now_ms() < waiter->samples_due)
		return NULL;
	waiter->samples_due = INT64_MAX;
	psym_counters_enable(&capture->counters, &capture->events, false);
	return psym_describe_sleepers(capture);
}

static void obey(struct psym_capture *capture, const struct psym_control_command *command)
{
	bool enable = command->action == PSYM_CONTROL_ENABLE;
	if (command->action == PSYM_CONTROL_STOP)
		psym_capture_stop(capture);
	if (!enable && command->action != PSYM_CONTROL_DISABLE)
		return;
	if (!psym_counters_toggle(&capture->counters, &capture->events, command->event, enable))
		psym_warn(capture->options.diag, "--control: no event is named '%.*s'",
			  (int)text_length(command->event), command->event.pos);
	else if (capture->options.toggled && !text_length(command->event))
		capture->options.toggled(enable);
}

static void take_commands(struct pollfd *control, struct psym_capture *capture)
{
	if (!control->revents)
		return;
	char *text = (char *)capture->scratch;
	ssize_t size = read(control->fd, text, sizeof(capture->scratch));
	if (!size || (size < 0 && errno != EAGAIN))
		control->fd = -1; // the peer has gone, and the recording goes on
	struct psym_text input = { text, text + (size > 0 ? size : 0) };
	for (struct psym_control_command command; psym_control_next(&input, &command);) {
		obey(capture, &command);
		if (command.action != PSYM_CONTROL_UNKNOWN)
			psym_control_answer(&capture->control);
	}
}

static bool targets_have_ended(struct psym_capture *capture)
{
	return !capture->target.per_cpu && !capture->options.target.child &&
	       psym_counters_all_ended(&capture->counters);
}

static struct psym_error *drain_until_stopped(struct psym_capture *capture)
{
	AUTO_FREE struct waiter waiter;
	if (!waiter_init(&waiter, capture))
		return psym_out_of_memory();
	for (;;) {
		bool whole = wait_for_work(&waiter, capture);
		capture->stats.wakeups++;
		take_commands(vector_last(&waiter.fds) - 1, capture);
		if (vector_last(&waiter.fds)->revents || (whole && targets_have_ended(capture)))
			return finish(capture);
		struct psym_error *err = start_samples_if_due(&waiter, capture);
		if (err)
			return err;
		// A round that left samples behind would be no promise about their order.
		if (!whole || capture->queue.size >= QUEUE_LIMIT)
			err = psym_drain_rings(capture, true);
		else if (!(err = drain_all(capture)))
			err = psym_drain_end_round(capture);
		if (err)
			return err;
	}
}

void *psym_drain_run(void *context)
{
	struct psym_capture *capture = context;
	// Only a wish, for this thread alone: it must not wait behind the busy programs that it
	// samples.
	setpriority(PRIO_PROCESS, (id_t)gettid(), DRAIN_NICENESS);
	struct psym_error *err = drain_until_stopped(capture);
	if (err)
		psym_counters_disable(&capture->counters);
	psym_byte_queue_end(&capture->queue, err);
	return NULL;
}
