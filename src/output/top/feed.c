// Two threads and a pipe between them: one runs the recorder, and one files what it writes.
#include "output/top/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

struct worker {
	pthread_t thread;
	bool is_running;
};

struct psym_feed {
	struct psym_recorder_options options;
	char user[16];
	struct psym_recorder *recorder;
	struct psym_window *window;
	int pipe[2];
	struct worker recording, filing;
};

static struct psym_error *start(struct worker *worker, void *(*run)(void *), struct psym_feed *feed)
{
	int errnum = pthread_create(&worker->thread, NULL, run, feed);
	worker->is_running = !errnum;
	return errnum ? psym_error_system(errnum, "cannot start a thread") : NULL;
}

static struct psym_error *join(struct worker *worker)
{
	void *err = NULL;
	if (worker->is_running)
		pthread_join(worker->thread, &err);
	worker->is_running = false;
	return err;
}

static void close_end(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void *file_records(void *context)
{
	struct psym_feed *feed = context;
	struct psym_error *err = NULL;
	uint8_t bytes[1 << 16];
	for (ssize_t size;
	     !err && (size = TEMP_FAILURE_RETRY(read(feed->pipe[0], bytes, sizeof(bytes))));)
		err = size < 0 ? psym_error_system(errno, "cannot read from the recorder") :
				 psym_window_append(feed->window,
						    (struct psym_span){ bytes, (size_t)size },
						    steady_ns());
	close_end(&feed->pipe[0]); // so that the recorder does not wait for us
	psym_window_end(feed->window);
	return err;
}

static void *record(void *context)
{
	struct psym_feed *feed = context;
	struct psym_error *err = psym_recorder_run(feed->recorder);
	close_end(&feed->pipe[1]);
	if (err) // it keeps its own end of the pipe until it is closed
		psym_window_end(feed->window);
	return err;
}

static struct psym_error *open_recorder(struct psym_feed *feed)
{
	struct psym_target_options *target = &feed->options.capture.target;
	char *const *command = feed->options.command.arguments;
	if (target->pids || target->tids || target->cpus || target->cgroups || target->user ||
	    target->system_wide || (command && *command))
		return psym_recorder_open(&feed->options, &feed->recorder);
	target->system_wide = true;
	struct psym_error *err = psym_recorder_open(&feed->options, &feed->recorder);
	if (!err || err->code != PSYM_ERROR_SYSTEM || geteuid() == 0)
		return err;
	psym_error_free(err);
	snprintf(feed->user, sizeof(feed->user), "%u", getuid());
	*target = (struct psym_target_options){ .user = feed->user,
						.no_inherit = target->no_inherit };
	return psym_recorder_open(&feed->options, &feed->recorder);
}

struct psym_error *psym_feed_open(const struct psym_recorder_options *options, uint64_t span_ns,
				  struct psym_feed **ret)
{
	CLEANUP(psym_feed_close_guard) struct psym_feed *feed = calloc(1, sizeof(*feed));
	if (!feed)
		return psym_out_of_memory();
	*feed = (struct psym_feed){ *options, .pipe = { -1, -1 } };
	if (pipe2(feed->pipe, O_CLOEXEC) != 0)
		return psym_error_system(errno, "cannot make a pipe");
	feed->options.output = (struct psym_output_options){ .fd = feed->pipe[1] };
	// The header alone may be more than the pipe holds.
	struct psym_error *err;
	if ((err = psym_window_create(span_ns, &feed->window)) ||
	    (err = start(&feed->filing, file_records, feed)) || (err = open_recorder(feed)))
		return err;
	*ret = take_ptr(feed);
	return NULL;
}

struct psym_error *psym_feed_start(struct psym_feed *feed)
{
	return start(&feed->recording, record, feed);
}

struct psym_error *psym_feed_finish(struct psym_feed *feed)
{
	if (!feed->recording.is_running)
		return NULL;
	psym_recorder_stop(feed->recorder);
	struct psym_error *err = join(&feed->recording);
	if (err && err->errnum != EPIPE)
		return err;
	psym_error_free(err); // it came of the filing's own error
	return join(&feed->filing);
}

void psym_feed_close(struct psym_feed *feed)
{
	psym_error_free(psym_feed_finish(feed));
	psym_recorder_close(feed->recorder); // a command that never ran holds the pipe too
	close_end(&feed->pipe[1]);
	psym_error_free(join(&feed->filing));
	close_end(&feed->pipe[0]);
	if (feed->window)
		psym_window_destroy(feed->window);
	free(feed);
}

struct psym_window *psym_feed_window(const struct psym_feed *feed)
{
	return feed->window;
}

struct psym_recorder *psym_feed_recorder(const struct psym_feed *feed)
{
	return feed->recorder;
}

bool psym_feed_is_of_own_user(const struct psym_feed *feed)
{
	return *feed->user;
}
