// foresee RECORDING: prints each object that is foreseen, after how many samples, and its offsets.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/foresight.h"

static struct psym_error *print_foreseen(struct psym_reader *reader,
					 struct psym_foresight *foresight)
{
	for (uint64_t samples = 0;;) {
		struct psym_record record;
		size_t count;
		struct psym_error *err = psym_reader_read(reader, &record, 1, &count);
		if (err || !count)
			return err;
		for (struct psym_foreseen foreseen; psym_foresight_next(foresight, &foreseen);) {
			printf("%s %" PRIu64, foreseen.object->name, samples);
			for (uint32_t i = 0; i < foreseen.count; i++)
				printf(" %#" PRIx64, foreseen.offsets[i]);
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
	struct psym_foresight *foresight = err ? NULL : psym_foresight_create(session);
	if (!err)
		err = foresight ? print_foreseen(session->reader, foresight) : psym_out_of_memory();
	psym_foresight_destroy(foresight);
	if (err)
		fprintf(stderr, "%s\n", err->message);
	return err != NULL;
}
