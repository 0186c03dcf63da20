// Runs a session on the window, and replaces it now and then.
#include "output/top/live.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"

enum { FEWEST_QUANTA = 10, QUANTA_IN_SPAN = 240, HALF_LIVES_IN_SPAN = 12 };

// A session, the profile that it fills, and the one thread that runs it.
struct generation {
	struct psym_live *live;
	struct psym_window_reader reader;
	struct psym_byte_source source;
	struct psym_session *session;
	struct psym_profile *profile;
	uint64_t start_ns;

	pthread_t thread;
	bool is_running; // the thread has yet to be joined
	pthread_mutex_t working; // the thread holds it but while it waits for the window
	bool is_working;
	atomic_bool has_caught_up, has_finished;
};

struct psym_live {
	struct psym_window *window;
	struct psym_session_options options;
	const struct psym_report_options *report;
	struct report_plan plan;
	struct generation *current, *next; // `next` may be NULL
	int64_t clock_offset; // the samples' clock less ours; INT64_MIN until there is a sample
	uint64_t now, shown_ns;
	bool has_ended;
};

static struct psym_error *read_window(void *context, uint8_t *to, size_t room, size_t *ret_size)
{
	struct generation *generation = context;
	struct psym_window *window = generation->live->window;
	if (!generation->is_working) // the session is being opened
		return psym_window_read(window, &generation->reader, to, room, ret_size);
	if (psym_window_is_read(window, &generation->reader))
		generation->has_caught_up = true;
	pthread_mutex_unlock(&generation->working);
	struct psym_error *err = psym_window_read(window, &generation->reader, to, room, ret_size);
	pthread_mutex_lock(&generation->working);
	return err;
}

static void stop_reading(void *context)
{
	struct generation *generation = context;
	psym_window_stop(generation->live->window, &generation->reader);
}

static void *run(void *context)
{
	struct generation *generation = context;
	pthread_mutex_lock(&generation->working);
	generation->is_working = true;
	struct psym_error *err =
		psym_report_load(generation->profile, &generation->live->plan,
				 (struct psym_sessions){ &generation->session, 1 });
	pthread_mutex_unlock(&generation->working);
	generation->has_finished = true;
	return err;
}

static struct psym_error *join(struct generation *generation)
{
	void *err = NULL;
	if (generation->is_running)
		pthread_join(generation->thread, &err);
	generation->is_running = false;
	return err;
}

static void destroy_generation(struct generation *generation)
{
	if (!generation)
		return;
	if (generation->is_running)
		psym_session_stop(generation->session);
	psym_error_free(join(generation));
	if (generation->profile)
		psym_profile_destroy(generation->profile);
	psym_session_close(generation->session);
	psym_window_reader_free(&generation->reader);
	pthread_mutex_destroy(&generation->working);
	free(generation);
}

// `*ret` must be destroyed also after an error.
static struct psym_error *start_generation(struct psym_live *live, struct generation **ret)
{
	struct generation *generation = *ret = calloc(1, sizeof(*generation));
	if (!generation)
		return psym_out_of_memory();
	generation->live = live;
	generation->source = (struct psym_byte_source){ read_window, stop_reading, generation };
	generation->start_ns = steady_ns();
	pthread_mutex_init(&generation->working, NULL);
	struct psym_session_options options = live->options;
	options.source = &generation->source;
	options.store.copies_files = true;
	struct psym_error *err = psym_session_open(&options, &generation->session);
	if (!err && generation == live->current) {
		err = psym_report_plan(live->report,
				       (struct psym_sessions){ &generation->session, 1 },
				       &live->plan);
		live->plan.profile.time_quantum =
			min_u64(psym_live_span(live) / QUANTA_IN_SPAN,
				psym_live_shown_span(live) / FEWEST_QUANTA);
	}
	if (err || (err = psym_profile_create(&live->plan.profile, &generation->profile)))
		return err;
	int errnum = pthread_create(&generation->thread, NULL, run, generation);
	generation->is_running = !errnum;
	return errnum ? psym_error_system(errnum, "cannot start a thread") : NULL;
}

// A profile has its input and its events only once its session runs.
static struct psym_error *wait_for_input(struct generation *generation)
{
	for (bool has_input = false; !has_input; usleep(1000)) {
		if (generation->has_finished)
			return join(generation);
		pthread_mutex_lock(&generation->profile->lock);
		has_input = generation->profile->inputs.count;
		pthread_mutex_unlock(&generation->profile->lock);
	}
	return NULL;
}

