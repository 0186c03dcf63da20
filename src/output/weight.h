// How much of a recording something stands for.
#pragma once

#include "base/util.h"

struct psym_weight {
	uint64_t samples, period;
};

static inline void weight_add(struct psym_weight *sum, struct psym_weight more)
{
	sum->samples += more.samples;
	sum->period = add_saturated(sum->period, more.period);
}

static inline int weight_compare(struct psym_weight a, struct psym_weight b)
{
	return a.period != b.period ? compare_u64(a.period, b.period) :
				      compare_u64(a.samples, b.samples);
}
