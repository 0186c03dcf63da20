// Weighs what the frames of each object lack.
#include "output/doctor/checkup.h"

#include "base/table.h"
#include "output/names.h"
#include "pipeline/tally.h"

// Weights are whole numbers, so that their sums do not depend on the order of the rows.
#define TOTAL_WEIGHT 0x1p48

struct census {
	struct checkup *checkup;
	const struct psym_tally *tally;
	struct psym_table places; // from an object to its place among the patients, plus 1
	bool failed;
};

// A JIT's files are never verified, and nothing could be done about it.
static bool is_unverified(struct psym_object *object)
{
	if (!object || object->kind == PSYM_OBJECT_JIT)
		return false;
	uint64_t best = max_u64(psym_search_log_verdict(&object->search_log, PSYM_ROLE_BINARY),
				psym_search_log_verdict(&object->search_log, PSYM_ROLE_KALLSYMS));
	return best == PSYM_UNVERIFIED;
}

static void admit(void *context, struct psym_object *object)
{
	struct census *census = context;
	struct checkup *checkup = census->checkup;
	struct patient patient = {
		object, .where = object ? 0 : (enum psym_unmapped)checkup->patients.count,
		.order = checkup->patients.count, .unverified = is_unverified(object),
		.lacks_parts = object && psym_search_log_lacks_dwarf_parts(&object->search_log)
	};
	census->failed |=
		!vector_push(&checkup->patients, patient) ||
		!psym_table_set_number(&census->places, (uintptr_t)object, checkup->patients.count);
}

// A set of lacks.
static unsigned int lacks_of(const struct psym_frame *frame, const struct patient *patient)
{
	if (!status_has_name(frame->name_status))
		return 1U << problem_of_naming(frame->name_status);
	return (unsigned int)(frame->name_status == PSYM_NAMED_UNCERTAIN)
		       << PSYM_PROBLEM_UNCERTAIN |
	       (unsigned int)patient->unverified << PSYM_PROBLEM_UNVERIFIED |
	       (unsigned int)!frame->levels[0].line << PSYM_PROBLEM_NO_LINES |
	       (unsigned int)patient->lacks_parts << PSYM_PROBLEM_NO_INLINES;
}

struct visit {
	size_t row; // counted from 1
	uint64_t weight;
	bool is_leaf;
};

static void extend(struct extent *extent, const struct visit *visit)
{
	extent->self += visit->is_leaf ? visit->weight : 0;
	extent->anywhere += extent->last_row == visit->row ? 0 : visit->weight;
	extent->last_row = visit->row;
}

static void count_lacks(struct patient *patient, unsigned int lacks, const struct visit *visit)
{
	for (int lack = 0; lack < PSYM_OBJECT_PROBLEM_COUNT; lack++) {
		if (!(lacks >> lack & 1))
			continue;
		extend(&patient->lacks[lack], visit);
		if (problem_is_of_name(lack))
			extend(&patient->unnamed, visit);
	}
	if (lacks)
		extend(&patient->lacking, visit);
}

// The first patients stand for the addresses without a map.
static struct patient *patient_of(const struct census *census, const struct psym_tally_row *row,
				  const struct psym_spot *spot)
{
	struct patient *patients = census->checkup->patients.data;
	const struct psym_object *object = spot->frame->place.object;
	uint64_t place = object ? table_number(&census->places, (uintptr_t)object) : 0;
	if (place)
		return &patients[place - 1];
	if (row->cpumode >= PERF_CPUMODE_HYPERVISOR)
		return &patients[PSYM_UNMAPPED_GUEST];
	return &patients[spot->in_kernel ? PSYM_UNMAPPED_KERNEL : PSYM_UNMAPPED_USER];
}

static struct psym_spot spot_by_id(const struct census *census, uint32_t id)
{
	if (id & PSYM_SPOT_BIT)
		return census->tally->spots.data[id & ~PSYM_SPOT_BIT];
	return (struct psym_spot){ psym_frames_by_id(census->checkup->session->frames, id) };
}

static void count_row(struct census *census, const struct psym_tally_row *row, struct visit visit)
{
	struct checkup *checkup = census->checkup;
	checkup->weight += visit.weight;
	for (uint32_t i = 0; i < row->frame_count; i++) {
		struct psym_spot spot = spot_by_id(census, row->frames[i]);
		const struct psym_frame *frame = spot.frame;
		struct patient *patient = patient_of(census, row, &spot);
		unsigned int lacks = lacks_of(frame, patient);
		bool named = status_has_name(frame->name_status);
		if (i + 1 == row->frame_count &&
		    (row->end == PSYM_STACK_NO_UNWIND_DATA ||
		     row->end == PSYM_STACK_GENERATED_CODE) &&
		    frame->place.object)
			lacks |= 1U << PSYM_PROBLEM_NO_UNWIND_DATA;
		visit.is_leaf = i == 0;
		count_lacks(patient, lacks, &visit);
		checkup->frames += row->samples;
		checkup->named_frames += named * row->samples;
		checkup->uncertain_frames += (lacks >> PSYM_PROBLEM_UNCERTAIN & 1) * row->samples;
		checkup->unverified_frames += (lacks >> PSYM_PROBLEM_UNVERIFIED & 1) * row->samples;
		checkup->frames_with_lines += (frame->levels[0].line != 0) * row->samples;
	}
}

