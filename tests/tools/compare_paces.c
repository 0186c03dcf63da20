// compare_paces RECORDING [CACHE]: unwinds each sample the fast and the plain way. Prints how many
// stacks differ, and how many ended in each way.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/pipeline.h"
#include "unwind/walk.h"

enum { DEPTH = 1024 };

struct comparison {
	struct psym_stack_entry fast[DEPTH], plain[DEPTH];
	uint64_t differing, ends[PSYM_STACK_END_COUNT];
};

static void *start_worker(void *context)
{
	return context;
}

static bool finish_worker(void *context, void *worker)
{
	return context == worker;
}

static bool stacks_agree(const struct psym_stack *a, const struct psym_stack *b)
{
	for (uint32_t i = 0; i < a->count && i < b->count; i++) {
		if (a->entries[i].addr != b->entries[i].addr ||
		    a->entries[i].frame != b->entries[i].frame)
			return false;
	}
	return a->count == b->count && a->end == b->end && a->copy_needed == b->copy_needed;
}

static bool compare(void *worker, const struct psym_resolved *resolved, struct psym_buf *out)
{
	(void)out;
	struct comparison *comparison = worker;
	struct psym_stack fast = { .entries = comparison->fast, .limit = DEPTH };
	struct psym_stack plain = { .entries = comparison->plain, .limit = DEPTH };
	if (psym_walk_stack(resolved->resolver, &resolved->sample, PSYM_PACE_FAST, &fast))
		comparison->ends[fast.end]++;
	psym_walk_stack(resolved->resolver, &resolved->sample, PSYM_PACE_PLAIN, &plain);
	comparison->differing += !stacks_agree(&fast, &plain);
	return true;
}

int main(int argc, char **argv)
{
	if (argc < 2)
		return 2;
	static struct comparison comparison;
	struct psym_session_options options = { .input = argv[1],
						.store.buildid_dir = argv[2],
						.jobs = 1 };
	struct psym_view view = { .context = &comparison,
				  .start_worker = start_worker,
				  .sample = compare,
				  .finish_worker = finish_worker };
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_session_open(&options, &session);
	if (!err)
		err = psym_session_run(session, &view);
	if (err) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	printf("differing: %" PRIu64 "\n", comparison.differing);
	for (int end = 0; end < PSYM_STACK_END_COUNT; end++)
		printf("%s: %" PRIu64 "\n", psym_stack_end_text(end), comparison.ends[end]);
	return 0;
}
