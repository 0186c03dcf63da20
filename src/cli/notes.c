#include "cli/notes.h"

#include <inttypes.h>

#include "cli/message.h"
#include "views/doctor/doctor.h"

#define WORTH_A_NOTE 0.01

static void print_remedy(struct psym_buf *out, const struct psym_run_stats *stats,
			 enum psym_stack_end end)
{
	if (end == PSYM_STACK_OBJECT_MISSING) {
		buf_string(out, "an object's file is missing; `perfsym doctor` says which");
	} else if (end == PSYM_STACK_NO_UNWIND_DATA) {
		buf_string(
			out,
			"code has no unwind tables; build it with -fasynchronous-unwind-tables, or install its debug file");
	} else if (!stats->copy_needed) {
		buf_string(out,
			   "the kernel could not copy the stack, as during exec or a fault on it");
	} else if (psym_better_copy_size(stats)) {
		psym_buf_printf(out,
				"the stack copy ran out; record with --call-graph dwarf,%" PRIu64,
				psym_better_copy_size(stats));
	} else {
		buf_string(
			out,
			"they are deeper than the largest stack copy; record with --call-graph fp");
	}
}

static void note_cut_stacks(const struct psym_session *session)
{
	const struct psym_run_stats *stats = &session->stats;
	uint64_t cut = stats->unwound_stacks - stats->stack_ends[PSYM_STACK_WHOLE];
	if ((double)cut <= WORTH_A_NOTE * (double)stats->unwound_stacks)
		return;
	enum psym_stack_end commonest = PSYM_STACK_COPY_EXHAUSTED;
	for (enum psym_stack_end end = commonest; end < PSYM_STACK_END_COUNT; end++)
		if (stats->stack_ends[end] > stats->stack_ends[commonest])
			commonest = end;
	AUTO_BUF remedy = { 0 };
	print_remedy(&remedy, stats, commonest);
	cli_message("%s: %.1f%% of the stacks are cut short, %sbecause %s", session->options.input,
		    100.0 * (double)cut / (double)stats->unwound_stacks,
		    stats->stack_ends[commonest] < cut ? "mostly " : "", psym_buf_text(&remedy));
}

void cli_print_notes(const struct psym_session *session)
{
	note_cut_stacks(session);
	if (session->stats.unnamed_share > WORTH_A_NOTE && !session->options.frames.no_names)
		cli_message("%s: %.1f%% of the weight has no name; `perfsym doctor` says why",
			    session->options.input, 100 * session->stats.unnamed_share);
}
