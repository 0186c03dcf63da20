// Which of a profile's rows a query is about, and the queries that only add rows up.
#pragma once

#include "model/profile.h"

#define PSYM_ANY INT32_MIN

// Start from psym_selection_of(), and narrow it.
struct psym_selection {
	uint32_t event;
	int32_t input, pid, tid, cpu; // or PSYM_ANY
	const char *comm; // one of the profile's strings, or NULL
	uint64_t from, until; // as row_elapsed(); `until` is left out
	uint64_t half_life; // see selection_weight(); 0 for none

	// Sets of functions, by id, or NULL. A stack must hold one of `focus` and none of `ignore`.
	// The real function of a row's own address must be among `own`.
	const bool *focus, *ignore, *own;
};

static inline struct psym_selection psym_selection_of(uint32_t event)
{
	return (struct psym_selection){ .event = event,
					.input = PSYM_ANY,
					.pid = PSYM_ANY,
					.tid = PSYM_ANY,
					.cpu = PSYM_ANY,
					.until = UINT64_MAX };
}

// By all but the row's stack, which takes longer to judge.
bool psym_selection_takes_columns(const struct psym_profile *profile,
				  const struct psym_selection *selection,
				  const struct psym_profile_row *row);
bool psym_selection_takes_stack(const struct psym_profile *profile,
				const struct psym_selection *selection,
				const struct psym_profile_stack *stack);

static inline bool selection_takes(const struct psym_profile *profile,
				   const struct psym_selection *selection,
				   const struct psym_profile_row *row)
{
	return psym_selection_takes_columns(profile, selection, row) &&
	       psym_selection_takes_stack(profile, selection, row->stack);
}

// What a selected row counts for. With a half-life, its period fades with its age at `until`, in
// straight lines from one halving to the next. Such periods are scaled up, and good only for
// shares.
static inline struct psym_weight selection_weight(const struct psym_profile *profile,
						  const struct psym_selection *selection,
						  const struct psym_profile_row *row)
{
	enum { SCALE = 1 << 14 };
	uint64_t half_life = selection->half_life;
	if (likely(!half_life))
		return row->weight;
	uint64_t age = selection->until - row_elapsed(profile, row), period;
	uint64_t factor = (SCALE - SCALE / 2 * (age % half_life) / half_life) >>
			  min_u64(age / half_life, 63);
	if (__builtin_mul_overflow(row->weight.period, factor, &period))
		period = UINT64_MAX;
	return (struct psym_weight){ row->weight.samples, period };
}

// `row` points at each selected row in turn.
#define selection_for_each(row, profile, selection)                            \
	vector_for_each(row, &(profile)->events.data[(selection)->event].rows) \
		if (selection_takes(profile, selection, row))

// Adds each row to `by_site[row->own]`. With `own_addrs`, that gives a function's hot addresses.
void psym_selection_sum_sites(const struct psym_profile *profile,
			      const struct psym_selection *selection, struct psym_weight *by_site);

// Adds each row to `spans[row_elapsed() / span_ns]`, if that is one of the `count`.
void psym_selection_sum_time(const struct psym_profile *profile,
			     const struct psym_selection *selection, uint64_t span_ns,
			     struct psym_weight *spans, size_t count);
