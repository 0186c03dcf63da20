// The pipeline's two halves, driven by the caller on its own thread.
#include "api/handle.h"
#include "pipeline/sample_resolver.h"

enum { RECORDS_AT_A_TIME = 256 };

struct perfsym_recording {
	struct psym_settings settings;
	struct psym_session *session;
	struct psym_filter filter; // empty
	struct psym_sample_resolver *sampler;
	uint64_t records_done; // before the batch
	size_t next; // in the batch
	bool ended;
	struct psym_batch batch;
};

DEFINE_GUARD(struct perfsym_recording, perfsym_recording_close)

struct perfsym_error *perfsym_recording_open(const char *path,
					     const struct perfsym_options *options,
					     struct perfsym_recording **ret)
{
	if (!path)
		return export_error(psym_errorf(PSYM_ERROR_USAGE, "no recording is named"));
	CLEANUP(perfsym_recording_close_guard)
	struct perfsym_recording *recording = calloc(1, sizeof(*recording));
	if (!recording)
		return export_error(psym_out_of_memory());
	struct psym_error *err = psym_settings_init(&recording->settings, options, path);
	if (err || (err = psym_session_open(&recording->settings.session, &recording->session)))
		return export_error(err);
	recording->sampler =
		psym_sample_resolver_create(recording->session, &recording->filter, true, false);
	if (!recording->sampler)
		return export_error(psym_out_of_memory());
	psym_machine_free_exited(recording->session->machine, PSYM_KEEP_NOTHING);
	*ret = take_ptr(recording);
	return NULL;
}

static struct psym_error *refill(struct perfsym_recording *recording)
{
	recording->records_done += recording->batch.count;
	recording->next = 0;
	struct psym_reader *reader = recording->session->reader;
	psym_reader_release(reader, recording->records_done);
	struct psym_error *err =
		psym_batch_fill(&recording->batch, recording->session, RECORDS_AT_A_TIME, 0, NULL);
	recording->ended = err || psym_reader_finished(reader);
	if (recording->ended)
		psym_run_counts_warn(&recording->sampler->counts, recording->session->header->path,
				     &recording->session->options.diag);
	else if (!recording->batch.count)
		psym_reader_scan(reader);
	return err;
}

struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
					     const struct perfsym_sample **ret)
{
	const struct psym_resolved *resolved = NULL;
	while (!resolved && !recording->ended) {
		if (recording->next == recording->batch.count) {
			struct psym_error *err = refill(recording);
			if (err)
				return export_error(err);
			continue;
		}
		size_t index = recording->next++;
		if (recording->batch.records[index].type == PERF_RECORD_SAMPLE)
			resolved = psym_sample_resolver_resolve(recording->sampler,
								&recording->batch, index);
	}
	if (psym_session_check(recording->session))
		return export_error(psym_out_of_memory());
	*ret = (const struct perfsym_sample *)resolved;
	return NULL;
}

void perfsym_recording_close(struct perfsym_recording *recording)
{
	if (!recording)
		return;
	psym_sample_resolver_destroy(recording->sampler);
	if (recording->session)
		psym_batch_free(&recording->batch, recording->session);
	psym_session_close(recording->session);
	psym_arena_free(&recording->settings.arena);
	free(recording);
}

static const struct psym_resolved *own(const struct perfsym_sample *sample)
{
	return (const struct psym_resolved *)sample;
}

const char *perfsym_sample_event(const struct perfsym_sample *sample)
{
	return own(sample)->sample.event->name;
}

const char *perfsym_sample_comm(const struct perfsym_sample *sample)
{
	return own(sample)->comm;
}

int32_t perfsym_sample_pid(const struct perfsym_sample *sample)
{
	return own(sample)->sample.pid;
}

int32_t perfsym_sample_tid(const struct perfsym_sample *sample)
{
	return own(sample)->sample.tid;
}

int32_t perfsym_sample_cpu(const struct perfsym_sample *sample)
{
	return own(sample)->sample.cpu;
}

uint64_t perfsym_sample_time_ns(const struct perfsym_sample *sample)
{
	return own(sample)->sample.time;
}

uint64_t perfsym_sample_period(const struct perfsym_sample *sample)
{
	return own(sample)->sample.period;
}

size_t perfsym_sample_depth(const struct perfsym_sample *sample)
{
	return own(sample)->stack.count;
}

const struct perfsym_frame *perfsym_sample_frame(const struct perfsym_sample *sample, size_t index)
{
	const struct psym_stack *stack = &own(sample)->stack;
	return index < stack->count ? export_frame(stack->entries[index].frame) : NULL;
}

uint64_t perfsym_sample_address(const struct perfsym_sample *sample, size_t index)
{
	const struct psym_stack *stack = &own(sample)->stack;
	return index < stack->count ? stack->entries[index].addr : 0;
}

enum perfsym_stack_end perfsym_sample_stack_end(const struct perfsym_sample *sample)
{
	static const enum perfsym_stack_end ends[PSYM_STACK_END_COUNT] = {
		[PSYM_STACK_WHOLE] = PERFSYM_STACK_WHOLE,
		[PSYM_STACK_COPY_EXHAUSTED] = PERFSYM_STACK_COPY_EXHAUSTED,
		[PSYM_STACK_OBJECT_MISSING] = PERFSYM_STACK_OBJECT_MISSING,
		[PSYM_STACK_NO_UNWIND_DATA] = PERFSYM_STACK_NO_UNWIND_DATA,
	};
	return ends[psym_stack_end_class(own(sample)->stack.end)];
}
