// The lines on standard error that follow a profile.
#include "cli/notes.h"

#include <inttypes.h>

#include "cli/message.h"
#include "output/advice/advice.h"

#define WORTH_A_NOTE 0.01

static void say(const struct psym_session *session, struct psym_buf *line)
{
	cli_message("%s: %s", session->header->path, psym_buf_text(line));
}

static void note_lost_samples(const struct psym_session *session)
{
	AUTO_ADVICE advice = { 0 };
	if (!psym_advise_recording(&advice, session, PSYM_RECORDING_LOST_SAMPLES))
		return;
	uint64_t lost = psym_lost_samples(session);
	uint64_t kept = psym_reader_stats(session->reader)->records[PERF_RECORD_SAMPLE];
	AUTO_BUF line = { 0 };
	psym_buf_printf(&line, "%" PRIu64 " %s lost (", lost,
			lost == 1 ? "sample was" : "samples were");
	psym_print_share(&line, (double)lost / ((double)lost + (double)kept), 0);
	buf_string(&line, "). ");
	psym_advice_print_line(&advice, &line);
	say(session, &line);
}

static void note_map_timeouts(const struct psym_session *session)
{
	AUTO_ADVICE advice = { 0 };
	if (!psym_advise_recording(&advice, session, PSYM_RECORDING_MAPS_TIMED_OUT))
		return;
	AUTO_BUF line = { 0 };
	psym_advice_print_line(&advice, &line);
	say(session, &line);
}

static void note_cut_stacks(const struct psym_session *session)
{
	const struct psym_run_stats *stats = &session->stats;
	uint64_t stacks = stats->unwound_stacks + stats->chains;
	uint64_t cut = 0;
	enum psym_stack_end commonest = PSYM_STACK_WHOLE + 1;
	for (enum psym_stack_end end = commonest; end < PSYM_STACK_END_COUNT; end++) {
		cut += stats->stack_ends[end];
		if (stats->stack_ends[end] > stats->stack_ends[commonest])
			commonest = end;
	}
	if ((double)cut <= WORTH_A_NOTE * (double)stacks)
		return;
	AUTO_ADVICE advice = { 0 };
	psym_advise_stack_end(&advice, session, commonest, NULL);
	AUTO_BUF line = { 0 };
	psym_print_share(&line, (double)cut / (double)stacks, 0);
	psym_buf_printf(&line, " of the stacks are cut short (%s%s). ",
			stats->stack_ends[commonest] < cut ? "most often: " : "", advice.problem);
	psym_advice_print_line(&advice, &line);
	say(session, &line);
}

static void note_unnamed_weight(const struct psym_session *session)
{
	if (session->stats.unnamed_share <= WORTH_A_NOTE || session->options.frames.no_names)
		return;
	AUTO_BUF line = { 0 };
	psym_print_share(&line, session->stats.unnamed_share, 0);
	buf_string(&line, " of the weight has no name; `perfsym doctor` says why");
	say(session, &line);
}

void cli_print_notes(const struct psym_session *session, bool one_function)
{
	if (!session->stats.samples)
		return;
	note_lost_samples(session);
	if (one_function)
		return;
	note_map_timeouts(session);
	note_cut_stacks(session);
	note_unnamed_weight(session);
	if (psym_demangle_missed_llvm())
		cli_message("some C++ names stay mangled; those of C++20 need libLLVM 18 or later "
			    "(the package libllvm19, or llvm-libs)");
}
