// Lazy loading that threads share. All zeros is "not yet done".
//
//	if (once_begin(&object->loaded)) {
//		load(object);
//		once_end(&object->loaded);
//	}
//
// One thread gets true. The others sleep until it is done, and then see all that it wrote.
#pragma once

#include <stdatomic.h>

#include "base/util.h"

enum { ONCE_NEW, ONCE_RUNNING, ONCE_AWAITED, ONCE_DONE };

struct psym_once {
	_Atomic uint32_t state;
};

bool psym_once_contend(struct psym_once *once);
void psym_once_wake(struct psym_once *once);

static inline bool once_is_done(const struct psym_once *once)
{
	return atomic_load_explicit(&once->state, memory_order_acquire) == ONCE_DONE;
}

static inline bool once_begin(struct psym_once *once)
{
	return unlikely(!once_is_done(once)) && psym_once_contend(once);
}

// The same, but false at once if another thread is at it.
static inline bool once_try(struct psym_once *once)
{
	uint32_t state = ONCE_NEW;
	return atomic_load_explicit(&once->state, memory_order_relaxed) == ONCE_NEW &&
	       atomic_compare_exchange_strong(&once->state, &state, ONCE_RUNNING);
}

static inline void once_end(struct psym_once *once)
{
	if (atomic_exchange(&once->state, ONCE_DONE) == ONCE_AWAITED)
		psym_once_wake(once);
}
