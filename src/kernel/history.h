// All the code that records have loaded, for questions that have no one moment, such as what a
// call in a listing leads to. Thread-safe.
#pragma once

#include "base/table.h"
#include "object/object.h"

struct psym_load_history {
	pthread_mutex_t lock;
	VECTOR(struct psym_load) loads;
	struct psym_table live; // from a start to its index in `loads`, plus one
};

void psym_load_history_init(struct psym_load_history *history);
void psym_load_history_free(struct psym_load_history *history);

// `place` is that of `start`. False without memory.
MUST_CHECK bool psym_load_history_add(struct psym_load_history *history, uint64_t start,
				      uint64_t end, struct psym_place place);
void psym_load_history_end(struct psym_load_history *history, uint64_t start);

// Whether anything was loaded at `addr` while `caller` was, or at any time if that never was. The
// place has no object if it was not always the same.
bool psym_load_history_find(struct psym_load_history *history, const struct psym_object *caller,
			    uint64_t addr, struct psym_place *ret);
