// Why stacks are cut, what is wrong with a recording as a whole, and how advice reads.
#include "output/advice/advice.h"

#include <inttypes.h>

#include "output/advice/remedies.h"

// The most that perf asks for. The kernel copies a little less, as a record's size has 16 bits.
enum { LARGEST_COPY = 65528 };

void psym_advice_free(struct psym_advice *advice)
{
	psym_arena_free(&advice->strings);
}

void psym_advice_print_line(const struct psym_advice *advice, struct psym_buf *out)
{
	out->failed |= advice->failed;
	buf_string(out, advice->why);
	const struct psym_remedy *remedy = &advice->remedies[0];
	if (remedy->command)
		psym_buf_printf(out, " %s: `%s`", remedy->text, remedy->command);
	else if (remedy->text)
		psym_buf_printf(out, " %s.", remedy->text);
}

void psym_print_share(struct psym_buf *out, double share, int width)
{
	double percent = 100 * share;
	if (share > 0 && percent < 0.05)
		psym_buf_printf(out, "%*s%%", width, "<0.1");
	else
		psym_buf_printf(out, "%*.1f%%", width,
				share < 1 && percent > 99.9 ? 99.9 : percent);
}

// The SIZE to suggest for --call-graph dwarf,SIZE; 0 if none would give a larger copy.
static uint64_t better_copy_size(const struct psym_run_stats *stats)
{
	if (stats->copy_asked >= LARGEST_COPY || stats->copy_size < stats->copy_asked)
		return 0;
	// All that is known is where the next frame lay, so leave room for more.
	uint64_t size = 2 * max_u64(stats->copy_size, 1024);
	while (size < min_u64(stats->copy_needed, LARGEST_COPY))
		size *= 2;
	return min_u64(size, LARGEST_COPY);
}

static void suggest_frame_pointers(struct psym_advice *advice)
{
	psym_suggest_recording(
		advice, "Frame pointers need no copy: build with -fno-omit-frame-pointer, and",
		"--call-graph fp COMMAND", "--call-graph fp COMMAND");
}

static void advise_on_full_copies(struct psym_advice *advice, const struct psym_run_stats *stats)
{
	uint64_t better = better_copy_size(stats);
	advice->why = psym_advice_format(
		advice, "The stacks are deeper than the %" PRIu64 " bytes that were copied%s.",
		stats->copy_size, better ? "" : ", and the kernel copies no more");
	if (better) {
		const char *flags = psym_advice_format(
			advice, "--call-graph dwarf,%" PRIu64 " COMMAND", better);
		psym_suggest_recording(advice, "Copy more", flags, flags);
	}
	suggest_frame_pointers(advice);
}

static void advise_on_long_chains(struct psym_advice *advice, const struct psym_header *header)
{
	enum { DEFAULT_LIMIT = 127 }; // of kernel.perf_event_max_stack
	unsigned int limit = 0;
	vector_for_each(event, &header->events)
		if ((*event)->sample_type & PERF_SAMPLE_CALLCHAIN)
			limit = (unsigned int)max_u64(limit,
						      (*event)->sample_max_stack ?: DEFAULT_LIMIT);
	advice->why = psym_advice_format(
		advice,
		"The call chains have the %u frames that the kernel was allowed to take, so their outermost callers are most likely missing.",
		limit);
	if (limit < DEFAULT_LIMIT)
		psym_suggest_recording(advice, "Record without a lower limit (fp,N or max-stack=N)",
				       "--call-graph fp COMMAND", "--call-graph fp COMMAND");
	else
		psym_suggest(advice, "Raise the limit before you record",
			     psym_advice_format(advice,
						"sudo sysctl kernel.perf_event_max_stack=%u",
						(limit + 1) * 4));
}

struct blame {
	enum psym_stack_end end;
	struct psym_object *object;
	uint64_t stacks;
};

static void weigh_object(void *context, struct psym_object *object)
{
	struct blame *blame = context;
	if ((object->kind == PSYM_OBJECT_JIT) != (blame->end == PSYM_STACK_GENERATED_CODE))
		return;
	uint64_t stacks = blame->end == PSYM_STACK_OBJECT_MISSING ?
				  object->cut_stacks.without_file :
				  object->cut_stacks.without_rules;
	if (stacks > blame->stacks)
		*blame = (struct blame){ blame->end, object, stacks };
}

// The object that most stacks ended in as `end` says, or NULL.
static struct psym_object *blamed_object(const struct psym_session *session,
					 enum psym_stack_end end)
{
	struct blame blame = { end };
	psym_machine_each_object(session->machine, weigh_object, &blame);
	return blame.object;
}

