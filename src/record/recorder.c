// Ties the capture, a session and the output together, and is the view that the session runs.
#include "record/recorder.h"

#include <errno.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/wait.h>

#include "perfdata/format/extensions.h"
#include "record/file_keeper.h"
#include "record/jit_keeper.h"
#include "record/kernel_observer.h"
#include "record/rewrite.h"
#include "record/stack_pages.h"
#include "store/cache/cache.h"

// No more fit in a record.
enum { DEEPEST_STACK = UINT16_MAX / sizeof(uint64_t) + 1 };

struct psym_recorder {
	struct psym_recorder_options options;
	char id[PSYM_RECORDING_ID_TEXT];
	char *version, *cache; // the second is NULL if no files are kept
	char **environment;
	VECTOR(struct psym_capture_observer) observers;

	struct psym_kernel_observer *kernel;
	struct psym_file_keeper *files; // NULL without a cache, like `jit`
	struct psym_jit_keeper *jit;

	struct psym_child child;
	struct psym_capture *capture;
	struct psym_session *session;
	struct psym_output *output;
	_Atomic uint64_t stacks, cut_stacks;
};

// The view

struct worker {
	struct psym_recorder *recorder;
	struct psym_stack stack;
	struct psym_stack_entry entries[DEEPEST_STACK];
};

static void *start_worker(void *recorder)
{
	struct worker *worker = malloc(sizeof(*worker));
	if (worker) {
		worker->recorder = recorder;
		worker->stack =
			(struct psym_stack){ .entries = worker->entries, .limit = DEEPEST_STACK };
	}
	return worker;
}

static bool finish_worker(void *recorder, void *worker)
{
	(void)recorder;
	free(worker);
	return true;
}

static void forget_frames(void *recorder)
{
	(void)recorder;
}

static void keep_mapped_file(struct psym_recorder *recorder, const struct psym_record *record)
{
	struct psym_mmap map;
	if (record->type != PERF_RECORD_MMAP2 ||
	    !psym_decode_mmap(recorder->session->header, record, &map) || map.path[0] != '/')
		return;
	const struct psym_identity identity = { map.path, map.build_id, map.content_id,
						.executable = map.executable };
	psym_file_keeper_keep(recorder->files, &identity, NULL);
}

static bool write_record(void *state, const struct psym_placed_record *placed, struct psym_buf *out)
{
	struct psym_recorder *recorder = ((struct worker *)state)->recorder;
	if (recorder->options.keeps_all_files && recorder->files)
		keep_mapped_file(recorder, placed->record);
	buf_bytes(out, placed->record->data, placed->record->size);
	return !out->failed;
}

// Finding a frame is what has its file cached.
static void find_branch_ends(const struct psym_header *header, const struct psym_resolved *resolved)
{
	for (size_t i = 0; i < sample_branch_count(&resolved->sample); i++) {
		struct psym_branch branch = psym_sample_branch(header, &resolved->sample, i);
		psym_resolve_user(resolved->resolver, branch.from);
		psym_resolve_user(resolved->resolver, branch.to);
	}
}

static bool write_sample(void *state, const struct psym_resolved *resolved, struct psym_buf *out)
{
	struct worker *worker = state;
	struct psym_recorder *recorder = worker->recorder;
	// The reader gives a sample that holds a group's counts once for each member.
	if (resolved->record->sampler)
		return true;
	psym_unwind_user_frames(resolved, recorder->session->header, &worker->stack);
	find_branch_ends(recorder->session->header, resolved);
	if (resolved->sample.stack_limit) {
		recorder->stacks++;
		recorder->cut_stacks += worker->stack.end != PSYM_STACK_WHOLE;
	}
	if (recorder->options.capture.keeps_copies)
		return write_record(worker, &(struct psym_placed_record){ resolved->record }, out);
	psym_rewrite_sample(resolved, &worker->stack, recorder->options.output.keeps_registers,
			    out);
	return !out->failed;
}

static struct psym_error *write_batch(void *context, struct psym_span records)
{
	struct psym_recorder *recorder = context;
	struct psym_error *err = psym_output_write(recorder->output, records);
	if (psym_output_is_full(recorder->output))
		psym_capture_stop(recorder->capture);
	return err;
}

