// Sorts frames into the classes of a grain. Workers share the classes, so that their stacks can be
// compared as bytes, and each keeps a cache in front of the lock.
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/intern.h"
#include "pipeline/tally.h"

struct psym_class {
	struct psym_spot lowest; // only `frame` is set unless `is_spot`
	bool is_spot;
};

struct psym_classes {
	enum psym_grain grain;
	bool spots;
	pthread_mutex_t lock;
	struct psym_intern keys;
	VECTOR(struct psym_class) items;
};

enum { PSYM_RECENT_SPOTS = 4096 };

// All zeros, but for `classes`, is an empty one.
struct psym_class_cache {
	struct psym_classes *classes;
	VECTOR(uint32_t) by_frame; // the class plus one, or zero
	struct psym_buf key;
	bool failed; // memory ran out, and some answers were wrong
	struct psym_recent_spot {
		struct psym_spot spot;
		uint32_t class;
	} recent[PSYM_RECENT_SPOTS];
};

uint32_t psym_class_look_up(struct psym_class_cache *cache, const struct psym_stack_entry *entry);

// An index into psym_classes.items.
static inline uint32_t class_of(struct psym_class_cache *cache,
				const struct psym_stack_entry *entry)
{
	uint32_t id = entry->frame->id;
	if (likely(id < cache->by_frame.count && cache->by_frame.data[id]))
		return cache->by_frame.data[id] - 1;
	return psym_class_look_up(cache, entry);
}

void psym_class_cache_free(struct psym_class_cache *cache);
void psym_classes_free(struct psym_classes *classes);
