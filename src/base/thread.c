#include "base/thread.h"

#include <errno.h>
#include <sched.h>

// The scheduler often puts a new thread on its creator's CPU, and takes some ticks to part them.
static int start_elsewhere(pthread_t *ret, void *(*run)(void *context), void *context)
{
	cpu_set_t allowed;
	int here = sched_getcpu();
	if (here < 0 || sched_getaffinity(0, sizeof(allowed), &allowed))
		return errno;
	cpu_set_t others = allowed;
	CPU_CLR(here, &others);
	pthread_attr_t attributes;
	int errnum = pthread_attr_init(&attributes);
	if (errnum)
		return errnum;
	errnum = pthread_attr_setaffinity_np(&attributes, sizeof(others), &others);
	if (!errnum && !(errnum = pthread_create(ret, &attributes, run, context)))
		pthread_setaffinity_np(*ret, sizeof(allowed), &allowed);
	pthread_attr_destroy(&attributes);
	return errnum;
}

int psym_thread_start(pthread_t *ret, void *(*run)(void *context), void *context)
{
	return start_elsewhere(ret, run, context) ? pthread_create(ret, NULL, run, context) : 0;
}
