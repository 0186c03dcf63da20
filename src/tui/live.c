// The browser on a live profile: refreshes it, and takes the keys that only `top` has.
//
// The profile is locked whenever the browser is not waiting for a key.
#include "base/clock.h"
#include "tui/screen.h"

static pthread_mutex_t *lock_of(const struct tui_browser *browser)
{
	return &psym_live_profile(browser->live)->lock;
}

void tui_hold_sessions(struct tui_browser *browser)
{
	if (!browser->live)
		return;
	// The session may need the profile's lock to come to a halt.
	pthread_mutex_unlock(lock_of(browser));
	psym_live_hold(browser->live);
	pthread_mutex_lock(lock_of(browser));
}

void tui_release_sessions(struct tui_browser *browser)
{
	if (browser->live)
		psym_live_release(browser->live);
}

static void save(struct tui_browser *browser)
{
	AUTO_FREE char *path = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_live_save(browser->live, &path);
	if (err)
		tui_notify(browser, "Not saved: %s", err->message);
	else
		tui_notify(browser, "Saved the last %.0f seconds as %s",
			   (double)psym_live_span(browser->live) / 1e9, path);
}

bool tui_live_key(struct tui_browser *browser, int code)
{
	if (code == 'f') {
		browser->frozen = !browser->frozen;
		psym_live_pause(browser->live, browser->frozen);
	} else if (code == 'z') {
		browser->view.span.earliest = browser->view.span.end;
		browser->stale = true;
	} else if (code == 'W') {
		save(browser);
	} else {
		return false;
	}
	return true;
}

// Without the lock.
static struct psym_error *advance(struct tui_browser *browser)
{
	bool replaced;
	struct psym_error *err = psym_live_advance(browser->live, &replaced);
	if (err)
		return err;
	if (replaced || !browser->view.profile) {
		tui_view_set_profile(&browser->view, psym_live_profile(browser->live));
		browser->generation++;
	}
	struct tui_span *span = &browser->view.span;
	span->end = psym_live_now(browser->live);
	span->start = max_u64(span->end, psym_live_shown_span(browser->live)) -
		      psym_live_shown_span(browser->live);
	span->half_life = psym_live_half_life(browser->live);
	span->is_absolute = true;
	browser->stale = true;
	return NULL;
}

struct psym_error *tui_browse_live(struct psym_live *live, const struct tui_options *options,
				   unsigned int refresh_ms)
{
	enum { FIRST_REFRESH_MS = 400 };
	CLEANUP(tui_browser_free) struct tui_browser browser;
	tui_browser_init(&browser, options, psym_live_plan(live), live);
	struct tui_key key = { TUI_KEY_NONE };
	for (uint64_t due = 0; !browser.failed;) {
		uint64_t now = steady_ns() / 1000000;
		if (now >= due) {
			struct psym_error *err = browser.frozen ? NULL : advance(&browser);
			if (err)
				return err;
			due = now + (due ? refresh_ms : min_u64(refresh_ms, FIRST_REFRESH_MS));
		}
		pthread_mutex_lock(lock_of(&browser));
		bool goes_on = tui_take_key(&browser, key);
		if (goes_on)
			tui_draw(&browser);
		pthread_mutex_unlock(lock_of(&browser));
		if (!goes_on)
			break;
		now = steady_ns() / 1000000;
		key = tui_read_key((int)(max_u64(due, now) - now));
	}
	return browser.failed ? psym_out_of_memory() : NULL;
}
