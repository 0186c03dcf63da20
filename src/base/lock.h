// For locks that workers hold often and briefly.
#pragma once

#include <pthread.h>

// Tries for some tens of microseconds before it sleeps, which would take about as long again.
void psym_lock_briefly(pthread_mutex_t *lock);
