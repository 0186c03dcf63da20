// perf_event_attr as it is stored, and the names that follow from it.
#pragma once

#include "base/buf.h"
#include "perfdata/format/header.h"

// The member of `size` bytes at one of PERF_ATTR_*. Zero if the attribute is too old to have it.
uint64_t psym_attr_member(const struct psym_header *header, struct psym_span attr,
			  unsigned int offset, unsigned int size);

// The flag of `width` bits at one of PERF_FLAG_*.
unsigned int psym_attr_flag(const struct psym_header *header, struct psym_span attr,
			    unsigned int position, unsigned int width);

// Fills in what `event->attr` says, and the layout of the event's records.
void psym_attr_parse(const struct psym_header *header, struct psym_event *event);

// The name that perf makes up for an event that was recorded without one.
void psym_attr_invent_name(const struct psym_header *header, const struct psym_event *event,
			   struct psym_buf *out);
