// What is in view: the part of the profile that the user has zoomed to, and the answers that all
// screens share. Changing `zoom` takes effect with tui_view_update().
//
// A label's number holds only until the next update. A screen that must find a function or a row
// again keeps its id, which is a hash of what it is called.
#pragma once

#include "output/report/plan.h"

struct tui_zoom {
	uint32_t event;
	bool inlines;
	bool callers; // trees lead to callers, not to callees
	bool relative; // shares are of what the zoom leaves, not of all in the range of time

	char *comm; // owned, like `object`; or NULL
	int32_t tid; // or PSYM_ANY
	char *object; // by its short name
	bool kernel;
	uint64_t from, until; // as the view's `span`; both 0 for all of it
};

// The stretch of time that can be shown: nanoseconds from the start of each recording.
struct tui_span {
	uint64_t start, end;
	bool is_absolute; // by the clock
	uint64_t earliest; // what came before it is left out
	uint64_t half_life; // of a sample's weight, or 0
};

// The labels with inlines or without, and the histogram that nothing narrows. That takes longest,
// and is the one that the user keeps coming back to.
struct tui_labels {
	bool ready;
	struct psym_columns columns;
	VECTOR(uint64_t) ids; // by label
	struct psym_hist whole;
	struct psym_selection of_whole;
};

struct tui_view {
	const struct report_plan *plan;
	const struct psym_profile *profile;
	struct tui_zoom zoom;
	struct tui_span span;

	uint64_t version; // counts the changes
	struct psym_selection selection;
	const struct psym_hist *hist;
	struct psym_weight total; // of the event in the range of time
	VECTOR(struct psym_weight) timeline; // for each quantum of `span`, whatever the range is
	VECTOR(bool) in_object; // by label: what the zoom to an object takes; empty without one

	// Private.
	uint64_t profile_size; // when the answers were worked out
	struct tui_labels labels[2]; // without inlines and with
	struct psym_hist narrowed;
	struct psym_selection of_narrowed, of_timeline;
	pthread_t preparer;
	struct tui_labels *preparing; // what that thread works on, or NULL
	struct psym_selection of_prepared;
};

void tui_view_init(struct tui_view *view, const struct report_plan *plan, bool inlines);
void tui_view_free(struct tui_view *view);

// Lets go of the profile before, which need not exist any longer.
void tui_view_set_profile(struct tui_view *view, const struct psym_profile *profile);

// False without memory.
MUST_CHECK bool tui_view_update(struct tui_view *view);

// Has another thread work out what switching inlines will need. The profile must be complete.
void tui_view_prepare_other_inlines(struct tui_view *view);

static inline const struct psym_columns *view_columns(const struct tui_view *view)
{
	return &view->labels[view->zoom.inlines].columns;
}

static inline const struct psym_label *view_label(const struct tui_view *view, uint32_t label)
{
	return &view_columns(view)->labels.items.data[label];
}

static inline uint64_t view_label_id(const struct tui_view *view, uint32_t label)
{
	return view->labels[view->zoom.inlines].ids.data[label];
}

// For a label that has a `mode`.
static inline const struct psym_profile_function *view_function(const struct tui_view *view,
								uint32_t label)
{
	return &view->profile->functions.data[view_label(view, label)->function];
}

// 0 if no label has that id.
uint32_t tui_view_find_label(const struct tui_view *view, uint64_t id);

// The label of a site's function, or 0 if the view leaves it out.
uint32_t tui_view_site_label(const struct tui_view *view, uint32_t site);

static inline bool view_has_stacks(const struct tui_view *view)
{
	return view->plan->profile.stacks;
}

static inline const struct psym_paths *view_paths(const struct tui_view *view)
{
	return &view->hist->members.data->paths;
}

// The label of the function at `depth` in a path.
static inline uint32_t view_link(const struct tui_view *view, const struct psym_path *path,
				 uint32_t depth)
{
	return view_columns(view)->key_links.data[path_key(view_paths(view), path, depth)];
}

// What the screens' percentages are of.
static inline uint64_t view_whole(const struct tui_view *view)
{
	return view->zoom.relative ? view->hist->members.data->total.period : view->total.period;
}

// Where a call tree starts. With neither a row nor a label, that is at the stacks' roots, or with
// `zoom.callers` at their leaves, and only of the stacks that hold some of the zoom's object.
struct tui_tree_query {
	const struct psym_hist_row *row;
	uint32_t label;
	bool only_self; // only the samples that were taken in `row`
	const uint32_t *through; // labels that a stack must start with; the tree starts at the last
	size_t through_count;
	double least_share; // of the tree's weight, below which a node is left out
};

// The graph's links are labels. It must be freed also after a failure, which means no memory.
MUST_CHECK bool tui_view_tree(const struct tui_view *view, const struct tui_tree_query *query,
			      struct psym_graph *graph);
