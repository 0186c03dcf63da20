#include "base/lock.h"

enum { LONGEST_PAUSE = 64, TRIES = 24 };

static void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
	__builtin_ia32_pause();
#else
	__asm__ volatile("");
#endif
}

void psym_lock_briefly(pthread_mutex_t *lock)
{
	for (unsigned int tries = 0, pause = 1; tries < TRIES; tries++) {
		if (pthread_mutex_trylock(lock) == 0)
			return;
		for (unsigned int i = 0; i < pause; i++)
			relax();
		pause *= pause < LONGEST_PAUSE ? 2 : 1;
	}
	pthread_mutex_lock(lock);
}
