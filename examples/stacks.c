// stacks RECORDING: prints each sample as one line: its thread, its stack from the root, its
// weight.
#include <inttypes.h>
#include <perfsym.h>
#include <stdio.h>

static void print_sample(const struct perfsym_sample *sample)
{
	fputs(perfsym_sample_comm(sample), stdout);
	for (size_t depth = perfsym_sample_depth(sample); depth--;) {
		const struct perfsym_frame *frame = perfsym_sample_frame(sample, depth);
		for (size_t level = perfsym_frame_levels(frame); level--;) {
			const char *name = perfsym_frame_function(frame, level);
			printf(";%s", name ? name : "[unknown]");
		}
	}
	printf(" %" PRIu64 "\n", perfsym_sample_period(sample));
}

static void warn(void *stream, const char *message)
{
	fprintf(stream, "%s\n", message);
}

int main(int argc, char **argv)
{
	struct perfsym_options options = {
		.size = sizeof(options),
		.flags = PERFSYM_NO_LINES,
		.warn = warn,
		.warn_context = stderr,
	};
	struct perfsym_recording *recording = NULL;
	struct perfsym_error *err =
		perfsym_recording_open(argc > 1 ? argv[1] : "perf.data", &options, &recording);
	const struct perfsym_sample *sample;
	while (!err && !(err = perfsym_recording_next(recording, &sample)) && sample)
		print_sample(sample);
	perfsym_recording_close(recording);
	if (!err)
		return 0;
	warn(stderr, perfsym_error_message(err));
	perfsym_error_free(err);
	return 1;
}
