// Weighs what the frames of each object lack, and gathers the advice on it.
#include "output/doctor/checkup.h"

#include "base/table.h"

// Weights are whole numbers, so that their sums do not depend on the order of the rows.
#define TOTAL_WEIGHT 0x1p48

// What is known of one of the profile's objects.
struct object_facts {
	size_t report;
	bool unverified, lacks_dwarf_parts;
};

struct counter {
	struct psym_checkup *checkup;
	struct object_facts *facts; // by the profile's object
	struct psym_table ids; // from a session's object to the profile's id
	struct psym_table by_build_id; // from one of the profile's strings to a report, plus 1
	bool failed;
};

// A JIT's files are never verified, and nothing could be done about it.
static bool is_unverified(struct psym_object *object)
{
	uint64_t best = max_u64(psym_search_log_verdict(&object->search_log, PSYM_ROLE_BINARY),
				psym_search_log_verdict(&object->search_log, PSYM_ROLE_KALLSYMS));
	return object->kind != PSYM_OBJECT_JIT && best == PSYM_UNVERIFIED;
}

static size_t add_report(struct counter *counter, struct psym_object_report report)
{
	report.order = counter->checkup->objects.count;
	counter->failed |= !vector_push(&counter->checkup->objects, report);
	return report.order;
}

// The report on the same file in an earlier input, or else a new one.
static size_t report_for(struct counter *counter, const struct psym_profile_object *object)
{
	uint64_t key = (uintptr_t)object->build_id;
	size_t known = *object->build_id ? table_number(&counter->by_build_id, key) : 0;
	if (known) {
		const struct psym_object_report *report =
			&counter->checkup->objects.data[known - 1];
		if (report->input != object->input &&
		    strcmp(report->object->name, object->path) == 0)
			return known - 1;
	}
	size_t added = add_report(counter, (struct psym_object_report){ object->code,
									.input = object->input });
	counter->failed = counter->failed ||
			  !psym_table_set_number(&counter->by_build_id, key, added + 1);
	return added;
}

static void add_object(void *context, struct psym_object *code)
{
	struct counter *counter = context;
	uint64_t id = table_number(&counter->ids, (uintptr_t)code);
	if (id)
		counter->facts[id] = (struct object_facts){
			.report = report_for(counter, &counter->checkup->profile->objects.data[id]),
			.unverified = is_unverified(code),
			.lacks_dwarf_parts = psym_search_log_lacks_dwarf_parts(&code->search_log),
		};
}

// The first reports are on the addresses without a map. The rest follow the order of the records,
// since that of the profile's objects is chance.
static bool add_reports(struct counter *counter)
{
	const struct psym_profile *profile = counter->checkup->profile;
	for (enum psym_unmapped where = 0; where < PSYM_UNMAPPED_COUNT; where++)
		add_report(counter, (struct psym_object_report){ .where = where });
	for (size_t id = PSYM_NO_OBJECT + 1; id < profile->objects.count; id++)
		if (!psym_table_set_number(&counter->ids, (uintptr_t)profile->objects.data[id].code,
					   id))
			return false;
	vector_for_each(input, &profile->inputs)
		psym_machine_each_object(input->session->machine, add_object, counter);
	return !counter->failed;
}

// One frame of one row.
struct visit {
	size_t row; // counted from 1
	const struct psym_profile_context *context;
	uint64_t samples, weight;
	bool is_leaf, is_outermost;
};

// A set of psym_object_problem. `site` is the frame's innermost.
static unsigned int problems_of(const struct counter *counter, const struct psym_profile_site *site,
				const struct psym_profile_function *function,
				const struct visit *visit)
{
	const struct object_facts *facts = &counter->facts[function->object];
	enum psym_stack_end end = visit->context->end;
	bool ends_stack = visit->is_outermost && function->object != PSYM_NO_OBJECT &&
			  (end == PSYM_STACK_NO_UNWIND_DATA || end == PSYM_STACK_GENERATED_CODE);
	unsigned int problems = ends_stack ? 1U << PSYM_PROBLEM_NO_UNWIND_DATA : 0;
	if (!function_has_name(function))
		return problems | 1U << problem_of_status(function->name_status);
	if (function->name_status == PSYM_NAMED_UNCERTAIN)
		problems |= 1U << PSYM_PROBLEM_UNCERTAIN;
	if (facts->unverified)
		problems |= 1U << PSYM_PROBLEM_UNVERIFIED;
	if (!site->line)
		problems |= 1U << PSYM_PROBLEM_NO_LINES;
	if (facts->lacks_dwarf_parts)
		problems |= 1U << PSYM_PROBLEM_NO_INLINES;
	return problems;
}