static bool count_rows(struct census *census, const struct psym_tally *tally)
{
	const struct psym_session *session = census->checkup->session;
	AUTO_FREE struct {
		uint64_t samples, period;
	} *events = calloc(session->header->events.count + 1, sizeof(*events));
	if (!events)
		return false;
	uint64_t samples = 0;
	vector_for_each(row, &tally->rows) {
		samples += row->samples;
		events[row->event->index].samples += row->samples;
		events[row->event->index].period =
			add_saturated(events[row->event->index].period, row->period);
	}
	for (size_t i = 0; i < tally->rows.count; i++) {
		const struct psym_tally_row *row = &tally->rows.data[i];
		const __auto_type event = &events[row->event->index];
		double share = event->period ? share_of(row->period, event->period) *
						       share_of(event->samples, samples) :
					       share_of(row->samples, samples);
		count_row(census, row,
			  (struct visit){ i + 1, (uint64_t)(share * TOTAL_WEIGHT) + 1 });
	}
	return true;
}

static int compare_patients(const void *left, const void *right)
{
	const struct patient *a = left, *b = right;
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

static bool list_attempts(const struct psym_store *store, struct patient *patient)
{
	for (int role = 0; patient->object && role < PSYM_ROLE_COUNT; role++) {
		size_t first = patient->attempts.count;
		vector_for_each(attempt, &patient->object->search_log.attempts) {
			if ((int)attempt->role != role)
				continue;
			if (!vector_push(&patient->attempts, *attempt))
				return false;
			vector_last(&patient->attempts)->path =
				(char *)psym_store_shown_path(store, attempt->path);
		}
		// An object has many of these, and threads ask for them in any order.
		if (role == PSYM_ROLE_DWO && patient->attempts.count > first)
			qsort(patient->attempts.data + first, patient->attempts.count - first,
			      sizeof(struct psym_attempt), compare_paths);
	}
	return true;
}

static bool rank_patients(struct checkup *checkup)
{
	qsort(checkup->patients.data, checkup->patients.count, sizeof(struct patient),
	      compare_patients);
	while (checkup->patients.count && !vector_last(&checkup->patients)->lacking.anywhere)
		checkup->patients.count--;
	vector_for_each(patient, &checkup->patients)
		if (!list_attempts(checkup->session->store, patient))
			return false;
	return true;
}

struct psym_error *psym_checkup_run(struct psym_session *session, struct checkup *checkup)
{
	session->options.preload = false; // the search logs are shown
	CLEANUP(psym_tally_destroy_guard) struct psym_tally *tally = NULL;
	struct psym_error *err = psym_tally_create(
		session, &(struct psym_tally_options){ .stacks = true, .spots = true }, &tally);
	if (err)
		return err;
	checkup->session = session;
	struct census census = { checkup, tally };
	for (int where = 0; where < PSYM_UNMAPPED_COUNT; where++)
		admit(&census, NULL);
	psym_machine_each_object(session->machine, admit, &census);
	bool counted = !census.failed && count_rows(&census, tally) && rank_patients(checkup);
	psym_table_free(&census.places);
	return counted ? NULL : psym_out_of_memory();
}

bool psym_checkup_advise(struct psym_advice *advice, const struct checkup *checkup, int number)
{
	if (number < PSYM_RECORDING_PROBLEM_COUNT)
		return psym_advise_recording(advice, checkup->session, number);
	enum psym_stack_end end = number - PSYM_RECORDING_PROBLEM_COUNT;
	// Stacks that end for want of rules are a problem of the objects that they end in.
	if (end == PSYM_STACK_WHOLE || end == PSYM_STACK_NO_UNWIND_DATA ||
	    end == PSYM_STACK_GENERATED_CODE || !checkup->session->stats.stack_ends[end])
		return false;
	psym_advise_stack_end(advice, checkup->session, end, NULL);
	return true;
}

void psym_checkup_advise_patient(struct psym_advice *advice, const struct checkup *checkup,
				 const struct patient *patient, enum psym_object_problem lack)
{
	if (patient->object)
		psym_advise_object(advice, checkup->session, patient->object, lack);
	else
		psym_advise_unmapped(advice, checkup->session, patient->where,
				     !patient->unnamed.self);
}

const char *psym_patient_name(const struct patient *patient)
{
	return patient->object ? patient->object->name : PSYM_UNKNOWN;
}

void psym_checkup_free(struct checkup *checkup)
{
	vector_for_each(patient, &checkup->patients)
		vector_free(&patient->attempts);
	vector_free(&checkup->patients);
}
