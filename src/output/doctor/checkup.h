// What `doctor` finds out about a profile. text.c and json.c only print it.
//
// Weights are periods. Those of different events cannot be added, so each event's are scaled to
// its share of the samples.
#pragma once

#include "model/profile.h"
#include "output/advice/advice.h"

// The weight of the samples that have some kind of frame, and of those that were taken in one.
struct psym_extent {
	uint64_t anywhere, self;
	size_t last_row; // counted from 1, so that a stack counts once
};

struct psym_object_finding {
	struct psym_extent extent;
	uint32_t input; // the first that has the problem, which the advice is about
	struct psym_advice advice; // none without weight
};

// An object that lacks something. A file with a build id has one report for all inputs.
struct psym_object_report {
	struct psym_object *object; // NULL stands for the addresses that no map holds
	enum psym_unmapped where; // those lie
	uint32_t input; // that `object` is of
	size_t order; // in the recordings
	struct psym_object_finding findings[PSYM_OBJECT_PROBLEM_COUNT];
	struct psym_extent unnamed, lacking; // for any reason
	VECTOR(struct psym_attempt) attempts; // the search log's, in a fixed order
};

// A problem of one recording as a whole.
struct psym_recording_finding {
	uint32_t input;
	struct psym_advice advice;
};

struct psym_checkup {
	const struct psym_profile *profile;
	uint64_t samples, lost_samples;
	uint64_t unwound_stacks, chains, stack_ends[PSYM_STACK_END_COUNT]; // as psym_run_stats
	uint64_t weight, named_weight; // by each sample's own address
	uint64_t frames, named_frames, uncertain_frames, unverified_frames, frames_with_lines;
	VECTOR(struct psym_recording_finding) findings;
	VECTOR(struct psym_object_report) objects; // worst first
};

// The profile needs stacks and lines, and its sessions must be open. False without memory. The
// checkup must be freed in either case.
MUST_CHECK bool psym_checkup_init(struct psym_checkup *checkup, const struct psym_profile *profile);
void psym_checkup_free(struct psym_checkup *checkup);

static inline double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}