static void advise_on_last_object(struct psym_advice *advice, enum psym_stack_end end,
				  const struct psym_object *object)
{
	const char *name = object ? object->name : "code";
	if (end == PSYM_STACK_OBJECT_MISSING) {
		advice->why = psym_advice_format(
			advice, "The stacks end in %s, whose file is missing or is another build.",
			name);
		if (object)
			psym_suggest_file(advice, object);
	} else if (end == PSYM_STACK_GENERATED_CODE) {
		advice->why =
			"The stacks end in generated code that has no unwind tables and keeps no frame pointer.";
		if (object)
			psym_suggest_runtime_flags(advice, object, PSYM_NEED_FRAME_POINTERS);
	} else {
		advice->why = psym_advice_format(
			advice, "The stacks end in %s, at code that no unwind table describes.",
			name);
		psym_suggest(
			advice,
			"Build it with -fasynchronous-unwind-tables, give its assembly .cfi directives, or install its debug file",
			NULL);
	}
}

void psym_advise_stack_end(struct psym_advice *advice, const struct psym_session *session,
			   enum psym_stack_end end, struct psym_object *object)
{
	psym_advice_begin(advice, session);
	switch (end) {
	case PSYM_STACK_COPY_EXHAUSTED:
		advise_on_full_copies(advice, &session->stats);
		break;
	case PSYM_STACK_OBJECT_MISSING:
	case PSYM_STACK_NO_UNWIND_DATA:
	case PSYM_STACK_GENERATED_CODE:
		advise_on_last_object(advice, end, object ? object : blamed_object(session, end));
		break;
	case PSYM_STACK_NOT_COPIED:
		advice->why =
			"The kernel could read none of the stack, as during exec, exit or a fault on the stack itself.";
		break;
	case PSYM_STACK_UNTOUCHED_PAGE:
		advice->why =
			"The kernel stopped copying at a page of the stack that is not in memory, such as one that a large frame never touched.";
		suggest_frame_pointers(advice);
		break;
	case PSYM_STACK_SIGNAL_STACK:
		advice->why =
			"A signal handler ran on a stack of its own, and the code that it interrupted is on another, which was not copied.";
		suggest_frame_pointers(advice);
		break;
	case PSYM_STACK_GOROUTINE:
		advice->why =
			"Go ran this code on the system stack, and its callers are on a goroutine's, which was not copied.";
		psym_suggest_recording(advice, "Go keeps frame pointers, which lead across",
				       "--call-graph fp COMMAND", "--call-graph fp COMMAND");
		break;
	case PSYM_STACK_CHAIN_LIMIT:
		advise_on_long_chains(advice, session->header);
		break;
	case PSYM_STACK_UNMAPPED:
		psym_advise_unmapped(advice, session, PSYM_UNMAPPED_USER, false);
		break;
	case PSYM_STACK_UNSUPPORTED:
		advice->why =
			"The samples lack the registers that unwinding needs, or are of an architecture that cannot be unwound.";
		suggest_frame_pointers(advice);
		break;
	case PSYM_STACK_WHOLE:
	case PSYM_STACK_END_COUNT:
		advice->why = "The stacks are whole.";
	}
	advice->problem = psym_stack_end_text(end);
}

uint64_t psym_lost_samples(const struct psym_session *session)
{
	// The recorder ends with a count of lost samples, which are among the lost records.
	const struct psym_reader_stats *stats = psym_reader_stats(session->reader);
	return max_u64(stats->lost_samples, stats->lost_records);
}

bool psym_advise_recording(struct psym_advice *advice, const struct psym_session *session,
			   enum psym_recording_problem problem)
{
	psym_advice_begin(advice, session);
	if (problem == PSYM_RECORDING_NO_SAMPLES && !session->stats.samples) {
		advice->problem = "no samples";
		advice->why = "There are no samples, or none that pass the filters.";
	} else if (problem == PSYM_RECORDING_INTERRUPTED && session->header->interrupted) {
		advice->problem = "interrupted";
		advice->why =
			"The recorder was killed before it wrote the build ids and the machine's description.";
		psym_suggest(advice, "Stop the recorder with SIGINT or SIGTERM, and let it finish",
			     NULL);
	} else if (problem == PSYM_RECORDING_LOST_SAMPLES && psym_lost_samples(session)) {
		advice->problem = "lost samples";
		advice->why =
			"The kernel dropped records that the recorder did not take in time, so busy moments weigh too little.";
		psym_suggest(advice,
			     "Record with larger buffers (-m), or sample less often (-F, -c)",
			     NULL);
	} else if (problem == PSYM_RECORDING_MAPS_TIMED_OUT &&
		   psym_machine_maps_timed_out(session->machine)) {
		advice->problem = "maps timed out";
		advice->why =
			"perf timed out while it read the maps of a running process, so some of its code has no names.";
		psym_suggest_recording(advice, "Allow more milliseconds than perf's 500",
				       "--proc-map-timeout 5000 ...", NULL);
	} else {
		return false;
	}
	return true;
}