static struct psym_error *run_session(struct psym_recorder *recorder)
{
	const struct psym_view view = {
		.context = recorder,
		.leaves_kernel_unnamed = true,
		.record_types = UINT32_MAX,
		.start_worker = start_worker,
		.sample = write_sample,
		.record = write_record,
		.finish_worker = finish_worker,
		.forget_frames = forget_frames,
		.write = write_batch,
	};
	return psym_session_run(recorder->session, &view);
}

// Opening

static struct psym_error *choose_names(struct psym_recorder *recorder)
{
	const struct psym_recorder_options *options = &recorder->options;
	uint64_t unique;
	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return psym_error_system(errno, "getrandom");
	recorder->version = psym_recorder_version(options->capture.version, unique, recorder->id);
	if (!options->no_cache)
		recorder->cache = psym_cache_folder(options->buildid_dir);
	return recorder->version && (options->no_cache || recorder->cache) ? NULL :
									     psym_out_of_memory();
}

static struct psym_error *fork_command(struct psym_recorder *recorder)
{
	struct psym_child_options command = recorder->options.command;
	if (!command.arguments || !command.arguments[0])
		return NULL;
	if (recorder->options.jit &&
	    !(command.environment = recorder->environment = psym_jit_environment()))
		return psym_out_of_memory();
	return psym_child_fork(&command, &recorder->child);
}

static struct psym_error *poll_output(void *context, struct psym_capture *capture)
{
	struct psym_recorder *recorder = context;
	(void)capture;
	return psym_output_poll(recorder->output);
}

static struct psym_error *list_file(void *context, const char *path, const struct psym_build_id *id)
{
	struct psym_recorder *recorder = context;
	return psym_output_add_build_id(recorder->output, path, id, PERF_CPUMODE_USER);
}

static bool add_keepers(struct psym_recorder *recorder)
{
	const struct psym_diag *diag = &recorder->options.diag;
	if (!recorder->cache)
		return true;
	recorder->files = psym_file_keeper_create(
		&(struct psym_file_keeper_options){ recorder->cache, diag, list_file, recorder });
	recorder->jit = psym_jit_keeper_create(recorder->cache, recorder->id, diag);
	return recorder->files && recorder->jit &&
	       vector_push(&recorder->observers, psym_file_keeper_observer(recorder->files)) &&
	       vector_push(&recorder->observers, psym_jit_keeper_observer(recorder->jit));
}

static bool add_observers(struct psym_recorder *recorder)
{
	const struct psym_capture_options *given = &recorder->options.capture;
	for (size_t i = 0; i < given->observer_count; i++)
		if (!vector_push(&recorder->observers, given->observers[i]))
			return false;
	const struct psym_capture_observer own = { .context = recorder,
						   .stack_stopped = psym_touch_stack_pages,
						   .round = poll_output };
	return vector_push(&recorder->observers, own) &&
	       vector_push(&recorder->observers, psym_kernel_observer_hooks(recorder->kernel));
}

static struct psym_error *open_capture(struct psym_recorder *recorder)
{
	struct psym_error *err = psym_kernel_observer_create(
		recorder->cache, &recorder->options.diag, &recorder->kernel);
	if (err)
		return err;
	if (!add_observers(recorder) || !add_keepers(recorder))
		return psym_out_of_memory();
	struct psym_capture_options options = recorder->options.capture;
	options.target.child = recorder->child.pid;
	options.version = recorder->version;
	options.observers = recorder->observers.data;
	options.observer_count = recorder->observers.count;
	options.diag = &recorder->options.diag;
	return psym_capture_open(&options, &recorder->capture);
}

// What is wrong with a file is for whoever reads the recording to hear, so the session is silent.
static struct psym_error *open_session(struct psym_recorder *recorder)
{
	const struct psym_session_options options = {
		.input = "the capture",
		.source = psym_capture_source(recorder->capture),
		.samples_are_fresh = true,
		.store = { .buildid_dir = recorder->options.buildid_dir,
			   .offline = true,
			   .copies_files = true,
			   .keep_file = recorder->files ? psym_file_keeper_keep : NULL,
			   .keep_context = recorder->files },
		.frames.demangling = PSYM_DEMANGLE_NONE,
		.jobs = recorder->options.jobs,
		.diag.out_of_memory = recorder->options.diag.out_of_memory,
	};
	return psym_session_open(&options, &recorder->session);
}

