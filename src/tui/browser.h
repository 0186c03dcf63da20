// The terminal browser of `report`, `annotate` and `top`.
//
//	browser.c     the stack of screens, and the keys that they share
//	chrome.c      what stands around a screen: title, strip of time, status, keys
//	recordings.c, live.c     where the profile comes from, and the loop
//	view.c        the zoom, and the queries on the profile that follow from it
//	functions.c, calls.c, annotation.c, flame.c, page.c, menu.c     the screens
#pragma once

#include "output/annotate/annotate.h"
#include "output/report/plan.h"
#include "output/top/live.h"

struct tui_options {
	struct psym_report_options report;
	struct psym_annotate_options annotate;
	bool inlines; // at first
	bool start_annotated; // at `annotate.symbol`, or else at the hottest function

	// Appends the warnings so far, escaped, one to a line, and returns their number. `out` may
	// be NULL.
	size_t (*warnings)(struct psym_buf *out);
};

// Each of these needs the terminal to be open, and returns when the user quits.

// Runs the sessions, which must find inlines. `*ret_finished` says whether they ran to their end.
struct psym_error *tui_browse_recordings(struct psym_sessions sessions,
					 const struct tui_options *options, bool *ret_finished);

struct psym_error *tui_browse_live(struct psym_live *live, const struct tui_options *options,
				   unsigned int refresh_ms);
