// The checkup, for people.
#include <stdio.h>

#include "base/escape.h"
#include "output/doctor/doctor.h"
#include "output/names.h"

enum { PATHS_SHOWN = 12 };

static void print_measure(struct psym_buf *out, const char *name, uint64_t part, uint64_t whole)
{
	psym_buf_printf(out, "%-22s", name);
	psym_print_share(out, share_of(part, whole), 5);
	psym_buf_printf(out, "  %ju of %ju\n", (uintmax_t)part, (uintmax_t)whole);
}

static void print_stacks(const struct psym_checkup *checkup, struct psym_buf *out)
{
	if (checkup->unwound_stacks)
		print_measure(out, "Whole stacks", checkup->stack_ends[PSYM_STACK_WHOLE],
			      checkup->unwound_stacks);
	else
		psym_buf_printf(out, "%-22s%6s  only stack copies show where a stack ends\n",
				"Whole stacks", "-");
	for (int end = PSYM_STACK_WHOLE + 1; end < PSYM_STACK_END_COUNT; end++) {
		char name[32];
		snprintf(name, sizeof(name), "  %s", psym_stack_end_text(end));
		if (checkup->stack_ends[end])
			print_measure(out, name, checkup->stack_ends[end],
				      end == PSYM_STACK_CHAIN_LIMIT ? checkup->chains :
								      checkup->unwound_stacks);
	}
}

static void print_summary(const struct psym_checkup *checkup, struct psym_buf *out)
{
	psym_buf_printf(out, "%-22s%6ju\n", "Samples", (uintmax_t)checkup->samples);
	print_measure(out, "Lost samples", checkup->lost_samples,
		      add_saturated(checkup->samples, checkup->lost_samples));
	print_stacks(checkup, out);
	print_measure(out, "Named frames", checkup->named_frames, checkup->frames);
	if (checkup->uncertain_frames)
		print_measure(out, "  uncertain", checkup->uncertain_frames, checkup->frames);
	if (checkup->unverified_frames)
		print_measure(out, "  unverified", checkup->unverified_frames, checkup->frames);
	print_measure(out, "Frames with lines", checkup->frames_with_lines, checkup->frames);
	psym_buf_printf(out, "%-22s", "Named weight");
	psym_print_share(out, share_of(checkup->named_weight, checkup->weight), 5);
	buf_string(out, "  by each sample's own address\n");
}

static void print_why(const struct psym_advice *advice, struct psym_buf *out)
{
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

static void print_attempts(const struct psym_object_report *report, bool every_path,
			   struct psym_buf *out)
{
	size_t shown = 0, hidden = 0;
	vector_for_each(attempt, &report->attempts) {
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

static void print_title(const struct psym_object_report *report, struct psym_buf *out)
{
	const struct psym_object *object = report->object;
	char id[PSYM_BUILD_ID_TEXT];
	buf_char(out, '\n');
	psym_escape_text(out, object ? object->name : PSYM_UNKNOWN);
	if (!object && report->where != PSYM_UNMAPPED_USER)
		buf_string(out, report->where == PSYM_UNMAPPED_KERNEL ? " in the kernel" :
									" in a guest");
	if (object && object->identity.build_id.size)
		psym_buf_printf(out, " (build id %s)",
				psym_build_id_format(&object->identity.build_id, id));
	buf_char(out, '\n');
}

static void print_object_problems(const struct psym_checkup *checkup,
				  const struct psym_object_report *report, struct psym_buf *out)
{
	const char *last_remedy = "";
	for (enum psym_object_problem problem = 0; problem < PSYM_OBJECT_PROBLEM_COUNT; problem++) {
		const struct psym_extent *extent = &report->findings[problem].extent;
		const struct psym_advice *advice = &report->findings[problem].advice;
		if (!extent->anywhere)
			continue;
		psym_buf_printf(out, "  %s%s: in ", problem_is_of_name(problem) ? "no name, " : "",
				advice->problem);
		psym_print_share(out, share_of(extent->anywhere, checkup->weight), 0);
		buf_string(out, " of the weight, ");
		psym_print_share(out, share_of(extent->self, checkup->weight), 0);
		buf_string(out, " self\n");
		print_why(advice, out);
		// A missing debug file costs both names and lines.
		if (!advice->remedy_count || strcmp(advice->remedies[0].text, last_remedy) == 0)
			continue;
		print_remedies(advice, out);
		last_remedy = advice->remedies[0].text;
	}
}

static void print_recording_problems(const struct psym_checkup *checkup, struct psym_buf *out)
{
	uint32_t last_input = PSYM_NO_ID;
	vector_for_each(finding, &checkup->findings) {
		if (finding->input != last_input) {
			buf_string(out, "\nThe recording");
			if (checkup->profile->inputs.count > 1) {
				buf_char(out, ' ');
				psym_escape_text(
					out, checkup->profile->inputs.data[finding->input].path);
			}
			buf_char(out, '\n');
			last_input = finding->input;
		}
		psym_buf_printf(out, "  %s\n", finding->advice.problem);
		print_why(&finding->advice, out);
		print_remedies(&finding->advice, out);
	}
}

void psym_doctor_print_text(const struct psym_checkup *checkup, bool every_path,
			    struct psym_buf *out)
{
	print_summary(checkup, out);
	print_recording_problems(checkup, out);
	vector_for_each(report, &checkup->objects) {
		print_title(report, out);
		print_object_problems(checkup, report, out);
		print_attempts(report, every_path, out);
	}
	if (!checkup->findings.count && !checkup->objects.count)
		buf_string(out, "\nNothing is lacking.\n");
}