struct psym_error *psym_live_create(struct psym_window *window,
				    const struct psym_session_options *session,
				    const struct psym_report_options *report, uint64_t shown_ns,
				    struct psym_live **ret)
{
	CLEANUP(psym_live_destroy_guard) struct psym_live *live = calloc(1, sizeof(*live));
	if (!live)
		return psym_out_of_memory();
	*live = (struct psym_live){ window, *session, report, .clock_offset = INT64_MIN };
	live->shown_ns = min_u64(shown_ns, psym_window_span(window));
	live->options.live = true;
	live->options.jobs = 1; // so that the session stands still while it waits
	live->options.progress = NULL;
	struct psym_error *err;
	if ((err = start_generation(live, &live->current)) || (err = wait_for_input(live->current)))
		return err;
	*ret = take_ptr(live);
	return NULL;
}

void psym_live_destroy(struct psym_live *live)
{
	destroy_generation(live->current);
	destroy_generation(live->next);
	free(live);
}

const struct report_plan *psym_live_plan(const struct psym_live *live)
{
	return &live->plan;
}

struct psym_profile *psym_live_profile(const struct psym_live *live)
{
	return live->current->profile;
}

// Time goes on while a target sleeps, so the newest sample only sets our own clock.
static void read_clock(struct psym_live *live, uint64_t own_now)
{
	struct psym_profile *profile = live->current->profile;
	pthread_mutex_lock(&profile->lock);
	uint64_t newest = profile->inputs.data->last_time;
	pthread_mutex_unlock(&profile->lock);
	if (newest && (int64_t)(newest - own_now) > live->clock_offset)
		live->clock_offset = (int64_t)(newest - own_now);
	uint64_t now = live->has_ended || live->clock_offset == INT64_MIN ?
			       newest :
			       own_now + (uint64_t)live->clock_offset;
	uint64_t quantum = profile->options.time_quantum;
	live->now = max_u64(live->now, now - now % quantum + quantum);
}

struct psym_error *psym_live_advance(struct psym_live *live, bool *ret_replaced)
{
	uint64_t now = steady_ns();
	struct generation *next = live->next;
	struct psym_error *err = NULL;
	*ret_replaced = next && (next->has_caught_up || next->has_finished);
	if (*ret_replaced) {
		destroy_generation(live->current);
		live->current = take_ptr(live->next);
	}
	bool has_finished = live->current->has_finished;
	if (has_finished && (err = join(live->current)))
		return err;
	// A session also finishes when it has fallen behind the window.
	live->has_ended = has_finished && psym_window_has_ended(live->window) &&
			  !psym_window_has_passed(live->window, &live->current->reader);
	if (!live->next && !live->has_ended &&
	    (has_finished || now - live->current->start_ns >= psym_window_span(live->window)))
		err = start_generation(live, &live->next);
	read_clock(live, now);
	return err;
}

uint64_t psym_live_now(const struct psym_live *live)
{
	return live->now;
}

uint64_t psym_live_span(const struct psym_live *live)
{
	return psym_window_span(live->window);
}

uint64_t psym_live_shown_span(const struct psym_live *live)
{
	return live->shown_ns ?: psym_live_span(live);
}

uint64_t psym_live_half_life(const struct psym_live *live)
{
	return live->shown_ns ? 0 : psym_live_span(live) / HALF_LIVES_IN_SPAN;
}

bool psym_live_has_ended(const struct psym_live *live)
{
	return live->has_ended;
}

void psym_live_pause(struct psym_live *live, bool paused)
{
	psym_window_pause(live->window, &live->current->reader, paused);
	if (live->next)
		psym_window_pause(live->window, &live->next->reader, paused);
}

void psym_live_hold(struct psym_live *live)
{
	struct psym_session *session = live->current->session;
	pthread_mutex_lock(&live->current->working);
	session->stats = psym_session_stats(session);
}

void psym_live_release(struct psym_live *live)
{
	pthread_mutex_unlock(&live->current->working);
}

struct psym_error *psym_live_save(struct psym_live *live, char **ret_path)
{
	char name[64];
	struct tm local;
	strftime(name, sizeof(name), "perf.data.%Y%m%d%H%M%S",
		 localtime_r(&(time_t){ time(NULL) }, &local));
	AUTO_FREE char *path = strdup(name);
	if (!path)
		return psym_out_of_memory();
	// A recording shows what other users' processes do.
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return psym_error_system(errno, "%s", path);
	const struct psym_sink sink = sink_of_fd(fd, path);
	struct psym_error *err = psym_window_write(live->window, &sink);
	if (close(fd) != 0 && !err)
		err = psym_error_system(errno, "%s", path);
	if (err)
		unlink(path);
	else
		*ret_path = take_ptr(path);
	return err;
}
