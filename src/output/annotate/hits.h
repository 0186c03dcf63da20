// The functions that a selection's samples fell in, each with the weight at its addresses.
//
// Where several recordings sampled the same build of a function, it is one function, and the
// first of them lends its code.
#pragma once

#include "model/selection.h"

// By period, unless the event has none.
static inline double weight_percent(struct psym_weight part, struct psym_weight whole)
{
	return whole.period ? percent_of(part.period, whole.period) :
			      percent_of(part.samples, whole.samples);
}

// The samples at one address.
struct psym_hit {
	uint64_t offset; // in the function's object
	struct psym_weight weight;
	size_t member; // which of the selections they are of
};

// A function's part in one selection.
struct psym_function_share {
	struct psym_weight weight, total;
};

struct psym_sampled_function {
	const struct psym_function *function;
	struct psym_session *session; // the function's
	const char *event; // this and `percent` are of the first selection
	VECTOR(struct psym_function_share) shares; // by selection
	VECTOR(struct psym_hit) hits; // by offset, which may repeat
	struct psym_weight weight; // of all selections
	double percent;
	bool uncertain; // some of its samples may belong to other code
};

// All zeros is an empty one.
struct psym_sampled_functions {
	VECTOR(struct psym_sampled_function) functions; // hottest first
};

// Fills an empty `ret`, which must be freed even after a failure. The profile needs addresses, by
// `own_addrs` or its grain, and its sessions must be open. `symbol` is a name without parameters or
// version, or NULL for all. If no function with samples has it, it may be short for some, as
// name_match.h describes. False without memory.
MUST_CHECK bool psym_sampled_functions_find_all(const struct psym_profile *profile,
						const struct psym_selection *selections,
						size_t count, const char *symbol,
						struct psym_sampled_functions *ret);

MUST_CHECK static inline bool psym_sampled_functions_find(const struct psym_profile *profile,
							  const struct psym_selection *selection,
							  const char *symbol,
							  struct psym_sampled_functions *ret)
{
	return psym_sampled_functions_find_all(profile, selection, 1, symbol, ret);
}

// Says that nothing was found for `symbol`, and which names are nearest.
struct psym_error *psym_error_no_samples_in(const struct psym_profile *profile, const char *symbol);

void psym_sampled_functions_free(struct psym_sampled_functions *sampled);
