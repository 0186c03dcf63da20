// The browser on recordings: loads them while it shows progress, and then answers keys.
#include <inttypes.h>
#include <stdatomic.h>

#include "output/annotate/warnings.h"
#include "tui/screen.h"

enum { PROGRESS_MS = 100, MOST_QUANTA = 200 };

// The session's callback has no context, and a process has one browser.
static _Atomic uint64_t bytes_read, bytes_total;

static void note_progress(const struct psym_reader_stats *stats,
			  __attribute__((unused)) bool finished)
{
	bytes_read = stats->bytes_read;
	bytes_total = stats->bytes_total;
}

// The profile widens it to suit the first recording, if that says how long it is.
static uint64_t least_quantum(const struct psym_header *header)
{
	enum { OF_KNOWN_LENGTH = 1000000, OF_UNKNOWN_LENGTH = 100000000 };
	return header->last_sample_time > header->first_sample_time ? OF_KNOWN_LENGTH :
								      OF_UNKNOWN_LENGTH;
}

struct loader {
	struct psym_profile *profile;
	const struct report_plan *plan;
	struct psym_sessions sessions;
	atomic_bool done;
};

static void *load(void *context)
{
	struct loader *loader = context;
	struct psym_error *err = psym_report_load(loader->profile, loader->plan, loader->sessions);
	loader->done = true;
	tui_wake();
	return err;
}

static void draw_progress(struct loader *loader)
{
	pthread_mutex_lock(&loader->profile->lock);
	size_t input = max_u64(loader->profile->inputs.count, 1) - 1;
	pthread_mutex_unlock(&loader->profile->lock);
	uint64_t done = bytes_read, total = bytes_total;
	struct tui_pen pen = { LINES / 2 - 1, COLS / 6, COLS - COLS / 6 }, bar = pen,
		       keys = tui_line(LINES - 1);
	char text[64];
	snprintf(text, sizeof(text), total ? " %" PRIu64 " of %" PRIu64 " MB" : " %" PRIu64 " MB",
		 done >> 20, total >> 20);
	erase();
	tui_put_right(&pen, TUI_DIM, text);
	tui_printf(&pen, TUI_BOLD, "Reading %s", loader->sessions.data[input]->header->path);
	bar.y++;
	tui_fill(bar, TUI_DIM, "─");
	tui_put_bar(bar, percent_of(done, total) / 100);
	tui_fill(keys, TUI_BAR, " ");
	tui_put(&keys, TUI_BAR_BOLD, " q");
	tui_put(&keys, TUI_BAR, " quit  ");
	tui_put(&keys, TUI_BAR_BOLD, "Enter");
	tui_put(&keys, TUI_BAR, " show what has been read");
	refresh();
}

static struct psym_error *load_with_progress(struct loader *loader, bool *ret_quit)
{
	pthread_t thread;
	int errnum = pthread_create(&thread, NULL, load, loader);
	if (errnum)
		return psym_error_system(errnum, "cannot start a thread");
	while (!loader->done && !*ret_quit) {
		draw_progress(loader);
		int code = tui_read_key(PROGRESS_MS).code;
		*ret_quit = code == 'q' || code == 'Q' || code == TUI_KEY_HANG_UP;
		for (size_t i = 0; (*ret_quit || code == '\n') && i < loader->sessions.count; i++)
			psym_session_stop(loader->sessions.data[i]);
	}
	void *err;
	pthread_join(thread, &err);
	return err;
}

static void show_profile(struct tui_view *view, const struct psym_profile *profile)
{
	tui_view_set_profile(view, profile);
	vector_for_each(input, &profile->inputs)
		view->span.end =
			max_u64(view->span.end, add_saturated(input->last_time - input->first_time,
							      profile->options.time_quantum));
	while (view->zoom.event + 1 < profile->events.count &&
	       !profile->events.data[view->zoom.event].rows.count)
		view->zoom.event++;
}

static struct psym_error *browse(const struct psym_profile *profile, const struct report_plan *plan,
				 const struct tui_options *options)
{
	CLEANUP(tui_browser_free) struct tui_browser browser;
	tui_browser_init(&browser, options, plan, NULL);
	show_profile(&browser.view, profile);
	if (!profile->events.count || !profile->events.data[browser.view.zoom.event].rows.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: no samples to report",
				   profile->inputs.data->path);
	if (options->start_annotated && !browser.failed) {
		struct psym_error *err =
			tui_open_hottest_annotation(&browser, options->annotate.symbol);
		if (err)
			return err;
	}
	if (browser.failed)
		return psym_out_of_memory();
	tui_draw(&browser);
	tui_view_prepare_other_inlines(&browser.view);
	if (!browser.disassembler)
		tui_preload_disassembler(&browser);
	while (tui_take_key(&browser, tui_read_key(-1)))
		tui_draw(&browser);
	return browser.failed ? psym_out_of_memory() : NULL;
}

struct psym_error *tui_browse_recordings(struct psym_sessions sessions,
					 const struct tui_options *options, bool *ret_finished)
{
	struct report_plan plan;
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err = psym_report_plan(&options->report, sessions, &plan);
	if (err)
		return err;
	if (!plan.profile.time_quantum) { // else the rows are by time, as the user has parted it
		plan.profile.time_quantum = least_quantum(sessions.data[0]->header);
		plan.profile.quantum_limit = MOST_QUANTA;
	}
	for (size_t i = 0; i < sessions.count; i++)
		sessions.data[i]->options.progress = note_progress;
	bool quit = false;
	if ((err = psym_profile_create(&plan.profile, &profile)))
		return err;
	struct psym_held_warnings held = { 0 };
	psym_hold_warnings(&held, sessions, options->annotate.symbol);
	err = load_with_progress(&(struct loader){ profile, &plan, sessions }, &quit);
	psym_release_warnings(&held, err ? NULL : profile);
	if (err)
		return err;
	*ret_finished = !quit;
	return quit ? NULL : browse(profile, &plan, options);
}
