// The events that have one name on every machine: hardware, cache and software events.
#pragma once

#include "base/util.h"

struct psym_generic_event {
	const char *name;
	const char *alias; // or NULL
	uint32_t type;
	uint64_t config;
};

// The hardware and software events. It ends with a NULL name.
extern const struct psym_generic_event psym_generic_events[];

// Also takes cache events, such as "L1-dcache-load-misses". The name in `ret` is not set for those.
bool psym_generic_event_find(const char *name, struct psym_generic_event *ret);

enum { PSYM_CACHE_EVENT_COUNT = 7 * 3 * 2, PSYM_CACHE_EVENT_NAME = 32 };

// The name of one of the cache events. False if that cache has no such access.
bool psym_cache_event_name(size_t index, char name[PSYM_CACHE_EVENT_NAME]);
