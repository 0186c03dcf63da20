// Translates a tally's frames and threads into the labels of a report's columns, once for each.
//
// Failure is sticky, as in labels.h, whose flag it shares. Site 0 and context 0 stand in.
#pragma once

#include "base/table.h"
#include "output/report/count.h"
#include "output/report/labels.h"

// A function or inlined function on a stack, as finely as the report tells them apart.
struct site {
	uint32_t link; // its label in a call graph
	uint32_t labels[KEY_SRCFILE - KEY_DSO + 1]; // by key, from KEY_DSO
	bool filtered_out; // it gets no row, but stays in call graphs
	bool nameless;
};

// The columns that do not depend on the stack.
struct context {
	uint32_t labels[KEY_COUNT]; // by key
};

// Consecutive sites, innermost first.
struct site_range {
	uint32_t first, count;
};

struct sites {
	const struct report_plan *plan;
	const struct psym_session *session;
	const struct report_counts *counts;
	struct labels labels;
	VECTOR(struct site) items;
	VECTOR(struct context) contexts;

	// Private.
	struct site_range *by_frame, *by_spot;
	struct psym_table own_sites;
	struct psym_intern context_keys;
};

// The arguments must outlive it. It must be freed also after a failure.
MUST_CHECK bool psym_report_sites_init(struct sites *sites, const struct report_plan *plan,
				       const struct psym_session *session,
				       const struct report_counts *counts);
void psym_report_sites_free(struct sites *sites);

struct site_range psym_report_sites_add_frame(struct sites *sites, uint32_t id);

// The levels of a frame or spot of the tally.
static inline struct site_range sites_of_frame(struct sites *sites, uint32_t id)
{
	struct site_range *range = id & PSYM_SPOT_BIT ? &sites->by_spot[id & ~PSYM_SPOT_BIT] :
							&sites->by_frame[id];
	if (unlikely(!range->count))
		*range = psym_report_sites_add_frame(sites, id);
	return *range;
}

// The site that gets a row's Self: its real function, at the innermost source position.
uint32_t psym_report_sites_own(struct sites *sites, const struct psym_tally_row *row);

uint32_t psym_report_sites_context(struct sites *sites, const struct psym_tally_row *row);
