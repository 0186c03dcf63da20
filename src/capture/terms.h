// What follows an event's name: terms between slashes, and modifiers.
#pragma once

#include "capture/event.h"

// Applies "NAME[=VALUE],...". A name is one of perf's own, such as period, or else a field or an
// event of event->pmu. Strings are kept in `arena`.
struct psym_error *psym_apply_terms(struct psym_capture_event *event, const char *terms,
				    struct psym_arena *arena);

bool psym_are_modifiers(const char *text);
struct psym_error *psym_apply_modifiers(struct psym_capture_event *event, const char *modifiers);

// "r1a2" or "r0x1a2".
bool psym_parse_raw_event(const char *text, uint64_t *ret);

// Decimal, or hexadecimal after 0x.
bool psym_parse_event_number(struct psym_text text, uint64_t *ret);

// The first of `stops` in `text` that is not within single quotes, or the end.
const char *psym_find_unquoted(const char *text, const char *stops);
