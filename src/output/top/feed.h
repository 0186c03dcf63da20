// Runs the recorder in the background, into a window on its last minute.
#pragma once

#include "output/top/window.h"
#include "record/recorder.h"

struct psym_feed;

// Opens the events, and forks the command if there is one. `options->output` is not used. With no
// target and no command it samples the machine, or else the user's own processes.
struct psym_error *psym_feed_open(const struct psym_recorder_options *options, uint64_t span_ns,
				  struct psym_feed **ret);

// Nothing may be reading the window any more. It ends a command that still runs.
void psym_feed_close(struct psym_feed *feed);
DEFINE_GUARD(struct psym_feed, psym_feed_close)

struct psym_error *psym_feed_start(struct psym_feed *feed);

// Stops the recorder, and gives its error.
struct psym_error *psym_feed_finish(struct psym_feed *feed);

struct psym_window *psym_feed_window(const struct psym_feed *feed);
struct psym_recorder *psym_feed_recorder(const struct psym_feed *feed);

// Whether the machine was wanted, but only the user's own processes may be sampled.
bool psym_feed_is_of_own_user(const struct psym_feed *feed);
