// The binomial test behind noise.h.
#include "output/diff/noise.h"

#include <math.h>

// The chance of at least `hits` in `tries`. That is at or above the mean, so the terms shrink.
static double upper_tail(double hits, double tries, double chance)
{
	int sign;
	double term = exp(lgamma_r(tries + 1, &sign) - lgamma_r(hits + 1, &sign) -
			  lgamma_r(tries - hits + 1, &sign) + hits * log(chance) +
			  (tries - hits) * log1p(-chance));
	double sum = 0;
	for (uint64_t more = 0; term > sum * 1e-12; more++) {
		sum += term;
		double k = hits + (double)more;
		term *= (tries - k) / (k + 1) * chance / (1 - chance);
	}
	return sum;
}

// 0 if there is nothing to tell it by.
static double mean_period(struct psym_weight part, struct psym_weight whole)
{
	struct psym_weight known = part.period ? part : whole;
	return known.samples ? (double)known.period / (double)known.samples : 0;
}

double psym_chance_of_change(const struct psym_weight part[2], const struct psym_weight whole[2])
{
	double old = (double)part[0].samples, new = (double)part[1].samples;
	double old_period = mean_period(part[0], whole[0]),
	       new_period = mean_period(part[1], whole[1]);
	double in_new = old_period > 0 && new_period > 0 ? old_period / (old_period + new_period) :
							   0.5;
	in_new = fmin(fmax(in_new, 1e-12), 1 - 1e-12);
	if (part[0].period == part[1].period)
		return 1;
	double tail = new >= (old + new) * in_new ? upper_tail(new, old + new, in_new) :
						    upper_tail(old, old + new, 1 - in_new);
	return fmin(1, 2 * tail);
}
