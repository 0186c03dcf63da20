// The checkup, for programs. docs/finding-files.md lists the members.
#include "base/escape.h"
#include "output/doctor/doctor.h"
#include "output/names.h"

enum { JSON_VERSION = 1 };

// Starts a member or, without a name, an item.
static void start(struct psym_buf *out, const char *name)
{
	if (out->size && !strchr("{[", out->data[out->size - 1]))
		buf_char(out, ',');
	if (name)
		psym_buf_printf(out, "\"%s\":", name);
}

static void open_with(struct psym_buf *out, const char *name, char bracket)
{
	start(out, name);
	buf_char(out, bracket);
}

static void print_string(struct psym_buf *out, const char *name, const char *text)
{
	start(out, name);
	psym_escape_json(out, text);
}

static void print_count(struct psym_buf *out, const char *name, uint64_t count)
{
	start(out, name);
	psym_buf_unsigned(out, count, 0);
}

static void print_share(struct psym_buf *out, const char *name, uint64_t part, uint64_t whole)
{
	start(out, name);
	if (whole)
		psym_buf_printf(out, "%.6f", share_of(part, whole));
	else
		buf_string(out, "null");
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
	print_count(out, "samples", checkup->samples);
	print_count(out, "lost_samples", checkup->lost_samples);
	print_share(out, "named_weight_share", checkup->named_weight, checkup->weight);
	open_with(out, "stacks", '{');
	print_count(out, "unwound", checkup->unwound_stacks);
	print_count(out, "chains", checkup->chains);
	for (size_t end = 0; end < ARRAY_SIZE(ends); end++)
		print_count(out, ends[end], checkup->stack_ends[end]);
	print_share(out, "whole_share", checkup->stack_ends[PSYM_STACK_WHOLE],
		    checkup->unwound_stacks);
	buf_char(out, '}');
	open_with(out, "frames", '{');
	print_count(out, "total", checkup->frames);
	print_count(out, "named", checkup->named_frames);
	print_count(out, "uncertain", checkup->uncertain_frames);
	print_count(out, "unverified", checkup->unverified_frames);
	print_count(out, "with_lines", checkup->frames_with_lines);
	print_share(out, "named_share", checkup->named_frames, checkup->frames);
	print_share(out, "with_lines_share", checkup->frames_with_lines, checkup->frames);
	buf_char(out, '}');
}

static void print_advice(const struct psym_advice *advice, struct psym_buf *out)
{
	print_string(out, "problem", advice->problem);
	print_string(out, "why", advice->why);
	open_with(out, "remedies", '[');
	for (size_t i = 0; i < advice->remedy_count; i++) {
		open_with(out, NULL, '{');
		print_string(out, "text", advice->remedies[i].text);
		print_string(out, "command", advice->remedies[i].command);
		buf_char(out, '}');
	}
	buf_char(out, ']');
}

static void print_recording_problems(const struct psym_checkup *checkup, struct psym_buf *out)
{
	open_with(out, "problems", '[');
	vector_for_each(finding, &checkup->findings) {
		open_with(out, NULL, '{');
		print_advice(&finding->advice, out);
		if (checkup->profile->inputs.count > 1)
			print_string(out, "input",
				     checkup->profile->inputs.data[finding->input].path);
		buf_char(out, '}');
	}
	buf_char(out, ']');
}

static void print_object_problems(const struct psym_checkup *checkup,
				  const struct psym_object_report *report, struct psym_buf *out)
{
	open_with(out, "problems", '[');
	for (enum psym_object_problem problem = 0; problem < PSYM_OBJECT_PROBLEM_COUNT; problem++) {
		const struct psym_extent *extent = &report->findings[problem].extent;
		const struct psym_advice *advice = &report->findings[problem].advice;
		if (!extent->anywhere)
			continue;
		open_with(out, NULL, '{');
		print_advice(advice, out);
		print_share(out, "share", extent->anywhere, checkup->weight);
		print_share(out, "self_share", extent->self, checkup->weight);
		buf_char(out, '}');
	}
	buf_char(out, ']');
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
	open_with(out, NULL, '{');
	print_string(out, "name", object ? object->name : PSYM_UNKNOWN);
	print_string(out, "kind", kind_of(report));
	print_string(out, "build_id", has_id ? id : NULL);
	print_share(out, "unnamed_share", report->unnamed.anywhere, checkup->weight);
	print_object_problems(checkup, report, out);
	open_with(out, "tried", '[');
	vector_for_each(attempt, &report->attempts) {
		open_with(out, NULL, '{');
		print_string(out, "role", psym_role_name(attempt->role));
		print_string(out, "path", attempt->path);
		print_string(out, "verdict", psym_verdict_name(attempt->verdict));
		print_string(out, "detail", attempt->detail);
		buf_char(out, '}');
	}
	buf_string(out, "]}");
}

void psym_doctor_print_json(const struct psym_checkup *checkup, struct psym_buf *out)
{
	buf_char(out, '{');
	print_count(out, "version", JSON_VERSION);
	print_summary(checkup, out);
	print_recording_problems(checkup, out);
	open_with(out, "objects", '[');
	vector_for_each(report, &checkup->objects)
		print_object(checkup, report, out);
	buf_string(out, "]}\n");
}
