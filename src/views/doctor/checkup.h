// The facts that `doctor` shows.
//
// Weights are periods. Those of different events cannot be added, so each event's are scaled to
// its share of the samples.
#pragma once

#include "base/buf.h"
#include "profile/session.h"

// What a frame can lack, worst first. The first ones are the reasons of psym_naming.
enum lack {
	LACK_UNMAPPED,
	LACK_FILE_MISSING,
	LACK_FILE_DIFFERS,
	LACK_FILE_DAMAGED,
	LACK_HIDDEN,
	LACK_STRIPPED,
	LACK_NO_SYMBOL,
	LACK_UNWIND_DATA, // a stack ends in it
	LACK_CERTAINTY,
	LACK_PROOF, // its name is from an unverified file
	LACK_LINES,
	LACK_INLINES, // some of its object's debug data is in files that were not found
	LACK_COUNT,
};

static inline bool lack_is_of_name(enum lack lack)
{
	return lack <= LACK_NO_SYMBOL;
}

// The weight of the samples that have such a frame, and of those that were taken in one.
struct extent {
	uint64_t anywhere, self;
	size_t last_row; // counted from 1, so that a stack counts once
};

struct patient {
	struct psym_object *object; // NULL stands for all addresses without a map
	struct extent lacks[LACK_COUNT];
	struct extent unnamed, lacking; // for any reason
	size_t order; // in the recording
	bool unverified, lacks_parts;
	VECTOR(struct psym_attempt) attempts; // the trail's, in a fixed order
};

struct checkup {
	const struct psym_session *session;
	uint64_t lost_samples;
	uint64_t weight, named_weight; // by each sample's own address
	uint64_t frames, named_frames, uncertain_frames, unverified_frames, frames_with_lines;
	VECTOR(struct patient) patients; // only those that lack something, worst first
};

struct psym_error *psym_checkup_run(struct psym_session *session, struct checkup *checkup);
void psym_checkup_free(struct checkup *checkup);

// A few words, such as "file missing".
const char *psym_lack_text(enum lack lack);

static inline double share_of(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

void psym_checkup_print_text(const struct checkup *checkup, bool every_path, struct psym_buf *out);
void psym_checkup_print_json(const struct checkup *checkup, struct psym_buf *out);
