// The slow path of a once, which sleeps on a futex.
#include "base/once.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

bool psym_once_contend(struct psym_once *once)
{
	uint32_t state = ONCE_NEW;
	if (atomic_compare_exchange_strong(&once->state, &state, ONCE_RUNNING))
		return true;
	while (state != ONCE_DONE) {
		if (state == ONCE_AWAITED ||
		    atomic_compare_exchange_strong(&once->state, &state, ONCE_AWAITED))
			syscall(SYS_futex, &once->state, FUTEX_WAIT_PRIVATE, ONCE_AWAITED, NULL);
		state = atomic_load(&once->state);
	}
	return false;
}

void psym_once_wake(struct psym_once *once)
{
	syscall(SYS_futex, &once->state, FUTEX_WAKE_PRIVATE, INT_MAX);
}
