// How much of a recording something stands for.
#pragma once

#include "base/util.h"

struct psym_weight {
	uint64_t samples, period;
};

// The period stops at its largest value.
static inline void weight_add(struct psym_weight *sum, struct psym_weight more)
{
	sum->samples += more.samples;
	sum->period = add_saturated(sum->period, more.period);
}

// These two wrap, so that a weight may be taken away before it is added.
static inline struct psym_weight weight_plus(struct psym_weight a, struct psym_weight b)
{
	return (struct psym_weight){ a.samples + b.samples, a.period + b.period };
}

static inline struct psym_weight weight_minus(struct psym_weight a, struct psym_weight b)
{
	return (struct psym_weight){ a.samples - b.samples, a.period - b.period };
}

static inline int weight_compare(struct psym_weight a, struct psym_weight b)
{
	return a.period != b.period ? compare_u64(a.period, b.period) :
				      compare_u64(a.samples, b.samples);
}

// Zero if the whole is.
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}
