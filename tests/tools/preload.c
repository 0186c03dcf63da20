// preload RECORDING: prints each object that is predicted, after how many samples, and its offsets.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/preload.h"

static struct psym_error *print_jobs(struct psym_reader *reader, struct psym_preload *preload)
{
	for (uint64_t samples = 0;;) {
		struct psym_record record;
		size_t count;
		struct psym_error *err = psym_reader_read(reader, &record, 1, &count);
		if (err || !count)
			return err;
		for (struct psym_preload_job job; psym_preload_next(preload, &job);) {
			printf("%s %" PRIu64, job.object->name, samples);
			for (uint32_t i = 0; i < job.count; i++)
				printf(" %#" PRIx64, job.offsets[i]);
			putchar('\n');
		}
		samples += record.type == PERF_RECORD_SAMPLE;
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		psym_session_open(&(struct psym_session_options){ argv[1] }, &session);
	struct psym_preload *preload = err ? NULL : psym_preload_create(session);
	if (!err)
		err = preload ? print_jobs(session->reader, preload) : psym_out_of_memory();
	psym_preload_destroy(preload);
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
