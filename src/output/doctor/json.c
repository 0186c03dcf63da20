// The checkup, for programs. docs/finding-files.md lists the members.
#include "base/json.h"
#include "output/doctor/doctor.h"
#include "output/names.h"

enum { JSON_VERSION = 1, SHARE_PLACES = 6 };

static void print_share(struct psym_buf *out, const char *name, uint64_t part, uint64_t whole)
{
	if (whole)
		json_decimal(out, name, share_of(part, whole), SHARE_PLACES);
	else
		json_null(out, name);
}

static void print_summary(const struct psym_checkup *checkup, struct psym_buf *out)
{
	static const char *const ends[PSYM_STACK_END_COUNT] = {
		[PSYM_STACK_WHOLE] = "whole",
		[PSYM_STACK_COPY_EXHAUSTED] = "copy_exhausted",
		[PSYM_STACK_OBJECT_MISSING] = "object_missing",
		[PSYM_STACK_NO_UNWIND_DATA] = "no_unwind_data",
		[PSYM_STACK_NOT_COPIED] = "not_copied",
		[PSYM_STACK_UNTOUCHED_PAGE] = "untouched_page",
		[PSYM_STACK_SIGNAL_STACK] = "signal_stack",
		[PSYM_STACK_GOROUTINE] = "goroutine",
		[PSYM_STACK_CHAIN_LIMIT] = "chain_limit",
		[PSYM_STACK_UNMAPPED] = "unmapped",
		[PSYM_STACK_GENERATED_CODE] = "generated_code",
		[PSYM_STACK_UNSUPPORTED] = "unsupported",
	};
	json_unsigned(out, "samples", checkup->samples);
	json_unsigned(out, "lost_samples", checkup->lost_samples);
	print_share(out, "named_weight_share", checkup->named_weight, checkup->weight);
	json_open(out, "stacks", '{');
	json_unsigned(out, "unwound", checkup->unwound_stacks);
	json_unsigned(out, "chains", checkup->chains);
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++)
		json_unsigned(out, ends[end], checkup->stack_ends[end]);
	print_share(out, "whole_share", checkup->stack_ends[PSYM_STACK_WHOLE],
		    checkup->unwound_stacks);
	json_close(out, '}');
	json_open(out, "frames", '{');
	json_unsigned(out, "total", checkup->frames);
	json_unsigned(out, "named", checkup->named_frames);
	json_unsigned(out, "uncertain", checkup->uncertain_frames);
	json_unsigned(out, "unverified", checkup->unverified_frames);
	json_unsigned(out, "with_lines", checkup->frames_with_lines);
	print_share(out, "named_share", checkup->named_frames, checkup->frames);
	print_share(out, "with_lines_share", checkup->frames_with_lines, checkup->frames);
	json_close(out, '}');
}

static void print_advice(const struct psym_advice *advice, struct psym_buf *out)
{
	json_string(out, "problem", advice->problem);
	json_string(out, "why", advice->why);
	json_open(out, "remedies", '[');
	for (size_t i = 0; i < advice->remedy_count; i++) {
		json_open(out, NULL, '{');
		json_string(out, "text", advice->remedies[i].text);
		json_string(out, "command", advice->remedies[i].command);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void print_recording_problems(const struct psym_checkup *checkup, struct psym_buf *out)
{
	json_open(out, "problems", '[');
	vector_for_each(finding, &checkup->findings) {
		json_open(out, NULL, '{');
		print_advice(&finding->advice, out);
		if (checkup->profile->inputs.count > 1)
			json_string(out, "input",
				    checkup->profile->inputs.data[finding->input].path);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void print_object_problems(const struct psym_checkup *checkup,
				  const struct psym_object_report *report, struct psym_buf *out)
{
	json_open(out, "problems", '[');
	for (enum psym_object_problem problem = 0; problem < PSYM_OBJECT_PROBLEM_COUNT; problem++) {
		const struct psym_extent *extent = &report->findings[problem].extent;
		const struct psym_advice *advice = &report->findings[problem].advice;
		if (!extent->anywhere)
			continue;
		json_open(out, NULL, '{');
		print_advice(advice, out);
		print_share(out, "share", extent->anywhere, checkup->weight);
		print_share(out, "self_share", extent->self, checkup->weight);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static const char *kind_of(const struct psym_object_report *report)
{
	if (report->object)
		return psym_object_kind_name(report->object->kind);
	return report->where == PSYM_UNMAPPED_KERNEL ? psym_object_kind_name(PSYM_OBJECT_KERNEL) :
						       NULL;
}

static void print_object(const struct psym_checkup *checkup,
			 const struct psym_object_report *report, struct psym_buf *out)
{
	const struct psym_object *object = report->object;
	char id[PSYM_BUILD_ID_TEXT];
	bool has_id = object && *psym_build_id_format(&object->identity.build_id, id);
	json_open(out, NULL, '{');
	json_string(out, "name", object ? object->name : PSYM_UNKNOWN);
	json_string(out, "kind", kind_of(report));
	json_string(out, "build_id", has_id ? id : NULL);
	print_share(out, "unnamed_share", report->unnamed.anywhere, checkup->weight);
	print_object_problems(checkup, report, out);
	json_open(out, "tried", '[');
	vector_for_each(attempt, &report->attempts) {
		json_open(out, NULL, '{');
		json_string(out, "role", psym_role_name(attempt->role));
		json_string(out, "path", attempt->path);
		json_string(out, "verdict", psym_verdict_name(attempt->verdict));
		json_string(out, "detail", attempt->detail);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_close(out, '}');
}

void psym_doctor_print_json(const struct psym_checkup *checkup, struct psym_buf *out)
{
	json_begin(out, '{');
	json_unsigned(out, "version", JSON_VERSION);
	print_summary(checkup, out);
	print_recording_problems(checkup, out);
	json_open(out, "objects", '[');
	vector_for_each(report, &checkup->objects)
		print_object(checkup, report, out);
	json_close(out, ']');
	json_end(out, '}');
}
