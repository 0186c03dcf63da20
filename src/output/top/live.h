// A profile that follows a recording as it is made, in memory that does not grow.
//
//	recorder --> window (the last minute) --> session --> profile
//	                                      `--> next session --> next profile
//
// A profile never forgets a stack, an object or a thread. So each minute a new session reads the
// window from its start into a new profile, which takes over once it has caught up.
//
// One thread calls these functions. It may ask the profile while it holds the profile's lock.
#pragma once

#include "output/report/plan.h"
#include "output/top/window.h"

struct psym_live;

// The arguments must outlive it. It waits until the window has its header. If `shown_ns` is
// not 0, only that much of the window is shown, and nothing fades.
struct psym_error *psym_live_create(struct psym_window *window,
				    const struct psym_session_options *session,
				    const struct psym_report_options *report, uint64_t shown_ns,
				    struct psym_live **ret);
void psym_live_destroy(struct psym_live *live);
DEFINE_GUARD(struct psym_live, psym_live_destroy)

const struct report_plan *psym_live_plan(const struct psym_live *live);
struct psym_profile *psym_live_profile(const struct psym_live *live);

// Call it at each refresh, without the profile's lock. If it sets `*ret_replaced`, the profile and
// the session from before are gone.
struct psym_error *psym_live_advance(struct psym_live *live, bool *ret_replaced);

// By the samples' clock, as of the last advance: the end of the quantum of time that is going on.
// It stands still once the recording has ended.
uint64_t psym_live_now(const struct psym_live *live);

// How far back the window reaches, how much of that is shown, and how soon a sample has lost half
// its weight.
uint64_t psym_live_span(const struct psym_live *live);
uint64_t psym_live_shown_span(const struct psym_live *live);
uint64_t psym_live_half_life(const struct psym_live *live);

// Whether the recording had ended, and all of it was in the profile, at the last advance.
bool psym_live_has_ended(const struct psym_live *live);

// While it is paused the profile stays as it is. The window goes on.
void psym_live_pause(struct psym_live *live, bool paused);

// Between these two the profile's session stands still, and may be asked. Call the first without
// the profile's lock.
void psym_live_hold(struct psym_live *live);
void psym_live_release(struct psym_live *live);

// Writes the window to a new file in the current folder. The caller frees `*ret_path`.
struct psym_error *psym_live_save(struct psym_live *live, char **ret_path);
