// Opens a recording, and ties the store, the reader, the machine and the frames together.
#include "pipeline/session.h"

#include "machine/late_kernel.h"

static struct psym_origin origin_of(const struct psym_header *header)
{
	if (!header)
		return (struct psym_origin){ .live = true, .machine = psym_arch_host()->machine };
	struct psym_origin origin = {
		.hostname = header->hostname,
		.os_release = header->os_release,
		.kcore_dir = header->kcore_dir,
		.machine = header->arch ? header->arch->machine : EM_NONE,
		.recorded_ns = header->modified_ns,
		.written_ns = header->modified_ns,
		.first_sample_time = header->first_sample_time,
		.last_sample_time = header->last_sample_time,
	};
	// A copy has a later modification time, so the recording's own clock is better.
	if (header->clock_to_epoch_ns && header->last_sample_time)
		origin.recorded_ns =
			(int64_t)(header->last_sample_time + (uint64_t)header->clock_to_epoch_ns);
	return origin;
}

static struct psym_error *open_recording(struct psym_session *session)
{
	struct psym_stored_recording found;
	struct psym_error *err =
		psym_store_open_input(session->store, session->options.input, &found);
	if (err)
		return err;
	const struct psym_input_location location = { found.path, found.name, found.fd,
						      .delivery = session->options.delivery };
	if ((err = psym_reader_open(&location, &session->options.diag, &session->reader)))
		return err;
	session->map_history = psym_map_history_create(found.path, &session->options.diag);
	return session->map_history ? NULL : psym_out_of_memory();
}

static struct psym_error *open_input(struct psym_session *session)
{
	const struct psym_session_options *options = &session->options;
	struct psym_error *err = NULL;
	if (options->source)
		err = psym_reader_open(&(struct psym_input_location){ .name = options->input,
								      .fd = -1,
								      .source = options->source },
				       &options->diag, &session->reader);
	else if (options->input)
		err = open_recording(session);
	if (err || !session->reader)
		return err;
	session->header = psym_reader_header(session->reader);
	return psym_run_counts_init(&session->counts, session->header->events.count) ?
		       NULL :
		       psym_out_of_memory();
}

struct psym_error *psym_session_open(const struct psym_session_options *options,
				     struct psym_session **ret)
{
	CLEANUP(psym_session_close_guard)
	struct psym_session *session = calloc(1, sizeof(*session));
	if (!session)
		return psym_out_of_memory();
	session->options = *options;
	pthread_mutex_init(&session->stats_lock, NULL);
	if (!options->diag.out_of_memory)
		session->options.diag.out_of_memory = &session->out_of_memory;
	struct psym_error *err =
		psym_store_create(&session->options.store, &session->options.diag, &session->store);
	if (err || (err = open_input(session)))
		return err;
	struct psym_origin origin = origin_of(session->header);
	origin.has_successor = session->map_history ? psym_map_history_has_successor : NULL;
	origin.context = session->map_history;
	psym_store_set_origin(session->store, &origin);
	if ((err = psym_machine_create(session->store, session->header, &session->machine)) ||
	    (session->reader &&
	     (err = psym_machine_fetch_late_kernel(session->machine, session->reader))) ||
	    (err = psym_frames_create(&options->frames, &session->frames)) ||
	    (err = psym_session_check(session)))
		return err;
	*ret = take_ptr(session);
	return NULL;
}

void psym_session_close(struct psym_session *session)
{
	if (!session)
		return;
	psym_frames_destroy(session->frames);
	psym_machine_destroy(session->machine);
	psym_map_history_destroy(session->map_history);
	if (session->reader)
		psym_reader_close(session->reader);
	if (session->store)
		psym_store_destroy(session->store);
	psym_run_counts_free(&session->counts);
	pthread_mutex_destroy(&session->stats_lock);
	free(session);
}

void psym_session_abandon(struct psym_session *session)
{
	psym_store_destroy(take_ptr(session->store));
}

void psym_session_stop(struct psym_session *session)
{
	psym_reader_stop(session->reader);
}

struct psym_run_stats psym_session_stats(struct psym_session *session)
{
	pthread_mutex_lock(&session->stats_lock);
	struct psym_run_stats stats = session->stats;
	pthread_mutex_unlock(&session->stats_lock);
	return stats;
}

struct psym_error *psym_session_check(const struct psym_session *session)
{
	return psym_frames_failed(session->frames) ? psym_out_of_memory() :
						     psym_diag_check(&session->options.diag);
}

static struct psym_error *take_in(struct psym_machine *machine, struct psym_record *record)
{
	if (record->type != PERF_RECORD_SAMPLE)
		return psym_machine_apply(machine, record);
	psym_kernel_watch_sample(psym_machine_kernel(machine), record);
	return psym_machine_sampled(machine, record) ? NULL : psym_out_of_memory();
}

struct psym_error *psym_session_advance(struct psym_session *session, uint64_t time)
{
	struct psym_record records[256];
	uint64_t delivered = 0;
	for (size_t count = 1; count;) {
		psym_reader_release(session->reader, delivered);
		struct psym_error *err =
			psym_reader_read(session->reader, records, ARRAY_SIZE(records), &count);
		// A record may come late, so read to the end.
		for (size_t i = 0; !err && i < count; i++)
			if (records[i].time <= time || records[i].time == UINT64_MAX)
				err = take_in(session->machine, &records[i]);
		if (err)
			return err;
		delivered += count;
	}
	psym_kernel_start_sampling(psym_machine_kernel(session->machine));
	return psym_session_check(session);
}
