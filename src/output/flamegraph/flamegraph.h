// Flame graphs, as a page and as a picture. docs/flamegraph.md describes them.
#pragma once

#include "base/sink.h"
#include "model/merge.h"

struct psym_flamegraph {
	const struct psym_profile *profile;
	const struct psym_merged_functions *functions;
	const char *title; // NULL for the names of the recordings

	// Only for a differential page, of two inputs: the function that stands for each of
	// `functions`.
	const uint32_t *counterparts;

	// The page holds the text of sampled lines. The session of each input must still be open.
	bool with_sources;
	const char *source_dir; // or NULL
};

// One HTML file with every event. Unless it is differential, `profile` must have threads. With
// a column of time, the page has a timeline.
struct psym_error *psym_flamegraph_page(const struct psym_flamegraph *graph,
					const struct psym_sink *sink);

// A static SVG picture of one event.
struct psym_error *psym_flamegraph_svg(const struct psym_flamegraph *graph, uint32_t event,
				       const struct psym_sink *sink);

// Not yet escaped. It names no folders, as a page is made to be passed on.
void psym_flamegraph_title(const struct psym_flamegraph *graph, struct psym_buf *out);

// A frame's width is its period; but a recording may have no periods, and then samples must do.
static inline uint64_t drawn_weight(const struct psym_profile_event *event,
				    struct psym_weight weight)
{
	return event->total.period ? weight.period : weight.samples;
}

// Whether both of two inputs have the event, and one of them has samples of it.
static inline bool event_is_compared(const struct psym_profile_event *event)
{
	return event->input_count == 2 && event->total.samples;
}
