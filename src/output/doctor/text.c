// The checkup, for people.
#include <stdio.h>

#include "base/escape.h"
#include "output/doctor/checkup.h"

enum { PATHS_SHOWN = 12 };

static void print_measure(struct psym_buf *out, const char *name, uint64_t part, uint64_t whole)
{
	psym_buf_printf(out, "%-22s", name);
	psym_print_share(out, share_of(part, whole), 5);
	psym_buf_printf(out, "  %ju of %ju\n", (uintmax_t)part, (uintmax_t)whole);
}

static void print_stacks(const struct psym_run_stats *stats, struct psym_buf *out)
{
	if (stats->unwound_stacks)
		print_measure(out, "Whole stacks", stats->stack_ends[PSYM_STACK_WHOLE],
			      stats->unwound_stacks);
	else
		psym_buf_printf(out, "%-22s%6s  only stack copies show where a stack ends\n",
				"Whole stacks", "-");
	for (int end = PSYM_STACK_WHOLE + 1; end < PSYM_STACK_END_COUNT; end++) {
		char name[32];
		snprintf(name, sizeof(name), "  %s", psym_stack_end_text(end));
		if (stats->stack_ends[end])
			print_measure(out, name, stats->stack_ends[end],
				      end == PSYM_STACK_CHAIN_LIMIT ? stats->chains :
								      stats->unwound_stacks);
	}
}

static void print_summary(const struct checkup *checkup, struct psym_buf *out)
{
	const struct psym_run_stats *stats = &checkup->session->stats;
	psym_buf_printf(out, "%-22s%6ju\n", "Samples", (uintmax_t)stats->samples);
	print_measure(out, "Lost samples", psym_lost_samples(checkup->session),
		      add_saturated(stats->samples, psym_lost_samples(checkup->session)));
	print_stacks(stats, out);
	print_measure(out, "Named frames", checkup->named_frames, checkup->frames);
	if (checkup->uncertain_frames)
		print_measure(out, "  uncertain", checkup->uncertain_frames, checkup->frames);
	if (checkup->unverified_frames)
		print_measure(out, "  unverified", checkup->unverified_frames, checkup->frames);
	print_measure(out, "Frames with lines", checkup->frames_with_lines, checkup->frames);
	psym_buf_printf(out, "%-22s", "Named weight");
	psym_print_share(out, stats->samples ? 1 - stats->unnamed_share : 0, 5);
	buf_string(out, "  by each sample's own address\n");
}

static void print_why(const struct psym_advice *advice, struct psym_buf *out)
{
	out->failed |= advice->failed;
	buf_string(out, "    ");
	psym_escape_text(out, advice->why);
	buf_char(out, '\n');
}

static void print_remedies(const struct psym_advice *advice, struct psym_buf *out)
{
	for (size_t i = 0; i < advice->remedy_count; i++) {
		const struct psym_remedy *remedy = &advice->remedies[i];
		buf_string(out, "    - ");
		psym_escape_text(out, remedy->text);
		buf_string(out, remedy->command ? ":\n        " : ".");
		if (remedy->command)
			psym_escape_text(out, remedy->command);
		buf_char(out, '\n');
	}
}

static void print_attempts(const struct patient *patient, bool every_path, struct psym_buf *out)
{
	size_t shown = 0, hidden = 0;
	vector_for_each(attempt, &patient->attempts) {
		bool telling = attempt->verdict != PSYM_ABSENT && attempt->role != PSYM_ROLE_DWO;
		if (!every_path && shown >= PATHS_SHOWN && !telling) {
			hidden++;
			continue;
		}
		psym_buf_printf(out, "%s    %-10s %-12s ", shown++ ? "" : "  Tried:\n",
				psym_role_name(attempt->role), psym_verdict_name(attempt->verdict));
		psym_escape_text(out, attempt->path);
		if (attempt->detail) {
			buf_string(out, ": ");
			psym_escape_text(out, attempt->detail);
		}
		buf_char(out, '\n');
	}
	if (hidden)
		psym_buf_printf(out, "    and %zu more, which -v lists\n", hidden);
}

static void print_title(const struct patient *patient, struct psym_buf *out)
{
	const struct psym_object *object = patient->object;
	char id[PSYM_BUILD_ID_TEXT];
	buf_char(out, '\n');
	psym_escape_text(out, psym_patient_name(patient));
	if (!object && patient->where != PSYM_UNMAPPED_USER)
		buf_string(out, patient->where == PSYM_UNMAPPED_KERNEL ? " in the kernel" :
									 " in a guest");
	if (object && object->identity.build_id.size)
		psym_buf_printf(out, " (build id %s)",
				psym_build_id_format(&object->identity.build_id, id));
	buf_char(out, '\n');
}

static void print_lacks(const struct checkup *checkup, const struct patient *patient,
			struct psym_buf *out)
{
	AUTO_BUF last_remedy = { 0 };
	for (int lack = 0; lack < PSYM_OBJECT_PROBLEM_COUNT; lack++) {
		const struct extent *extent = &patient->lacks[lack];
		if (!extent->anywhere)
			continue;
		AUTO_ADVICE advice = { 0 };
		psym_checkup_advise_patient(&advice, checkup, patient, lack);
		psym_buf_printf(out, "  %s%s: in ", problem_is_of_name(lack) ? "no name, " : "",
				advice.problem);
		psym_print_share(out, share_of(extent->anywhere, checkup->weight), 0);
		buf_string(out, " of the weight, ");
		psym_print_share(out, share_of(extent->self, checkup->weight), 0);
		buf_string(out, " self\n");
		print_why(&advice, out);
		// A missing debug file costs both names and lines.
		if (!advice.remedy_count ||
		    strcmp(advice.remedies[0].text, psym_buf_text(&last_remedy)) == 0)
			continue;
		print_remedies(&advice, out);
		last_remedy.size = 0;
		buf_string(&last_remedy, advice.remedies[0].text);
		out->failed |= last_remedy.failed;
	}
}

void psym_checkup_print_text(const struct checkup *checkup, bool every_path, struct psym_buf *out)
{
	print_summary(checkup, out);
	bool flawed = false;
	for (int number = 0; number < PSYM_CHECKUP_PROBLEMS; number++) {
		AUTO_ADVICE advice = { 0 };
		if (!psym_checkup_advise(&advice, checkup, number))
			continue;
		psym_buf_printf(out, "%s  %s\n", flawed ? "" : "\nThe recording\n", advice.problem);
		print_why(&advice, out);
		print_remedies(&advice, out);
		flawed = true;
	}
	vector_for_each(patient, &checkup->patients) {
		print_title(patient, out);
		print_lacks(checkup, patient, out);
		print_attempts(patient, every_path, out);
	}
	if (!flawed && !checkup->patients.count)
		buf_string(out, "\nNothing is lacking.\n");
}