static void extend(struct psym_extent *extent, const struct visit *visit)
{
	extent->self += visit->is_leaf ? visit->weight : 0;
	extent->anywhere += extent->last_row == visit->row ? 0 : visit->weight;
	extent->last_row = visit->row;
}

static void count_problems(struct psym_object_report *report, unsigned int problems,
			   const struct visit *visit)
{
	for (enum psym_object_problem problem = 0; problems >> problem; problem++) {
		if (!(problems >> problem & 1))
			continue;
		struct psym_object_finding *finding = &report->findings[problem];
		if (!finding->extent.anywhere || visit->context->input < finding->input)
			finding->input = visit->context->input;
		extend(&finding->extent, visit);
		if (problem_is_of_name(problem))
			extend(&report->unnamed, visit);
	}
	if (problems)
		extend(&report->lacking, visit);
}

static void count_frame(struct counter *counter, uint32_t id, const struct visit *visit)
{
	struct psym_checkup *checkup = counter->checkup;
	const struct psym_profile_site *site = profile_site(checkup->profile, id);
	const struct psym_profile_function *function =
		site_function(checkup->profile, real_site(checkup->profile, id));
	size_t report = function->object == PSYM_NO_OBJECT ?
				psym_unmapped_where(visit->context->cpumode, function->in_kernel) :
				counter->facts[function->object].report;
	unsigned int problems = problems_of(counter, site, function, visit);
	count_problems(&checkup->objects.data[report], problems, visit);
	checkup->frames += visit->samples;
	checkup->named_frames += function_has_name(function) * visit->samples;
	checkup->uncertain_frames += (problems >> PSYM_PROBLEM_UNCERTAIN & 1) * visit->samples;
	checkup->unverified_frames += (problems >> PSYM_PROBLEM_UNVERIFIED & 1) * visit->samples;
	checkup->frames_with_lines += (site->line != 0) * visit->samples;
}

static void count_row(struct counter *counter, const struct psym_profile_row *row,
		      struct visit visit)
{
	struct psym_checkup *checkup = counter->checkup;
	const struct psym_profile *profile = checkup->profile;
	checkup->weight += visit.weight;
	if (function_has_name(site_function(profile, real_site(profile, row->own))))
		checkup->named_weight += visit.weight;
	const struct psym_profile_stack *stack = row->stack;
	visit.is_outermost = true;
	for (uint32_t i = stack->sites[0] == PSYM_TRUNCATED_SITE; i < stack->length; i++) {
		visit.is_leaf = i + 1 == stack->length;
		if (!visit.is_leaf && profile_site(profile, stack->sites[i + 1])->depth)
			continue; // the frame goes on with an inlined call
		count_frame(counter, stack->sites[i], &visit);
		visit.is_outermost = false;
	}
}

static void count_rows(struct counter *counter)
{
	const struct psym_profile *profile = counter->checkup->profile;
	uint64_t samples = counter->checkup->samples;
	size_t number = 0;
	vector_for_each(event, &profile->events) {
		vector_for_each(row, &event->rows) {
			double share = event->total.period ?
					       share_of(row->weight.period, event->total.period) *
						       share_of(event->total.samples, samples) :
					       share_of(row->weight.samples, samples);
			count_row(counter, row,
				  (struct visit){ ++number, row_context(profile, row),
						  row->weight.samples,
						  (uint64_t)(share * TOTAL_WEIGHT) + 1 });
		}
	}
}

static int worst_first(const void *left, const void *right)
{
	const struct psym_object_report *a = left, *b = right;
	int order = compare_u64(b->unnamed.anywhere, a->unnamed.anywhere);
	order = order ? order : compare_u64(b->lacking.self, a->lacking.self);
	order = order ? order : compare_u64(b->lacking.anywhere, a->lacking.anywhere);
	return order ? order : compare_u64(a->order, b->order);
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct psym_attempt *)a)->path,
		      ((const struct psym_attempt *)b)->path);
}

