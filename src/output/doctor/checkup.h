// The facts that `doctor` shows.
//
// Weights are periods. Those of different events cannot be added, so each event's are scaled to
// its share of the samples.
#pragma once

#include "output/advice/advice.h"

// The weight of the samples that have such a frame, and of those that were taken in one.
struct extent {
	uint64_t anywhere, self;
	size_t last_row; // counted from 1, so that a stack counts once
};

struct patient {
	struct psym_object *object; // NULL stands for the addresses that no map holds
	enum psym_unmapped where; // those lie
	struct extent lacks[PSYM_OBJECT_PROBLEM_COUNT];
	struct extent unnamed, lacking; // for any reason
	size_t order; // in the recording
	bool unverified, lacks_parts;
	VECTOR(struct psym_attempt) attempts; // the search log's, in a fixed order
};

struct checkup {
	const struct psym_session *session;
	uint64_t weight;
	uint64_t frames, named_frames, uncertain_frames, unverified_frames, frames_with_lines;
	VECTOR(struct patient) patients; // only those that lack something, worst first
};

struct psym_error *psym_checkup_run(struct psym_session *session, struct checkup *checkup);
void psym_checkup_free(struct checkup *checkup);

// The problems of the recording as a whole, numbered below PSYM_CHECKUP_PROBLEMS. False if it does
// not have that one.
enum { PSYM_CHECKUP_PROBLEMS = PSYM_RECORDING_PROBLEM_COUNT + PSYM_STACK_END_COUNT };
bool psym_checkup_advise(struct psym_advice *advice, const struct checkup *checkup, int number);

void psym_checkup_advise_patient(struct psym_advice *advice, const struct checkup *checkup,
				 const struct patient *patient, enum psym_object_problem lack);

// As output shows it.
const char *psym_patient_name(const struct patient *patient);

static inline double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

void psym_checkup_print_text(const struct checkup *checkup, bool every_path, struct psym_buf *out);
void psym_checkup_print_json(const struct checkup *checkup, struct psym_buf *out);
