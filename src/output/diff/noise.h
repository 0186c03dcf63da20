// Tells a change in weight from the chance of where samples fall.
//
// Samples of something that has not changed come at random, and equally often for equal weight. So
// of the samples that two recordings have of it together, each is in the new one by the toss of a
// coin, which is biased if their periods differ. That is the exact test of two Poisson rates.
#pragma once

#include "model/weight.h"

// How often a run of `diff` may take any noise at all for a change.
#define PSYM_FALSE_ALARM_RATE 0.01

// The chance of a change at least this large, either way, between weights that are truly equal.
// Each array is old and then new. `whole` is of the event, and gives the period of a side that has
// no sample of its own.
double psym_chance_of_change(const struct psym_weight part[2], const struct psym_weight whole[2]);
