// --switch-on and --switch-off: samples count from one of the first event to one of the second.
//
// It must be shown the samples in their order, so a run that has one has a single worker.
#pragma once

#include "base/error.h"
#include "perfdata/format/header.h"

struct psym_event_switch_options {
	const char *on, *off; // names of events; each may be NULL
	bool shows_events; // the samples that switch count too
	bool sees_only_selected; // a sample that another filter rejects switches nothing
};

struct psym_event_switch {
	const struct psym_event *on, *off;
	bool shows_events;
	bool is_off;
};

static inline bool event_switch_is_asked(const struct psym_event_switch_options *options)
{
	return options->on || options->off;
}

struct psym_error *psym_event_switch_init(struct psym_event_switch *self,
					  const struct psym_event_switch_options *options,
					  const struct psym_header *header);

// Whether the next sample, which is of `event`, counts.
bool psym_event_switch_takes(struct psym_event_switch *self, const struct psym_event *event);
