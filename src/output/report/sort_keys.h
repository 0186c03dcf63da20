// --sort and --fields: which columns a report has, and what orders its rows.
#pragma once

#include "output/report/plan.h"

// Fills in the plan's keys and fields. `defaults` stand for no --sort, and for its leading "+".
struct psym_error *psym_report_plan_keys(struct report_plan *plan, const char *defaults,
					 struct psym_sessions sessions);

// Whether a list as for --sort or --fields, which may be NULL, has a key of perf's that we lack.
bool psym_report_lacks_key(const char *list);