struct psym_error *psym_recorder_open(const struct psym_recorder_options *options,
				      struct psym_recorder **ret)
{
	CLEANUP(psym_recorder_close_guard)
	struct psym_recorder *recorder = calloc(1, sizeof(*recorder));
	if (!recorder)
		return psym_out_of_memory();
	recorder->options = *options;
	recorder->options.output.keeps_copies = options->capture.keeps_copies;
	recorder->options.output.keeps_registers = options->capture.contents.user_registers;
	struct psym_error *err = choose_names(recorder);
	if (err || (err = fork_command(recorder)) || (err = open_capture(recorder)) ||
	    (err = open_session(recorder)) ||
	    (err = psym_output_open(&recorder->options.output, recorder->session->header,
				    &recorder->output)))
		return err;
	*ret = take_ptr(recorder);
	return NULL;
}

void psym_recorder_close(struct psym_recorder *recorder)
{
	if (!recorder)
		return;
	psym_child_end(&recorder->child);
	psym_capture_close(recorder->capture);
	psym_output_close(recorder->output);
	if (recorder->kernel)
		psym_kernel_observer_destroy(recorder->kernel);
	psym_session_close(recorder->session);
	psym_file_keeper_destroy(recorder->files);
	psym_jit_keeper_destroy(recorder->jit);
	vector_free(&recorder->observers);
	free(recorder->environment);
	free(recorder->cache);
	free(recorder->version);
	free(recorder);
}

const struct psym_header *psym_recorder_header(const struct psym_recorder *recorder)
{
	return recorder->session->header;
}

// Running

static void *stop_when_command_ends(void *context)
{
	struct psym_recorder *recorder = context;
	psym_child_await(&recorder->child);
	psym_capture_stop(recorder->capture);
	return NULL;
}

static struct psym_error *record(struct psym_recorder *recorder)
{
	struct psym_error *err = psym_output_begin(recorder->output);
	if (err || (err = run_session(recorder)) ||
	    (err = psym_kernel_observer_write_features(recorder->kernel,
						       psym_output_writer(recorder->output))))
		return err;
	return psym_output_finish(recorder->output);
}

static struct psym_error *record_command(struct psym_recorder *recorder)
{
	struct psym_error *err = psym_child_release(&recorder->child);
	if (err)
		return err;
	pthread_t waiter;
	int errnum = pthread_create(&waiter, NULL, stop_when_command_ends, recorder);
	if (errnum)
		return psym_error_system(errnum, "cannot start a thread");
	err = record(recorder);
	psym_child_end(&recorder->child);
	pthread_join(waiter, NULL);
	return err;
}

struct psym_error *psym_recorder_run(struct psym_recorder *recorder)
{
	struct psym_error *err = psym_capture_start(recorder->capture);
	if (!err)
		err = recorder->child.pid ? record_command(recorder) : record(recorder);
	psym_capture_stop(recorder->capture);
	psym_child_end(&recorder->child);
	// After an error the drain thread may still be at work.
	if (!err && recorder->jit)
		psym_jit_keeper_finish(recorder->jit);
	return err;
}

void psym_recorder_stop(struct psym_recorder *recorder)
{
	psym_capture_stop(recorder->capture);
}

void psym_recorder_switch_output(struct psym_recorder *recorder)
{
	psym_output_ask_for_switch(recorder->output);
}

struct psym_recorder_stats psym_recorder_stats(struct psym_recorder *recorder)
{
	return (struct psym_recorder_stats){ psym_capture_stats(recorder->capture),
					     recorder->stacks, recorder->cut_stacks };
}

int psym_recorder_status(const struct psym_recorder *recorder)
{
	enum { SIGNALLED = 128 };
	int number = psym_recorder_signal(recorder);
	return number ? SIGNALLED + number : WEXITSTATUS(recorder->child.ending);
}

int psym_recorder_signal(const struct psym_recorder *recorder)
{
	return WIFSIGNALED(recorder->child.ending) ? WTERMSIG(recorder->child.ending) : 0;
}
