#include "views/doctor/checkup.h"

#include "base/table.h"
#include "profile/tally.h"

// Weights are whole numbers, so that their sums do not depend on the order of the rows.
#define TOTAL_WEIGHT 0x1p48

_Static_assert(PSYM_UNNAMED_NO_SYMBOL - PSYM_UNNAMED_UNMAPPED == LACK_NO_SYMBOL,
	       "the first lacks are the reasons for having no name");

const char *psym_lack_text(enum lack lack)
{
	static const char *const texts[LACK_COUNT] = {
		[LACK_UNWIND_DATA] = "no unwind data", [LACK_CERTAINTY] = "uncertain",
		[LACK_PROOF] = "unverified",	       [LACK_LINES] = "no lines",
		[LACK_INLINES] = "no inlines",
	};
	return lack_is_of_name(lack) ? psym_naming_text(PSYM_UNNAMED_UNMAPPED + (int)lack) :
				       texts[lack];
}

struct census {
	struct checkup *checkup;
	struct psym_table places; // from an object to its place among the patients, plus 1
	bool failed;
};

// A JIT's files are never verified, and nothing could be done about it.
static bool is_unverified(struct psym_object *object)
{
	if (!object || object->kind == PSYM_OBJECT_JIT)
		return false;
	uint64_t best = max_u64(psym_trail_verdict(&object->trail, PSYM_ROLE_BINARY),
				psym_trail_verdict(&object->trail, PSYM_ROLE_KALLSYMS));
	return best == PSYM_UNVERIFIED;
}

static void admit(void *context, struct psym_object *object)
{
	struct census *census = context;
	struct checkup *checkup = census->checkup;
	struct patient patient = { object, .order = checkup->patients.count,
				   .unverified = is_unverified(object),
				   .lacks_parts = object &&
						  psym_trail_lacks_dwarf_parts(&object->trail) };
	census->failed |=
		!vector_push(&checkup->patients, patient) ||
		!psym_table_set_number(&census->places, (uintptr_t)object, checkup->patients.count);
}

// A set of lacks.
static unsigned int lacks_of(const struct psym_frame *frame, const struct patient *patient)
{
	if (!naming_has_name(frame->naming))
		return 1U << (frame->naming - PSYM_UNNAMED_UNMAPPED);
	return (unsigned int)(frame->naming == PSYM_NAMED_UNCERTAIN) << LACK_CERTAINTY |
	       (unsigned int)patient->unverified << LACK_PROOF |
	       (unsigned int)!frame->levels[0].line << LACK_LINES |
	       (unsigned int)patient->lacks_parts << LACK_INLINES;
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
	for (int lack = 0; lack < LACK_COUNT; lack++) {
		if (!(lacks >> lack & 1))
			continue;
		extend(&patient->lacks[lack], visit);
		if (lack_is_of_name(lack))
			extend(&patient->unnamed, visit);
	}
	if (lacks)
		extend(&patient->lacking, visit);
}

static void count_row(struct census *census, const struct psym_tally_row *row, struct visit visit)
{
	struct checkup *checkup = census->checkup;
	checkup->weight += visit.weight;
	for (uint32_t i = 0; i < row->frame_count; i++) {
		const struct psym_frame *frame =
			psym_frames_by_id(checkup->session->frames, row->frames[i]);
		uint64_t place = table_number(&census->places, (uintptr_t)frame->place.object);
		struct patient *patient = &checkup->patients.data[place ? place - 1 : 0];
		unsigned int lacks = lacks_of(frame, patient);
		bool named = naming_has_name(frame->naming);
		if (named && i + 1 == row->frame_count && row->end == PSYM_STACK_NO_UNWIND_DATA)
			lacks |= 1U << LACK_UNWIND_DATA;
		visit.is_leaf = i == 0;
		count_lacks(patient, lacks, &visit);
		checkup->frames += row->samples;
		checkup->named_weight += named && visit.is_leaf ? visit.weight : 0;
		checkup->named_frames += named * row->samples;
		checkup->uncertain_frames += (lacks >> LACK_CERTAINTY & 1) * row->samples;
		checkup->unverified_frames += (lacks >> LACK_PROOF & 1) * row->samples;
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
		vector_for_each(attempt, &patient->object->trail.attempts) {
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
	session->options.foresight = false; // the trails are shown
	CLEANUP(psym_tally_destroy_guard) struct psym_tally *tally = NULL;
	struct psym_error *err =
		psym_tally_create(session, &(struct psym_tally_options){ .stacks = true }, &tally);
	if (err)
		return err;
	const struct psym_reader_stats *stats = psym_reader_stats(session->reader);
	checkup->session = session;
	// The recorder ends with a count of lost samples, which are among the lost records.
	checkup->lost_samples = max_u64(stats->lost_samples, stats->lost_records);
	struct census census = { checkup };
	admit(&census, NULL);
	psym_machine_each_object(session->machine, admit, &census);
	bool counted = !census.failed && count_rows(&census, tally) && rank_patients(checkup);
	psym_table_free(&census.places);
	return counted ? NULL : psym_out_of_memory();
}

void psym_checkup_free(struct checkup *checkup)
{
	vector_for_each(patient, &checkup->patients)
		vector_free(&patient->attempts);
	vector_free(&checkup->patients);
}