static bool list_attempts(struct psym_object_report *report, const struct psym_store *store)
{
	for (enum psym_role role = 0; report->object && (int)role < PSYM_ROLE_COUNT; role++) {
		size_t first = report->attempts.count;
		vector_for_each(attempt, &report->object->search_log.attempts) {
			if (attempt->role != role)
				continue;
			if (!vector_push(&report->attempts, *attempt))
				return false;
			vector_last(&report->attempts)->path =
				(char *)psym_store_shown_path(store, attempt->path);
		}
		// An object has many of these, and threads ask for them in any order.
		if (role == PSYM_ROLE_DWO && report->attempts.count > first)
			qsort(report->attempts.data + first, report->attempts.count - first,
			      sizeof(struct psym_attempt), compare_paths);
	}
	return true;
}

static bool advise_on_object(struct psym_object_report *report, const struct psym_profile *profile)
{
	for (enum psym_object_problem problem = 0; problem < PSYM_OBJECT_PROBLEM_COUNT; problem++) {
		struct psym_object_finding *finding = &report->findings[problem];
		if (!finding->extent.anywhere)
			continue;
		if (report->object)
			psym_advise_object(&finding->advice,
					   profile->inputs.data[report->input].session,
					   report->object, problem);
		else
			psym_advise_unmapped(&finding->advice,
					     profile->inputs.data[finding->input].session,
					     report->where, !report->unnamed.self);
		if (finding->advice.failed)
			return false;
	}
	return list_attempts(report, profile->inputs.data[report->input].session->store);
}

static bool rank_objects(struct psym_checkup *checkup)
{
	qsort(checkup->objects.data, checkup->objects.count, sizeof(struct psym_object_report),
	      worst_first);
	while (checkup->objects.count && !vector_last(&checkup->objects)->lacking.anywhere)
		checkup->objects.count--;
	vector_for_each(report, &checkup->objects)
		if (!advise_on_object(report, checkup->profile))
			return false;
	return true;
}

// Consumes the finding.
static bool add_finding(struct psym_checkup *checkup, struct psym_recording_finding *finding)
{
	if (!finding->advice.failed && vector_push(&checkup->findings, *finding))
		return true;
	psym_advice_free(&finding->advice);
	return false;
}

static bool examine_input(struct psym_checkup *checkup, uint32_t input)
{
	const struct psym_session *session = checkup->profile->inputs.data[input].session;
	const struct psym_run_stats *stats = &session->stats;
	checkup->samples += stats->samples;
	checkup->lost_samples = add_saturated(checkup->lost_samples, psym_lost_samples(session));
	checkup->unwound_stacks += stats->unwound_stacks;
	checkup->chains += stats->chains;
	for (enum psym_recording_problem problem = 0; problem < PSYM_RECORDING_PROBLEM_COUNT;
	     problem++) {
		struct psym_recording_finding finding = { input };
		if (psym_advise_recording(&finding.advice, session, problem) &&
		    !add_finding(checkup, &finding))
			return false;
	}
	for (enum psym_stack_end end = 0; end < PSYM_STACK_END_COUNT; end++) {
		checkup->stack_ends[end] += stats->stack_ends[end];
		// Stacks that end for want of rules are a problem of the objects that they end in.
		if (!stats->stack_ends[end] || end == PSYM_STACK_WHOLE ||
		    end == PSYM_STACK_NO_UNWIND_DATA || end == PSYM_STACK_GENERATED_CODE)
			continue;
		struct psym_recording_finding finding = { input };
		psym_advise_stack_end(&finding.advice, session, end, NULL);
		if (!add_finding(checkup, &finding))
			return false;
	}
	return true;
}

bool psym_checkup_init(struct psym_checkup *checkup, const struct psym_profile *profile)
{
	*checkup = (struct psym_checkup){ profile };
	for (uint32_t input = 0; input < profile->inputs.count; input++)
		if (!examine_input(checkup, input))
			return false;
	AUTO_FREE struct object_facts *facts = calloc(profile->objects.count, sizeof(*facts));
	struct counter counter = { checkup, facts };
	bool added = facts && add_reports(&counter);
	psym_table_free(&counter.ids);
	psym_table_free(&counter.by_build_id);
	if (!added)
		return false;
	count_rows(&counter);
	return rank_objects(checkup);
}

void psym_checkup_free(struct psym_checkup *checkup)
{
	vector_for_each(report, &checkup->objects) {
		for (size_t i = 0; i < ARRAY_SIZE(report->findings); i++)
			psym_advice_free(&report->findings[i].advice);
		vector_free(&report->attempts);
	}
	vector_free(&checkup->objects);
	vector_for_each(finding, &checkup->findings)
		psym_advice_free(&finding->advice);
	vector_free(&checkup->findings);
}
