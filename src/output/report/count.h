// Runs a session and counts what a report is about: samples, branches or tracepoints' payloads.
#pragma once

#include "output/report/plan.h"
#include "pipeline/filter.h"
#include "pipeline/tally.h"

// For branches, a row's two frames are the source and the target, and this is its `detail`.
enum {
	BRANCH_CYCLES = 0xffff,
	BRANCH_PREDICTED = 1 << 16,
	BRANCH_MISPREDICTED = 1 << 17,
	BRANCH_STARTS_SAMPLE = 1 << 18,
};

struct report_counts {
	struct psym_tally *tally;
	struct psym_filter filter; // to judge the frames of callers, which a run does not
	struct psym_intern payloads; // with KEY_TRACE, by a row's `detail`
};

// `counts` starts as zeros, and must be freed also after an error.
struct psym_error *psym_report_count(struct psym_session *session, const struct report_plan *plan,
				     struct report_counts *counts);
void psym_report_counts_free(struct report_counts *counts);
