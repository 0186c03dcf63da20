// run_live RECORDING [SAMPLES]: runs a view that keeps nothing, and stops the session once SAMPLES
// have been handed over. Prints how many were, and how many objects and frames are left.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/pipeline.h"

struct run {
	struct psym_session *session;
	uint64_t wanted;
	_Atomic uint64_t handed_over;
};

struct worker {
	struct run *run;
	uint64_t samples;
};

static void *start_worker(void *run)
{
	struct worker *worker = calloc(1, sizeof(*worker));
	if (worker)
		worker->run = run;
	return worker;
}

static bool count_sample(void *worker, const struct psym_resolved *resolved, struct psym_buf *out)
{
	(void)resolved, (void)out;
	((struct worker *)worker)->samples++;
	return true;
}

static bool hand_over(void *state)
{
	struct worker *worker = state;
	struct run *run = worker->run;
	run->handed_over += worker->samples;
	worker->samples = 0;
	if (psym_session_stats(run->session).samples >= run->wanted)
		psym_session_stop(run->session);
	return true;
}

static bool finish_worker(void *run, void *worker)
{
	(void)run;
	free(worker);
	return true;
}

static void forget_frames(void *run)
{
	(void)run;
}

static void count_object(void *count, struct psym_object *object)
{
	(void)object;
	++*(size_t *)count;
}

int main(int argc, char **argv)
{
	struct run run = { .wanted = argc > 2 ? strtoull(argv[2], NULL, 10) : UINT64_MAX };
	const struct psym_session_options options = { .input = argv[1], .live = true, .jobs = 3 };
	const struct psym_view view = { .context = &run,
					.start_worker = start_worker,
					.sample = count_sample,
					.hand_over = hand_over,
					.finish_worker = finish_worker,
					.forget_frames = forget_frames };
	struct psym_error *err = psym_session_open(&options, &run.session);
	if (err || (err = psym_session_run(run.session, &view))) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	size_t objects = 0;
	psym_machine_each_object(run.session->machine, count_object, &objects);
	printf("%" PRIu64 " %zu %" PRIu32 "\n", (uint64_t)run.handed_over, objects,
	       psym_frames_count(run.session->frames));
	psym_session_close(run.session);
	return 0;
}
