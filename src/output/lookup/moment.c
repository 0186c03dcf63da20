// Replays a recording up to a time, or reads a running process's maps.
#include "output/lookup/moment.h"

#include "machine/live.h"
#include "pipeline/time_range.h"

struct psym_error *psym_moment_reach(struct psym_session *session,
				     const struct psym_moment_options *options,
				     struct psym_moment *ret)
{
	uint64_t pid = 0, time = UINT64_MAX;
	if (options->pid &&
	    (!text_to_decimal(text_of_string(options->pid), &pid) || pid > INT32_MAX))
		return psym_errorf(PSYM_ERROR_USAGE, "--pid: '%s' is not a process id",
				   options->pid);
	if (options->time && !session->header)
		return psym_errorf(PSYM_ERROR_USAGE, "--time needs a recording: name one with -i");
	if (options->time && !psym_parse_time(text_of_string(options->time), &time))
		return psym_errorf(PSYM_ERROR_USAGE, "--time: '%s' is not a time in seconds",
				   options->time);

	struct psym_machine *machine = session->machine;
	struct psym_error *err = NULL;
	if (session->header)
		err = psym_session_advance(session, time);
	else if (options->pid)
		err = psym_machine_add_live_process(machine, (int32_t)pid);
	if (err)
		return err;

	const struct psym_thread *thread =
		options->pid ? psym_machine_find_thread(machine, (int32_t)pid) : NULL;
	if (options->pid && !thread)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no process %s%s",
				   session->header ? session->header->path : "this machine",
				   options->pid, options->time ? " at that time" : "");
	*ret = (struct psym_moment){
		.user = thread ? *thread->space : (struct psym_space){ 0 },
		.kernel = *psym_kernel_space(psym_machine_kernel(machine)),
		.time = time,
	};
	return NULL;
}
