// Reads the features that describe the recording's machine and events.
#pragma once

#include "base/cursor.h"
#include "perfdata/format/header.h"

static inline bool has_feature(const struct psym_header *header, enum psym_feature feature)
{
	return header->feature_mask >> feature & 1;
}

static inline struct psym_cursor feature_cursor(const struct psym_header *header,
						enum psym_feature feature)
{
	return cursor_of(header->features[feature], header->swap);
}

// A string after its padded length, or "" on failure.
const char *psym_feature_string(struct psym_cursor *cur);

// An entry of PERF_FEATURE_EVENT_DESC.
struct psym_event_description {
	const char *name;
	struct psym_span attr, ids;
};

struct psym_event_description psym_feature_event(struct psym_cursor *cur, uint32_t attr_size);

// Adds the entries of a table of build ids, which must outlive `header`. False without memory.
MUST_CHECK bool psym_features_add_build_ids(struct psym_header *header, struct psym_span table);

// Fills in `header` from its features, as far as they are intact. False without memory.
MUST_CHECK bool psym_features_apply(struct psym_header *header);
